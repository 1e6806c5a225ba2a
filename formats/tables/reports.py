"""A mask's measurements as named columns with units: the step from a mask to its tables."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.objects.cleanup import clean
from treebrush.algorithms.objects.counting import Counting
from treebrush.algorithms.objects.details import Details, detailed
from treebrush.algorithms.objects.finding import Clues, find_objects
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Marker, Measures
from treebrush.algorithms.objects.measuring import ClassTable, Measurements, ObjectTable, measure
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp, Zero
from treebrush.algorithms.objects.pores import FACES
from treebrush.algorithms.objects.stretch import Stretch
from treebrush.formats.image import Image, PixelSize, default_channel_names
from treebrush.formats.kinds import Kinds
from treebrush.formats.legend import PIXELS, Legend
from treebrush.formats.tables.columns import length_power
from treebrush.formats.units import converted, hectares
from treebrush.resources.colours import class_colour

LEFT_OUT = "left out"  # the status of an image that counts in no summary
POSITIVE = "_positive"  # the ending of a marker's column
NEGATIVE_COLOUR = "#8fa3b8"


@dataclass(frozen=True, eq=False)
class NamedRegions:
    labels: Labels  # (H, W), or like the mask: each pixel's region, 0 for none
    names: Mapping[int, str]


@dataclass(frozen=True, eq=False)
class Report:
    """The tables of one mask, or of one frame of a time series. It holds no pixels, so thousands can be kept."""

    file: str
    classes: ClassTable
    objects: ObjectTable
    unit: str = PIXELS  # of lengths; areas and volumes are in its square and cube
    legend: Legend = field(default_factory=Legend)
    channel_names: tuple[str, ...] = ()
    frame: int | None = None  # from 1
    kinds: Kinds | None = None
    time: float | None = None  # in seconds since the first frame, if the frame interval is known
    # A batch says these of each image.
    status: str = ""
    flags: str = ""
    specimen: str = ""  # the same for images that are not independent; by default, only a file's own frames are not
    details: Details | None = None
    region_names: Mapping[int, str] | None = None
    markers: tuple[str, ...] = ()  # their columns among the details

    def at_frame(self, index: int, frames: int, interval: float | None) -> "Report":
        """Return it as the report of one of `frames`, counted from 0, that lie `interval` seconds apart."""
        return replace(self, frame=index + 1, time=index * interval if interval else None) if frames > 1 else self

    @property
    def hectares(self) -> float | None:
        """The hectares in one unit of its areas, if those are areas of land."""
        return hectares(self.unit) if self.dimensions == 2 else None

    @property
    def dimensions(self) -> int:
        return int(self.objects.axes.shape[1])

    @property
    def size_name(self) -> str:
        return "area" if self.dimensions == 2 else "volume"

    def object_columns(self) -> dict[str, Array]:
        """The object table by column name, as the CSV file and the window show it."""
        objects, solid = self.objects, self.dimensions == 3
        kinds, details = self.kinds, self.details
        regions = details and details.regions
        axes = ("major_axis", "middle_axis", "minor_axis") if solid else ("major_axis", "minor_axis")
        columns = {
            "object": objects.numbers,
            "class": objects.classes,
            "class_name": _named(objects.classes, self.legend.name),
            **({"kind": kinds.numbers, "kind_name": _named(kinds.numbers, kinds.name)} if kinds else {}),
            **({"region": _named(regions.of_objects, self.region_name)} if regions else {}),
            self.size_name: objects.areas,
            **({"hectares": objects.areas * self.hectares} if self.hectares else {}),
            "equivalent_diameter": objects.diameters,
            "surface" if solid else "perimeter": objects.perimeters,
            **dict(zip(axes, objects.axes.T, strict=True)),
            "orientation": objects.orientations,
            **({"tilt": objects.tilts} if solid else {}),
            **dict(zip(("centroid_x", "centroid_y", "centroid_z"), objects.centroids.T[::-1], strict=False)),
            "pixels": objects.pixels,
            "touches_border": objects.touches_border,
        }
        means = zip(self.channel_endings, objects.intensities.T, strict=True)
        columns |= {f"mean_intensity{ending}": values for ending, values in means} | dict(
            details.columns if details else {}
        )
        if "faces" in columns:
            columns["faces"] = _named(columns["faces"], _face_names)
        return columns

    @property
    def channel_endings(self) -> list[str]:
        """Those of the names of each channel's columns."""
        count = self.objects.intensities.shape[1]
        names = self.channel_names if len(set(self.channel_names)) == count else default_channel_names(count)
        return [""] if count == 1 else [f"_{name}" for name in names]

    def region_name(self, number: int) -> str:
        return (self.region_names or {}).get(number) or (f"Region {number}" if number else "Elsewhere")

    def in_unit(self, unit: str) -> "Report | None":
        """The same in another unit of length; None if there is no telling, as between pixels and µm."""
        if unit == self.unit:
            return self
        factor = converted(1.0, self.unit, unit)
        if factor is None:
            return None
        old, power = self.objects, self.dimensions
        objects = replace(
            old,
            areas=old.areas * factor**power,
            perimeters=old.perimeters * factor ** (power - 1),
            diameters=old.diameters * factor,
            axes=old.axes * factor,
            centroids=old.centroids * factor,
        )
        classes = replace(self.classes, areas=self.classes.areas * factor**power)
        details = self.details and _rescaled(self.details, factor, power)
        return replace(self, classes=classes, objects=objects, unit=unit, details=details)


