"""The figures that people report for a class: in all of a mask, and in each of its named regions."""

from collections.abc import Iterator, Sequence

import numpy as np

from treebrush.algorithms.objects.statistics import percentiles
from treebrush.formats.tables.reports import POSITIVE, Report

WHOLE = "All"


def class_figures(report: Report, classes: Sequence[int]) -> Iterator[dict[str, object]]:
    """Yield a row for each of these classes: first in the whole mask, and then in each region."""
    table, objects, details, size = report.classes, report.objects, report.details, report.size_name
    places = [(WHOLE, np.ones(len(objects), bool), table.areas)]
    if regions := details and details.regions:
        rows = zip(regions.numbers.tolist(), regions.areas, strict=True)
        places += [(report.region_name(at), regions.of_objects == at, areas) for at, areas in rows if areas.any()]
    columns = details.columns if details else {}
    markers = {name.removesuffix(POSITIVE): flags for name, flags in columns.items() if name in report.markers}
    for index, (region, held, areas) in enumerate(places):
        for number in classes:
            row, chosen, total = table.numbers == number, held & (objects.classes == number), areas.sum() or np.nan
            count = np.nan if np.isnan(table.objects).any() else int(chosen.sum())
            by_size = percentiles(objects.diameters[chosen], objects.areas[chosen])
            figures = {
                **({"region": region, f"region_{size}": total} if regions else {}),
                "class": number,
                "class_name": report.legend.name(number),
                f"{size}_fraction": areas[row].sum() / total,
                "objects": count,
                "density": count / total,
            }
            for name, flags in markers.items():
                positive = int(flags[chosen].sum())
                figures |= {name + POSITIVE: positive, f"{name}_percent{POSITIVE}": 100 * positive / (count or np.nan)}
            if details and not index and row.any():  # what was asked for comes first, where it is in sight
                figures |= {name: values[row].item() for name, values in details.figures.items()}
            figures |= percentiles(objects.diameters[chosen]) | {
                f"{name}_by_{size}": at for name, at in by_size.items()
            }
            yield figures
