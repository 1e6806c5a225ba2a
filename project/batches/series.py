"""Tells from their names which images are frames of one film or fields of one specimen, and so not independent."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from treebrush.formats.name_patterns import AXES, NUMBER, NamePattern

TIME = "time"
# Images that differ only in these fields are parts of one specimen.
WITHIN_SPECIMEN = (*AXES, *AXES.values(), TIME, "position", "field", "site", "scene")
# The same, in names too unlike each other to share a pattern. A capital T or F may be a treatment or a well.
PART_NUMBER = re.compile(
    r"(?<![A-Za-z])((?i:field|fld|fov|position|pos|site|tile|frame|timepoint|time|slice)|[ftz]|T(?=0))[-_ ]?[0-9]+"
)
SPECIMEN_WORD = re.compile(r"(?i)(sample|specimen|replicate|rep|animal|mouse|patient|donor|subject|well)[-_ ]?$")
COUNTER = re.compile(r"0|0[0-9]{2}|[0-9]{4,}")  # as a camera counts; people number their specimens 1, 2 or 01, 02
MOST_SPECIMENS = 20  # that are numbered in a row


def series_of(paths: Sequence[Path], patterns: Sequence[NamePattern | None]) -> list[tuple[str, ...]]:
    """Return each path's parts without all that numbers frames and fields. `patterns` run from the name outwards."""
    found = []
    for path, uncounted in zip(paths, _without_counters(paths), strict=True):
        names = path.parts[::-1]
        kept = [_without_parts(name, patterns[at] if at < len(patterns) else None) for at, name in enumerate(names)]
        found.append((*kept[:0:-1], uncounted if kept[0] == path.name else kept[0]))
    return found


def _without_parts(name: str, pattern: NamePattern | None) -> str:
    if pattern and (texts := pattern.parts(name)):
        roles = [field.role for field in pattern.fields]
        if "position2" in roles:  # of two numbers that look like positions, the first is more likely a specimen
            roles = [{"position": "number", "position2": "position"}.get(role, role) for role in roles]
        if set(roles) & set(WITHIN_SPECIMEN):
            name = " ".join(text for role, text in zip(roles, texts, strict=True) if role not in WITHIN_SPECIMEN)
    return PART_NUMBER.sub("", name)


def _without_counters(paths: Sequence[Path]) -> list[str]:
    """Return each name without its last number that counts like a camera among the names beside it."""
    cuts = [
        [((path.parent, path.name[: at.start()], path.name[at.end() :]), at[0]) for at in NUMBER.finditer(path.name)]
        for path in paths
    ]
    rows: defaultdict[tuple[Path, str, str], set[str]] = defaultdict(set)
    for rest, number in (cut for own in cuts for cut in own):
        rows[rest].add(number)
    counting = {
        rest
        for rest, numbers in rows.items()
        if len(numbers) > (1 if any(map(COUNTER.fullmatch, numbers)) else MOST_SPECIMENS)
        and not SPECIMEN_WORD.search(rest[1])
    }
    return [
        next((rest[1] + rest[2] for rest, _ in own[::-1] if rest in counting), path.name)
        for path, own in zip(paths, cuts, strict=True)
    ]