@dataclass(frozen=True, eq=False)
class MeasuredMask:
    reports: list[Report]  # one for each frame
    frames: list[Measurements]
    planes: Array  # the number of each frame's plane, or of its slices' planes
    shape: tuple[int, ...]

    def number_image(self) -> Array:
        """Each pixel's object number, in the mask's own shape."""
        return self.stacked(lambda frame: frame.number_image)

    def stacked(self, draw: Callable[[Measurements], Array]) -> Array:
        """What `draw` makes of each frame, in the mask's own shape."""
        stacked = np.stack([draw(frame) for frame in self.frames]).reshape(-1, *self.shape[-2:])
        return stacked[np.argsort(self.planes, axis=None)].reshape(self.shape)


def measure_mask(
    file: str,
    mask: Labels,
    legend: Legend,
    pixel_size: PixelSize | None = None,
    image: Image | None = None,
    *,
    stack_axes: str = "",
    region: Flags | None = None,
    clean_up: CleanUp = NO_CLEAN_UP,
    without_objects: Sequence[int] = (),
    zero: Zero = "no-data",
    objects: Array | None = None,
    stretch: Stretch | None = None,
    frame_interval: float | None = None,
    measures: Measures = DEFAULT_MEASURES,
    regions: NamedRegions | None = None,
    counting: Counting | None = None,
) -> MeasuredMask:
    """Measure an (H, W) mask, or a stack with `stack_axes` before those. `file` is its name in the tables.

    Objects are 3-D along Z; any other axis counts frames, which are measured apart. A volume whose slice spacing
    is unknown is measured in pixels. `region` is (H, W) or like the mask; it and the options after it are `measure`'s.
    `frame_interval` is in seconds, and by default the image's. A model's `counting` finds the objects as it does.
    """
    planes: Array = np.arange(math.prod(mask.shape[:-2])).reshape(mask.shape[:-2])
    if image is not None and (image.shape, image.planes) != (mask.shape[-2:], planes.size):
        raise InputError(
            f"{file} is {size_text(mask.shape[-2:], planes.size)} but {image.name} is "
            f"{size_text(image.shape, image.planes)}. Give each mask the image that it was made from."
        )
    solid = "Z" in stack_axes and planes.shape[stack_axes.index("Z")] > 1
    if solid:
        planes = np.moveaxis(planes, stack_axes.index("Z"), -1)
    planes = planes.reshape(-1, planes.shape[-1]) if solid else planes.ravel()
    spacing, unit = spacing_of(pixel_size, solid)
    flat = (-1, *mask.shape[-2:])
    channels, stretch = image.channel_names if image else (), None if solid else stretch
    interval = frame_interval or (image.frame_interval if image else None)

    def frame(index: int, chosen: int | list[int]) -> tuple[Measurements, Report]:
        def part(layer: Array) -> Array:
            return layer if layer.ndim == 2 else layer.reshape(flat)[chosen]

        pixels = None if image is None else read_planes(image, chosen)
        labels, numbers, steps = part(mask), None if objects is None else part(objects), clean_up
        if counting:
            labels, steps = clean(labels, clean_up), replace(clean_up.splitting_only(), split=())
            numbers = find_objects(labels, counting, Clues(pixels), clean_up, spacing or ())
        found = measure(
            labels,
            spacing,
            pixels,
            region=None if region is None else part(region),
            clean_up=steps,
            without_objects=(*without_objects, *(counting.without_objects if counting else ())),
            zero=zero,
            objects=numbers,
            stretch=stretch,
        )
        plain = Report(file, found.classes, found.objects, unit, legend, channels).at_frame(
            index, len(planes), interval
        )
        own = regions and replace(regions, labels=part(regions.labels))
        return reported(plain, found, measures, pixels, own, stretch)

    frames = [frame(index, chosen) for index, chosen in enumerate(planes.tolist())]
    return MeasuredMask([report for _, report in frames], [found for found, _ in frames], planes, mask.shape)


