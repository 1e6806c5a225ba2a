"""One HTML page that needs no other file: paragraphs, tables and pictures. All text in it stays text."""

import base64
import html
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from treebrush.algorithms.data.plots import Table
from treebrush.formats.atomic import replacing

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2229; background: white; max-width: 68em; margin: 2em auto;
       padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d0d4da }
p { max-width: 52em }
.table { overflow-x: auto; margin: 1em 0 }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 10px; text-align: left; border-bottom: 1px solid #e6e9ee }
th { border-color: #5b6470 }
img { max-width: 100% }
.plot { width: 44em }
.gallery { display: flex; flex-wrap: wrap; gap: 14px }
figure { margin: 0; width: 240px; font-size: 13px; overflow-wrap: anywhere; break-inside: avoid }
.warning { color: #b00020 }
.swatch { display: inline-block; width: 1em; height: 1em; margin-right: 0.3em; vertical-align: -0.15em }
.swatch ~ .swatch { margin-left: 1em }
"""


@dataclass(frozen=True)
class PagePicture:
    data: bytes
    kind: str  # "png" or "jpeg"
    title: str
    lines: Sequence[str] = ()
    warning: str = ""


@dataclass(frozen=True)
class Gallery:
    colours: Sequence[tuple[str, str]]  # the legend's names and colours
    pictures: Sequence[PagePicture]


@dataclass(frozen=True)
class PageSection:
    title: str
    parts: Sequence[str | Table | PagePicture | Gallery]


def write_page(path: Path, title: str, sections: Iterable[PageSection]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.write(
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
            f'<meta name="viewport" content="width=device-width">\n'
            f"{_tag('title', title)}<style>{STYLE}</style></head><body>\n{_tag('h1', title)}"
        )
        for section in sections:
            file.write(_tag("h2", section.title))
            for part in section.parts:
                file.writelines(_marked_up(part))
        file.write("</body></html>\n")


def readable(cell: object) -> str:
    """Return a cell as a reader wants it: a number to four digits, and nothing for what is unknown."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return "" if cell is None else str(cell)


def _marked_up(part: str | Table | PagePicture | Gallery) -> Iterator[str]:
    if isinstance(part, str):
        yield _tag("p", part)
    elif isinstance(part, PagePicture):
        yield _picture(part, ' class="plot"')
    elif isinstance(part, Table):
        yield f'<div class="table"><table><tr>{"".join(_tag("th", name) for name in part.header)}</tr>\n'
        yield from (f"<tr>{''.join(_tag('td', readable(cell)) for cell in row)}</tr>\n" for row in part.rows)
        yield "</table></div>\n"
    else:
        swatch = '<span class="swatch" style="background: {}"></span>{}'
        legend = " ".join(swatch.format(html.escape(colour), html.escape(name)) for name, colour in part.colours)
        yield f"<p>{legend}</p>"
        yield '<div class="gallery">\n'
        for each in part.pictures:
            lines = "".join(_tag("div", line) for line in each.lines)
            caption = f'{_tag("b", each.title)}{lines}<div class="warning">{html.escape(each.warning)}</div>'
            yield f"<figure>{_picture(each)}<figcaption>{caption}</figcaption></figure>\n"
        yield "</div>\n"


def _picture(picture: PagePicture, attributes: str = "") -> str:
    data = base64.b64encode(picture.data).decode()
    return f'<img{attributes} alt="{html.escape(picture.title)}" src="data:image/{picture.kind};base64,{data}">'


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"
