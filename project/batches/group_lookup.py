"""Finds an image's row in the user's table of groups, however a spreadsheet has spelt its name."""

import re
from collections.abc import Mapping, Sequence

from treebrush.formats.images.suffixes import stem_of
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import folded

SCENE = "scene"
NUMBERED = re.compile(r"([a-p]?)0*([0-9]+)")  # a well, or a bare number
WELL = re.compile(r"(?<![A-Za-z0-9])[A-P][0-9]{1,2}(?![0-9])")


class GroupTable:
    """Its first column names files, or holds the values of the field that heads it."""

    def __init__(self, table: Sequence[Sequence[str]]) -> None:
        (self._key, *header), *rows = table or [("",)]
        cells = [{name: cell for name, cell in zip(header, row[1:], strict=False) if cell} for row in rows]
        self._rows = {(_plain(row[0]), _plain(own.get(SCENE, ""))): own for row, own in zip(rows, cells, strict=True)}

    def row_for(self, entry: ImageEntry, fields: Mapping[str, str]) -> Mapping[str, str]:
        """Return the other columns' cells. A row for the image's scene comes before one for its whole file."""
        if not self._rows:
            return {}
        path, scene = entry.named_path, entry.options.get("dataset", "")
        tails = ["/".join(path.parts[at:]) for at in range(len(path.parts))]
        names = [*tails, entry.path.name, path.stem, stem_of(path)]
        keys = [fields.get(self._key, ""), *(f"{name} ({scene})" for name in names if scene), *names]
        if self._key == "well" and "well" not in fields:  # no pattern is guessed for what all the names share
            keys += WELL.findall(path.name)
        sought = ((_plain(key), _plain(part)) for part in dict.fromkeys((scene, "")) for key in keys if key)
        return next((self._rows[key] for key in sought if key in self._rows), {})


def _plain(key: str) -> str:
    """A spreadsheet may write a path with backslashes, a name in another case, well A01 as A1, and 007 as 7."""
    key = folded(key).replace("\\", "/")
    return "".join(found.groups()) if (found := NUMBERED.fullmatch(key)) else key
