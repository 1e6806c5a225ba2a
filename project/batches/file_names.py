"""What a batch calls its files. Light to import."""

import re

RECORD = "record.json"
POSTERIORS_ENDING = ".posteriors"
SHEET_STEM = "contact-sheet"
SHEET_PAGE = re.compile(f"{SHEET_STEM}(-[0-9]+)?")
HISTOGRAM_STEM = "sizes"


def is_reserved(stem: str) -> bool:
    """Whether a batch gives this stem to a picture that is no mask."""
    key = stem.casefold()
    return key == HISTOGRAM_STEM or key.endswith(POSTERIORS_ENDING) or bool(SHEET_PAGE.fullmatch(key))
