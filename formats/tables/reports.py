"""A mask's measurements as named columns with units."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.details import Details
from treebrush.algorithms.objects.measuring import ClassTable, ObjectTable
from treebrush.algorithms.objects.pores import FACES
from treebrush.formats.image import default_channel_names
from treebrush.formats.kinds import Kinds
from treebrush.formats.legend import PIXELS, Legend
from treebrush.formats.tables.columns import length_power
from treebrush.formats.units import converted, hectares

LEFT_OUT = "left out"  # the status of an image that counts in no summary
POSITIVE = "_positive"  # the ending of a marker's column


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


def _rescaled(details: Details, factor: float, dimensions: int) -> Details:
    def scaled(columns: Mapping[str, Array]) -> dict[str, Array]:
        return {name: values * factor if length_power(name) else values for name, values in columns.items()}

    thickness = None if details.thickness is None else details.thickness * (1, factor, 1)
    regions = details.regions and replace(details.regions, areas=details.regions.areas * factor**dimensions)
    return Details(scaled(details.columns), scaled(details.figures), thickness, regions)


def _face_names(bits: int) -> str:
    return " ".join(name for at, name in enumerate(FACES) if bits >> at & 1)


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