def reported(
    plain: Report,
    found: Measurements,
    measures: Measures,
    pixels: Array | None = None,
    regions: NamedRegions | None = None,
    stretch: Stretch | None = None,
) -> tuple[Measurements, Report]:
    """Return the objects that count, and their `plain` report with all that `measures` and `regions` add."""
    labels, size = regions.labels if regions else None, converted(1.0, plain.unit, "mm")
    found, details = detailed(
        found, measures, pixels, plain.channel_endings, regions=labels, millimetres=size, stretch=stretch
    )
    names = regions.names if regions else None
    report = replace(plain, classes=found.classes, objects=found.objects, details=details, region_names=names)
    if not measures.markers:
        return found, report
    flags = {marker.name + POSITIVE: _positives(report, marker) for marker in measures.markers}
    details, kinds = replace(details, columns={**details.columns, **flags}), _kinds(measures.markers, flags.values())
    return found, replace(report, details=details, markers=tuple(flags), kinds=kinds)


def _positives(report: Report, marker: Marker) -> Flags:
    same = report.in_unit(marker.unit) if marker.unit and length_power(marker.column) else report
    if same is None:
        raise InputError(
            f"The threshold of {marker.name} is in {marker.unit}, but {report.file} is measured in {report.unit}. "
            "Set the threshold again."
        )
    columns = {name: values for name, values in same.object_columns().items() if values.dtype.kind in "iuf"}
    if marker.column not in columns:
        raise InputError(
            f"The marker {marker.name} needs the column {marker.column}, which {report.file} lacks. "
            f"Its columns are {', '.join(columns)}."
        )
    return columns[marker.column] >= marker.threshold


def _kinds(markers: Sequence[Marker], flags: Iterable[Flags]) -> Kinds:
    """There is a kind for each way of being positive or negative for every marker."""
    codes = range(2 ** len(markers))
    names = {c + 1: " ".join(each.name + "−+"[c >> at & 1] for at, each in enumerate(markers)) for c in codes}
    colours = {code + 1: class_colour(code) if code else NEGATIVE_COLOUR for code in codes}
    return Kinds(1 + np.sum([each << at for at, each in enumerate(flags)], axis=0), Legend(names, colours))


def _rescaled(details: Details, factor: float, dimensions: int) -> Details:
    def scaled(columns: Mapping[str, Array]) -> dict[str, Array]:
        return {name: values * factor if length_power(name) else values for name, values in columns.items()}

    thickness = None if details.thickness is None else details.thickness * (1, factor, 1)
    regions = details.regions and replace(details.regions, areas=details.regions.areas * factor**dimensions)
    return Details(scaled(details.columns), scaled(details.figures), thickness, regions)


def _face_names(bits: int) -> str:
    return " ".join(name for at, name in enumerate(FACES) if bits >> at & 1)


def spacing_of(pixel_size: PixelSize | None, solid: bool = False) -> tuple[tuple[float, ...] | None, str]:
    """The spacing to give `measure`, and the unit of its results."""
    if pixel_size is None:
        return None, PIXELS
    if not solid:
        return (pixel_size.y, pixel_size.x), pixel_size.unit
    return ((pixel_size.z, pixel_size.y, pixel_size.x), pixel_size.unit) if pixel_size.z else (None, PIXELS)


def comparable(reports: Iterable[Report]) -> list[Report]:
    """The reports in the first one's unit. Those that cannot share a table are refused by name."""
    alike: list[Report] = []
    for report in reports:
        first = alike[0] if alike else report
        if report.dimensions != first.dimensions:
            raise InputError(
                f"{first.file} is {first.dimensions}-D but {report.file} is {report.dimensions}-D, "
                "and areas and volumes cannot share a table. Measure them apart."
            )
        same = report.in_unit(first.unit)
        if same is None:
            raise InputError(
                f"{first.file} is measured in {first.unit} but {report.file} in {report.unit}, and these cannot "
                "share a table. Measure them apart, or give one pixel size for all."
            )
        alike.append(same)
    return alike


def _named(numbers: Array, name: Callable[[int], str]) -> Array:
    distinct, rows = np.unique(numbers, return_inverse=True)
    return np.array([name(number) for number in distinct.tolist()], object)[rows]


def read_planes(image: Image, planes: int | list[int]) -> Array:
    return image.read(plane=planes) if isinstance(planes, int) else np.stack([image.read(plane=at) for at in planes])
