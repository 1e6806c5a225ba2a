"""What the files of measurements are called. Light to import."""

from pathlib import Path

from treebrush.algorithms.objects.measures import Measures

REPORT_FILES = ("classes.csv", "objects.csv", "figures.csv", "summary.csv", "sizes.csv", "sizes.png")
THICKNESS_FILE = "thickness.csv"  # only where thickness is measured
NUMBERS_ENDING, THICKNESS_ENDING = ".objects.tif", ".thickness.tif"


def report_files(measures: Measures) -> tuple[str, ...]:
    return (*REPORT_FILES, THICKNESS_FILE) if "thickness" in measures.groups else REPORT_FILES


def image_files(stem: str, measures: Measures) -> list[str]:
    """Name one mask's image of object numbers, and its map of thickness if that is measured."""
    return [stem + ending for ending in (NUMBERS_ENDING, THICKNESS_ENDING)[: 1 + ("thickness" in measures.groups)]]


def table_paths(folder: Path, stem: str, measures: Measures) -> list[Path]:
    return [folder / name for name in (*report_files(measures), *image_files(stem, measures))]
