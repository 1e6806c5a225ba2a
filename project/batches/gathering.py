"""The tables and the contact sheet that a batch writes about all its images together."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.objects.measures import Measures
from treebrush.formats.legend import Legend
from treebrush.formats.pictures.contact_sheet import COLUMNS, ROWS, OverlayThumbnail, write_contact_sheets
from treebrush.formats.tables.report_files import write_reports
from treebrush.formats.tables.report_names import REPORT_FILES, THICKNESS_FILE, report_files
from treebrush.formats.tables.reports import Report
from treebrush.project.batches.file_names import OPTIONAL_FILES, RECORD, SHEET_PAGE, SHEET_STEM, STUDY_FILES
from treebrush.project.batches.receipts import Receipt


def write_gathered(folder: Path, receipts: Iterable[Receipt], legend: Legend) -> dict[str, list[Report]]:
    """Takes one receipt at a time. Returns the reports by the sub-folder of their tables, which is "" for the first."""
    groups: dict[str, list[Report]] = {}

    def thumbnails() -> Iterator[OverlayThumbnail]:
        for receipt in receipts:
            check_cancelled()
            for report in receipt.reports:
                groups.setdefault(_group_for(report, groups), []).append(report)
            yield receipt.thumbnail

    write_contact_sheets(folder / f"{SHEET_STEM}.png", thumbnails(), legend)
    for name, group in groups.items():
        (folder / name).mkdir(exist_ok=True)
        write_reports(folder / name, group)
    return groups


def names_needed(images: int, measures: Measures) -> list[str]:
    """Names what a batch of so many images is sure to write besides its masks."""
    pages = (f"{SHEET_STEM}-{page}.png" for page in range(2, math.ceil(images / (COLUMNS * ROWS)) + 1))
    return [*report_files(measures), *STUDY_FILES, RECORD, f"{SHEET_STEM}.png", *pages]


def gathered_names(folder: Path) -> list[str]:
    """Names the folder's files that are called as a batch's tables, contact sheets and record are."""
    folders = folder, *folder.glob("tables-[23]d-*/")
    tables = [each / name for each in folders for name in (*REPORT_FILES, THICKNESS_FILE)]
    sheets = [path for path in folder.glob("*.png") if SHEET_PAGE.fullmatch(path.stem)]
    others = [folder / name for name in (*STUDY_FILES, *OPTIONAL_FILES, RECORD)]
    return [path.relative_to(folder).as_posix() for path in (*tables, *sheets, *others) if path.exists()]


def _group_for(report: Report, groups: dict[str, list[Report]]) -> str:
    """Areas in pixels, areas in µm² and volumes cannot share a table."""
    for name, group in groups.items():
        if group[0].dimensions == report.dimensions and report.in_unit(group[0].unit):
            return name
    return f"tables-{report.dimensions}d-{_word(report.unit)}" if groups else ""


def _word(unit: str) -> str:
    return "".join(filter(str.isalnum, unit.replace("µ", "u").replace("°", "deg")))
