"""Writes the tables and the size histogram of any number of measured masks into a folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.objects.statistics import SizeHistogram, mean_fractions, size_histogram
from treebrush.formats.atomic import PathLike, Protected, replacing
from treebrush.formats.legend import Legend
from treebrush.formats.pictures.histogram import write_histogram
from treebrush.formats.tables.csv_file import text_rows, write_table
from treebrush.formats.tables.figures import class_figures
from treebrush.formats.tables.report_names import REPORT_FILES, THICKNESS_FILE
from treebrush.formats.tables.reports import LEFT_OUT, Report, comparable

Table: TypeAlias = tuple[list[str], Iterable[Iterable[object]]]
NamedClass: TypeAlias = tuple[int, str]  # masks that name a number differently are not pooled

# More numbers than this are those of objects, not of classes, and one mask's say nothing of another's.
MOST_SHARED_CLASSES = 255
ROWS_AT_ONCE = 10_000
SOURCE_HEADER = ("file", "frame", "time_s")


def write_reports(folder: PathLike, reports: Iterable[Report], protect: Protected = ()) -> None:
    """Write all of REPORT_FILES into an existing folder, or none. There must be at least one report.

    One that is left out has its rows in classes.csv, and counts nowhere else.
    """
    reports, protect = comparable(reports), tuple(protect)
    named = sorted({each for report in reports for each in _named_classes(report)})
    counted = [report for report in reports if report.status != LEFT_OUT]
    histogram, legend = _histogram(counted, named)
    tables = (
        _class_table(reports, named),
        object_table(counted),
        _figure_table(counted, reports[0]),
        _summary_table(reports, counted, named),
        _size_table(histogram, named, reports[0].unit),
    )
    with ExitStack() as stack:
        *drafts, picture = (stack.enter_context(replacing(Path(folder, name), protect)) for name in REPORT_FILES)
        for draft, table in zip(drafts, tables, strict=True):
            write_table(draft, *table)
        if any(each.details and each.details.thickness is not None for each in reports):
            write_table(
                stack.enter_context(replacing(Path(folder, THICKNESS_FILE), protect)), *_thickness_table(counted)
            )
        write_histogram(picture, histogram, legend, reports[0].unit)


def object_table(reports: Sequence[Report]) -> Table:
    """The header and rows of objects.csv. A channel that only some images have is empty for the others."""
    sources = _source_header(reports)
    names = list(dict.fromkeys(name for report in reports for name in report.object_columns()))

    def rows() -> Iterator[Iterable[object]]:
        for report in reports:
            columns, source = report.object_columns(), _source(report, sources)
            for start, stop in spans(len(report.objects), ROWS_AT_ONCE):
                check_cancelled()
                cells = [columns[name][start:stop] if name in columns else None for name in names]
                yield from text_rows([*source, *cells, report.unit], stop - start)

    return [*sources, *names, "unit"], rows()


def _class_table(reports: Sequence[Report], named: Sequence[NamedClass]) -> Table:
    sources, hectares = _source_header(reports), reports[0].hectares

    def rows() -> Iterator[Iterable[object]]:
        shared = [number for number, _ in named] if len(named) <= MOST_SHARED_CLASSES else []
        for report in reports:
            table = report.classes
            columns = (table.areas, table.fractions, table.pixels, table.objects)
            found = dict(zip(table.numbers.tolist(), zip(*columns, strict=True), strict=True))
            marks = (report.status, report.flags) if reports[0].status else ()
            absent = (0, 0 if found else None, 0, 0)
            for number in sorted({*found, *shared}):
                cells = found.get(number, absent)
                land = (cells[0] * hectares,) if hectares else ()
                yield *_source(report, sources), number, report.legend.name(number), *cells, report.unit, *land, *marks

    size = reports[0].size_name
    header = [*sources, "class", "class_name", size, f"{size}_fraction", "pixels", "objects", "unit"]
    return header + ["hectares"] * bool(hectares) + ["status", "flags"] * bool(reports[0].status), rows()


def _figure_table(reports: Sequence[Report], like: Report) -> Table:
    """It has the classes that have objects in any mask."""
    sources = _source_header(reports)
    classes = sorted({number for each in reports for number in np.unique(each.objects.classes).tolist()})
    chosen = classes if len(classes) <= MOST_SHARED_CLASSES else []
    rows = [(report, row) for report in reports for row in class_figures(report, chosen)]
    widest_first = sorted((row for _, row in rows), key=len, reverse=True) or class_figures(like, [1])
    names = list(dict.fromkeys(name for row in widest_first for name in row))
    cells = ((*_source(report, sources), *map(row.get, names), report.unit) for report, row in rows)
    return [*sources, *names, "unit"], cells


def _thickness_table(reports: Sequence[Report]) -> Table:
    sources = _source_header(reports)
    rows = (
        (*_source(report, sources), int(number), report.legend.name(int(number)), thickness, share, report.unit)
        for report in reports
        if report.details and report.details.thickness is not None
        for number, thickness, share in report.details.thickness.tolist()
    )
    return [*sources, "class", "class_name", "thickness", "share", "unit"], rows


def _summary_table(reports: Sequence[Report], counted: Sequence[Report], named: Sequence[NamedClass]) -> Table:
    """Frames are averaged in each file and files in each specimen, since only specimens are independent."""
    index, measured = (
        {each: at for at, each in enumerate(named)},
        [each for each in counted if len(each.classes.numbers)],
    )
    specimens: defaultdict[str, defaultdict[str, list[Mapping[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for report in measured:
        found = zip(report.classes.numbers.tolist(), report.classes.fractions.tolist(), strict=True)
        fractions = {index[number, report.legend.name(number)]: fraction for number, fraction in found}
        specimens[report.specimen or report.file][report.file].append(fractions)
    means = mean_fractions(_averaged(list(map(_averaged, files.values()))) for files in specimens.values())
    header = ["class", "class_name", "images", "mean_fraction", "standard_deviation", "ci95_low", "ci95_high"]
    files = {
        "flagged_files": {each.file for each in counted if each.flags},
        "left_out_files": {each.file for each in reports if each.status == LEFT_OUT},
    }
    counts = {name: len(each) for name, each in files.items() if reports[0].status}
    return [*header, "specimens", *counts], [
        (*named[row.number], len(measured), row.mean, row.deviation, row.low, row.high, row.images, *counts.values())
        for row in means
    ]


def _averaged(images: Sequence[Mapping[int, float]]) -> Mapping[int, float]:
    sums: defaultdict[int, float] = defaultdict(float)
    for fractions in images:
        for number, fraction in fractions.items():
            sums[number] += fraction
    return {number: total / len(images) for number, total in sums.items()}


def _histogram(reports: Sequence[Report], named: Sequence[NamedClass]) -> tuple[SizeHistogram, Legend]:
    """Its classes, and the legend's, are positions in `named`."""
    index = {each: at for at, each in enumerate(named)}
    positions = [np.empty(0, int)]
    colours: dict[int, str] = {}
    for report in reports:
        own = {number: index[number, report.legend.name(number)] for number in report.classes.numbers.tolist()}
        colours |= {at: report.legend.colour(number) for number, at in own.items()}
        positions.append(
            np.array([*own.values()], int)[np.searchsorted(report.classes.numbers, report.objects.classes)]
        )
    sizes = np.concatenate([np.empty(0), *(report.objects.diameters for report in reports)])
    return size_histogram(sizes, np.concatenate(positions)), Legend(
        {at: name for (_, name), at in index.items()}, colours
    )


def _size_table(histogram: SizeHistogram, named: Sequence[NamedClass], unit: str) -> Table:
    classes: list[tuple[Iterable[object], Array]] = [(named[at], counts) for at, counts in histogram.counts.items()]
    if len(classes) > MOST_SHARED_CLASSES:
        classes = [((None, "All classes"), histogram.total)]
    rows = (
        (*each, *edges, count, unit)
        for each, counts in classes
        for edges, count in zip(pairwise(histogram.edges), counts, strict=True)
    )
    return ["class", "class_name", "diameter_from", "diameter_to", "objects", "unit"], rows


def _named_classes(report: Report) -> list[NamedClass]:
    """The classes that the mask has, and those that it only names."""
    return [(number, report.legend.name(number)) for number in {*report.classes.numbers.tolist(), *report.legend.names}]


def _source_header(reports: Sequence[Report]) -> Sequence[str]:
    """Return the columns that say where a row is from. Frames and times are left out unless some mask has them."""
    return SOURCE_HEADER[: 1 + any(each.frame for each in reports) + any(each.time for each in reports)]


def _source(report: Report, header: Sequence[str]) -> tuple[object, ...]:
    return (report.file, report.frame, report.time)[: len(header)]
