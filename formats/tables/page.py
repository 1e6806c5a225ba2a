"""One HTML page that needs no other file: paragraphs, tables and pictures. All text in it stays text."""

import base64
import html
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from treebrush.algorithms.data.plots import Table
from treebrush.formats.atomic import replacing

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2229; background: white; max-width: 66em; margin: 2em auto;
       padding: 0 1em; overflow-wrap: break-word; print-color-adjust: exact; -webkit-print-color-adjust: exact }
h1 { margin-bottom: 0 }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d0d4da }
h2, figcaption { break-after: avoid }
p, figure > figcaption { max-width: 50em }
nav a { margin-right: 1.2em; color: #1a56b0 }
figure { margin: 1.6em 0; overflow-x: auto }
figcaption { font-size: 0.93em; margin-bottom: 0.5em }
table { border-collapse: collapse; font-size: 0.93em; font-variant-numeric: tabular-nums }
th, td { padding: 0.2em 0.7em; text-align: left; vertical-align: top; border-bottom: 1px solid #e6e9ee }
th { border-color: #5b6470; vertical-align: bottom }
tr, .short, .gallery div { break-inside: avoid }
.number { text-align: right }
td.number { white-space: nowrap }
figure img { width: 170mm; max-width: 100% }
.gallery div { display: inline-block; vertical-align: top; width: 240px; margin: 0 12px 16px 0; font-size: 0.87em;
               line-height: 1.3; overflow-wrap: anywhere }
.gallery * { display: block; max-width: 100% }
.gallery img { margin-bottom: 0.3em }
.warning { color: #b00020 }
.swatch { display: inline-block; width: 1em; height: 1em; margin-right: 0.3em; vertical-align: -0.15em }
.swatch ~ .swatch { margin-left: 1em }
@page { margin: 18mm }
@media print {
  body { font-size: 9.5pt; margin: 0; padding: 0; max-width: none }
  nav { display: none }
  figure { overflow: visible }
  table { font-size: 8pt }
  th, td { padding: 0.2em 0.5em }
  .wide * { overflow-wrap: anywhere; font-size: 6.5pt }
  .gallery div { width: 23%; margin-right: 1%; font-size: 7pt }
  .gallery img { max-height: 42mm }
}
"""
NUMERIC = re.compile(r"$|[-−<]? ?[0-9][-−–0-9.,%()e+ ]*(to[-−0-9.,% ]+)?$")
SHORT_ROWS, WIDE_COLUMNS = 16, 10  # a short table is not parted by a page's end, and a wide one is printed smaller


@dataclass(frozen=True)
class Captioned:
    content: Table | bytes  # or a PNG
    caption: str


@dataclass(frozen=True)
class GalleryPicture:
    jpeg: bytes
    title: str
    lines: Sequence[str] = ()
    warning: str = ""


@dataclass(frozen=True)
class Gallery:
    colours: Sequence[tuple[str, str]]  # the legend's names and colours
    pictures: Sequence[GalleryPicture]


@dataclass(frozen=True)
class PageSection:
    title: str
    parts: Sequence[str | Captioned | Gallery]


def write_page(path: Path, title: str, subtitle: str, sections: Sequence[PageSection]) -> None:
    """Sections without parts are left out. Tables and figures are numbered."""
    sections, numbers = [each for each in sections if each.parts], Counter[str]()
    links = " ".join(_tag("a", each.title, f' href="#part-{at}"') for at, each in enumerate(sections))
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.write(
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
            f'<meta name="viewport" content="width=device-width">\n'
            f"{_tag('title', title)}<style>{STYLE}</style></head><body>\n"
            f"{_tag('h1', title)}{_tag('p', subtitle)}<nav>{links}</nav>\n"
        )
        for at, section in enumerate(sections):
            file.write(_tag("h2", section.title, f' id="part-{at}"'))
            for part in section.parts:
                if isinstance(part, str):
                    file.write(_tag("p", part) + "\n")
                else:
                    file.writelines(_gallery(part) if isinstance(part, Gallery) else _figure(part, numbers))
        file.write("</body></html>\n")


def readable(cell: object) -> str:
    """Return a cell as a reader wants it: a number to four digits, and nothing for what is unknown."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return "" if cell is None else str(cell)


def _figure(part: Captioned, numbers: Counter[str]) -> Iterator[str]:
    content = part.content
    kind = "Table" if isinstance(content, Table) else "Figure"
    numbers[kind] += 1
    long = isinstance(content, Table) and len(content.rows) > SHORT_ROWS
    yield "<figure>" if long else '<figure class="short">'
    yield f"<figcaption><b>{kind} {numbers[kind]}.</b> {html.escape(part.caption)}</figcaption>"
    yield from _table(content) if isinstance(content, Table) else [_picture(content, "png", part.caption)]
    yield "</figure>\n"


def _table(table: Table) -> Iterator[str]:
    rows = [list(map(readable, row)) for row in table.rows]
    styles = [' class="number"' * all(NUMERIC.match(row[at]) for row in rows) for at in range(len(table.header))]

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(_tag(tag, cell, style) for cell, style in zip(cells, styles, strict=True))}</tr>\n"

    yield '<table class="wide">' if len(table.header) > WIDE_COLUMNS else "<table>"
    yield f"<thead>{line('th', table.header)}</thead>"
    yield from (line("td", row) for row in rows)
    yield "</table>"


def _gallery(gallery: Gallery) -> Iterator[str]:
    swatch = '<span class="swatch" style="background: {}"></span>{}'
    legend = " ".join(swatch.format(html.escape(colour), html.escape(name)) for name, colour in gallery.colours)
    yield f"<p>{legend}</p>"
    yield '<div class="gallery">\n'
    for each in gallery.pictures:
        lines = [*(_tag("span", line) for line in each.lines), _tag("span", each.warning, ' class="warning"')]
        yield f"<div>{_picture(each.jpeg, 'jpeg', each.title)}{_tag('b', each.title)}{''.join(lines)}</div>\n"
    yield "</div>\n"


def _picture(data: bytes, kind: str, title: str) -> str:
    return f'<img alt="{html.escape(title)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{html.escape(text)}</{name}>"
