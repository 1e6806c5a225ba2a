"""Fits users' names into a sentence."""

import textwrap

LONGEST_NAME = 40


def shortened(name: str, most: int = LONGEST_NAME) -> str:
    """Cut after a whole word. Unlike `textwrap.shorten`, it keeps the start of a name that has no spaces."""
    first, *rest = textwrap.wrap(name, most) or [""]
    return first + "…" * bool(rest)
