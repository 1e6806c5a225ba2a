"""The step from a mask to its reports."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.objects.cleanup import clean
from treebrush.algorithms.objects.counting import Counting
from treebrush.algorithms.objects.details import detailed
from treebrush.algorithms.objects.finding import Clues, find_objects
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Marker, Measures
from treebrush.algorithms.objects.measuring import Measurements, measure
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp, Zero
from treebrush.algorithms.objects.stretch import Stretch
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.kinds import Kinds
from treebrush.formats.legend import PIXELS, Legend
from treebrush.formats.tables.columns import length_power
from treebrush.formats.tables.reports import POSITIVE, Report
from treebrush.formats.units import converted
from treebrush.resources.colours import class_colour

NEGATIVE_COLOUR = "#8fa3b8"


@dataclass(frozen=True, eq=False)
class NamedRegions:
    labels: Labels  # (H, W), or like the mask: each pixel's region, 0 for none
    names: Mapping[int, str]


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
            labels, steps = clean(labels, clean_up), clean_up.after_finding()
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


def spacing_of(pixel_size: PixelSize | None, solid: bool = False) -> tuple[tuple[float, ...] | None, str]:
    """The spacing to give `measure`, and the unit of its results."""
    if pixel_size is None:
        return None, PIXELS
    if not solid:
        return (pixel_size.y, pixel_size.x), pixel_size.unit
    return ((pixel_size.z, pixel_size.y, pixel_size.x), pixel_size.unit) if pixel_size.z else (None, PIXELS)


def read_planes(image: Image, planes: int | list[int]) -> Array:
    return image.read(plane=planes) if isinstance(planes, int) else np.stack([image.read(plane=at) for at in planes])
