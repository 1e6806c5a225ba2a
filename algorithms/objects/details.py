"""The measurements that are made on request: further columns, figures for each class, and named regions."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.objects import shapes
from treebrush.algorithms.objects.grains import grain_figures
from treebrush.algorithms.objects.measures import Measures
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.objects.pores import faces_touched, pore_figures
from treebrush.algorithms.objects.runs import Runs
from treebrush.algorithms.objects.statistics import percentiles
from treebrush.algorithms.objects.stretch import Stretch
from treebrush.algorithms.objects.thickness import thickness_map


@dataclass(frozen=True, eq=False)
class RegionTable:
    of_objects: Array  # each object's region: the one that holds most of it, 0 for none
    numbers: Array  # of the regions, ascending
    areas: Array  # (regions, rows of the class table)


@dataclass(frozen=True, eq=False)
class Details:
    columns: Mapping[str, Array]  # with a value for each object
    figures: Mapping[str, Array]  # with a value for each row of the class table; NaN for a class without objects
    thickness: Array | None = None  # rows of a class, a thickness in steps of a pixel, and the class's share with it
    regions: RegionTable | None = None


def detailed(
    found: Measurements,
    measures: Measures,
    image: Array | None = None,
    channels: Sequence[str] = (),
    *,
    regions: Labels | None = None,
    millimetres: float | None = None,
    stretch: Stretch | None = None,
) -> tuple[Measurements, Details]:
    """Return the measurements, without the border's objects if so asked, and their details.

    `image` has channels last, and `channels` are the endings of their columns' names. `regions` numbers each pixel's
    region, from 1. `millimetres` is the size of the unit of length.
    """
    groups, classes = measures.groups, np.unique(found.objects.classes).tolist()
    figures: defaultdict[str, Array] = defaultdict(lambda: np.full(len(found.classes.numbers), np.nan))

    def enter(number: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            figures[name][found.classes.numbers == number] = value

    for number in classes:  # these have their own rules for the border
        if "grains" in groups and found.mask.ndim == 2:
            enter(number, grain_figures(found, number, millimetres))
        if "pores" in groups:
            enter(number, pore_figures(found, number))
    if not measures.border:
        found = found.keeping(~found.objects.touches_border)
    objects, columns, distribution = found.objects, dict[str, Array](), None
    if "shape" in groups:
        columns |= _shape_columns(found)
    if "intensity" in groups and image is not None:
        columns |= _intensity_columns(found, image.reshape(*found.mask.shape, -1), channels)
    if "length" in groups:
        from treebrush.algorithms.objects.skeletons import skeleton_lengths  # scikit-image is slow to import

        columns["skeleton_length"] = lengths = skeleton_lengths(found) if len(objects) else np.empty(0)
        for number in classes:
            enter(number, {"skeleton_length": lengths[objects.classes == number].sum()})
    if "thickness" in groups:
        thickness, step, rows = thickness_map(found), min(found.spacing), [np.empty((0, 3))]
        own = _intensity_values(found, np.where(thickness > 0, thickness, np.nan))
        columns |= {"mean_thickness": own["mean"], "max_thickness": own["max"]}
        for number in classes:
            if len(values := thickness[(found.mask == number) & (thickness > 0)].astype(np.float64)):
                spread = {f"thickness_{name}": value for name, value in percentiles(values).items()}
                enter(number, {"mean_thickness": values.mean(), "thickness_deviation": values.std(), **spread})
                steps, counts = np.unique(np.rint(values / step), return_counts=True)
                rows.append(np.column_stack([np.full(len(steps), number), steps * step, counts / len(values)]))
        distribution = np.concatenate(rows)
    if "pores" in groups:
        columns["faces"] = faces_touched(objects.boxes, found.mask.shape)
    table = None if regions is None else _region_table(found, np.broadcast_to(regions, found.mask.shape), stretch)
    return found, Details(columns, dict(figures), distribution, table)


def _shape_columns(found: Measurements) -> dict[str, Array]:
    from treebrush.algorithms.objects.hulls import hull_measures

    objects, (greatest, least, solidity) = found.objects, hull_measures(found)
    if found.mask.ndim == 2:
        name, roundness = "circularity", 4 * math.pi * objects.areas / objects.perimeters**2
    else:
        name, roundness = "sphericity", math.pi * objects.diameters**2 / objects.perimeters
    # An outline of a few pixels is measured too short, which would make it rounder than round.
    ferets = {"feret_max": greatest, "feret_min": least, "aspect_ratio": greatest / least}
    return ferets | {name: np.minimum(roundness, 1), "solidity": solidity}


def _intensity_columns(found: Measurements, image: Array, endings: Sequence[str]) -> dict[str, Array]:
    channels = [_intensity_values(found, image[..., at]) for at in range(len(endings))]
    names = "sum", "deviation", "min", "max"
    return {f"{name}_intensity{end}": own[name] for end, own in zip(endings, channels, strict=True) for name in names}


def _intensity_values(found: Measurements, channel: Array) -> dict[str, Array]:
    """Only finite values count, and an object without any has NaN."""
    known = (found.number_image > 0) & np.isfinite(channel)
    rows, values = found.number_image[known].astype(np.intp) - 1, channel[known].astype(float)
    count = len(found.objects)
    counts = np.bincount(rows, minlength=count).astype(float)
    counts[counts == 0] = np.nan
    sums = np.where(counts > 0, np.bincount(rows, values, count), np.nan)
    least, greatest = np.full((2, count), np.nan)
    np.fmin.at(least, rows, values)
    np.fmax.at(greatest, rows, values)
    deviations = np.sqrt(np.bincount(rows, (values - (sums / counts)[rows]) ** 2, count) / counts)
    return {"mean": sums / counts, "sum": sums, "deviation": deviations, "min": least, "max": greatest}


def _region_table(found: Measurements, regions: Labels, stretch: Stretch | None) -> RegionTable:
    runs, classes = Runs.of(found.mask, found.number_image, regions), found.classes.numbers
    numbers, which = np.unique(runs.pick(regions), return_inverse=True)
    pairs, pair_of = np.unique(
        runs.pick(found.number_image).astype(np.int64) * len(numbers) + which, return_inverse=True
    )
    owners, places = np.divmod(pairs, len(numbers))
    order = np.lexsort((-shapes.totals(pair_of + 1, runs.lengths), owners))
    best = order[np.diff(owners[order], prepend=0) != 0]
    sizes = stretch.areas(runs.origins[0], runs.origins[1], runs.lengths) if stretch else runs.lengths
    areas, own = np.zeros((len(numbers), len(classes))), runs.pick(found.mask)
    counted = np.isin(own, classes)
    np.add.at(areas, (which[counted], np.searchsorted(classes, own[counted])), sizes[counted])
    return RegionTable(numbers[places[best]], numbers, areas * math.prod(found.spacing))
