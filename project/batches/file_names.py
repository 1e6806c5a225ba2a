"""What a batch calls its files. Light to import."""

import re

RECORD = "record.json"
POSTERIORS_ENDING = ".posteriors"
ENDINGS = POSTERIORS_ENDING, ".objects", ".thickness"  # of the stems of what lies beside a mask
SHEET_STEM = "contact-sheet"
SHEET_PAGE = re.compile(f"{SHEET_STEM}(-[0-9]+)?")
HISTOGRAM_STEM = "sizes"
GROUP_PLOT_STEM = "by-group"
REPORT, MODEL = "report.html", "model-used.tbmodel"
STUDY_FILES = ("images.csv", REPORT, MODEL)  # which every batch writes
OPTIONAL_FILES = ("accuracy.csv", "by-group.csv", "by-group-tests.csv", "by-specimen.csv", f"{GROUP_PLOT_STEM}.png")


def is_reserved(stem: str) -> bool:
    """Whether a batch gives this stem to a picture that is no mask."""
    key = stem.casefold()
    return key in (HISTOGRAM_STEM, GROUP_PLOT_STEM) or key.endswith(ENDINGS) or bool(SHEET_PAGE.fullmatch(key))
