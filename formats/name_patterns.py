"""Patterns such as "{well}_s{position}_w{c}.tif", which say what the parts of files' names mean.

{c}, {z} and {t} are a file's channel, slice and frame, and {ignore} means nothing. Any other field, like *, tells
one image from another. "{c=1,3}" takes only those values, in that order. Nothing here touches a file.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.units import seconds

AXES = {"t": "frame", "z": "slice", "c": "channel"}
IGNORE = "ignore"
NO_PATTERN = "none"  # in place of a pattern: the names mean nothing
SEPARATORS = "_- ."
MOST_FIELDS = 12
NUMBER = re.compile(r"([0-9]+)")
DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
TOKEN = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|\*)")
# The word that announces an axis's number, with the marks around it: "_ch" or "-time_".
KEYWORD = re.compile(
    r"(?i)[-_ .]*(?:(?<![a-z])(?:channel|chan|ch|wavelength|wave|band|slice|plane|timepoint|time|frame|tp|tm|sk)[-_ =]?"
    r"|(?<![a-z])[bcdptwz]|(?<![a-z0-9])[ctz][-_ =])?$"
)


@dataclass(frozen=True)
class NameField:
    role: str  # "" for *
    only: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{{{self.role}{'=' * bool(self.only)}{','.join(self.only)}}}" if self.role else "*"

    @property
    def tells_apart(self) -> bool:
        return self.role not in (*AXES, IGNORE)


@dataclass(frozen=True)
class FileSet:
    """The files of one image."""

    name: str
    values: dict[str, tuple[str, ...]]  # in order, for each of t, z and c; ("",) if the names do not have it
    files: dict[tuple[str, ...], tuple[str, ...]]  # by (t, z, c); a sound set has one at every place

    @property
    def names(self) -> list[str]:
        """Every file, by frame, then slice, then channel."""
        ranks = [{value: at for at, value in enumerate(values)} for values in self.values.values()]
        places = sorted(self.files, key=lambda place: [rank[value] for rank, value in zip(ranks, place, strict=True)])
        return [name for place in places for name in self.files[place]]

    @property
    def flaw(self) -> str:
        """Why the files make no image, if they do not."""
        if twins := next((names for names in self.files.values() if len(names) > 1), None):
            return f"{twins[0]} and {twins[1]} have the same place in {self.name}."
        if len(self.files) == math.prod(map(len, self.values.values())):
            return ""
        place = next(place for place in product(*self.values.values()) if place not in self.files)
        words = (f"{word} {value}" for word, value in zip(AXES.values(), place, strict=True) if value)
        return f"{self.name} has no file for {', '.join(words)}."

    @property
    def extent(self) -> str:
        """Such as "5 slices and 3 channels"; empty for a single file."""
        counts = [f"{len(values):,} {AXES[axis]}s" for axis, values in self.values.items() if len(values) > 1]
        return " and ".join(filter(None, (", ".join(counts[:-1]), *counts[-1:])))


@dataclass(frozen=True)
class NamePattern:
    texts: tuple[str, ...]  # before, between and after the fields
    fields: tuple[NameField, ...]

    @classmethod
    @cache
    def parse(cls, text: str) -> "NamePattern":
        texts, fields = [""], []
        for at, token in enumerate(TOKEN.split(text)):
            if at % 2 == 0 or token in ("{{", "}}"):
                texts[-1] += token[:1] if at % 2 else token
                continue
            role, _, only = token.strip("{}*").partition("=")
            fields.append(NameField(role.strip().lower(), tuple(dict.fromkeys(filter(None, only.split(","))))))
            texts.append("")
        if not 0 < len(fields) <= MOST_FIELDS or {"{", "}", "/"} & set("".join(TOKEN.split(text)[::2])):
            raise InputError(f"{text} is no pattern of names. Write one like *_w{{c}}_z{{z}}_t{{t}}.tif.")
        return cls(tuple(texts), tuple(fields))

    def __str__(self) -> str:
        texts = (text.replace("{", "{{").replace("}", "}}") for text in self.texts)
        return "".join(f"{text}{field}" for text, field in zip(texts, (*self.fields, ""), strict=True))

    @property
    def axes(self) -> str:
        """Which of t, z and c it has."""
        return "".join(axis for axis in AXES if any(field.role == axis for field in self.fields))

    def with_field(self, at: int, field: NameField) -> "NamePattern":
        return NamePattern(self.texts, (*self.fields[:at], field, *self.fields[at + 1 :]))

    def parts(self, name: str) -> tuple[str, ...] | None:
        """Returns the text of each field in a file's name, or None if the name does not fit."""
        return next((found.groups() for each in self._expressions if (found := each.fullmatch(name))), None)

    def values(self, name: str) -> dict[str, str]:
        """Returns the text of each named field, such as {"well": "A01", "c": "2"}; nothing if the name does not fit."""
        found: dict[str, str] = {}
        for field, part in zip(self.fields, self.parts(name) or (), strict=False):
            found[field.role] = f"{found[field.role]} {part}" if field.role in found else part
        return {role: value for role, value in found.items() if role not in ("", IGNORE)}

    def image_name(self, name: str, otherwise: str = "image") -> str:
        """Returns a file's name without its channel, slice and frame: "A01_s2.tif" for "A01_s2_w1.tif"."""
        if not (parts := self.parts(name)):
            return name
        pieces = zip(self.texts, self.fields, parts, strict=False)
        kept = "".join(text + part if field.tells_apart else KEYWORD.sub("", text) for text, field, part in pieces)
        last = self.texts[-1]
        if self.fields[-1].role == "t" and self.seconds_per_step:
            last = re.sub(r"^[^\W\d_]+", "", last)
        stem, dot, suffix = (kept + last).partition(".") if not kept.strip(SEPARATORS) else (kept + last, "", "")
        return (stem.lstrip(SEPARATORS) or otherwise) + dot + suffix

    @property
    def seconds_per_step(self) -> float | None:
        """The unit that follows a lone {t}, as in "wound_{t}h.tif"."""
        after = [text for field, text in zip(self.fields, self.texts[1:], strict=True) if field.role == "t"]
        return seconds(1, re.split(r"[\W\d_]", after[0])[0]) if len(after) == 1 else None

    def word_before(self, at: int) -> str:
        """Returns the letters that lead up to a field, such as the w of "A01_w{c}.tif"."""
        return re.split(r"[\W\d_]", self.texts[at])[-1]

    def sets(self, names: Iterable[str]) -> list[FileSet]:
        """Gathers the names that fit into images, in the order of their first names."""
        images: dict[tuple[str, ...], dict[tuple[str, ...], tuple[str, ...]]] = defaultdict(dict)
        for name in names:
            if parts := self.parts(name):
                own = list(zip(self.fields, parts, strict=True))
                files = images[tuple(part for field, part in own if field.tells_apart)]
                place = tuple(" ".join(part for field, part in own if field.role == axis) for axis in AXES)
                files[place] = (*files.get(place, ()), name)
        return [
            FileSet(
                self.image_name(next(iter(files.values()))[0]),
                {axis: self._ordered(axis, {place[at] for place in files}) for at, axis in enumerate(AXES)},
                files,
            )
            for files in images.values()
        ]

    def _ordered(self, axis: str, values: set[str]) -> tuple[str, ...]:
        listed = [field.only for field in self.fields if field.role == axis]
        if len(listed) == 1 and listed[0]:
            return listed[0]
        if all(map(DECIMAL.fullmatch, values)):
            return tuple(sorted(values, key=lambda value: (float(value), value)))
        return tuple(sorted(values, key=natural_order))

    @cached_property
    def _expressions(self) -> tuple[re.Pattern[str], ...]:
        """After a letter, a field is first tried as a number, so that "_c{c}" passes over "_cells"."""

        def group(before: str, field: NameField, numeric: bool) -> str:
            if field.only:
                return f"({'|'.join(map(re.escape, field.only))})"
            start = "(?=[0-9])" * (numeric and before[-1:].isalpha())
            barred = re.escape("_" + before[-1:] * (before[-1:] in "- "))
            return f"{start}(.*?)" if field.tells_apart else f"{start}([^{barred}]+?)"

        stem, dot, suffix = self.texts[-1].rpartition(".")
        ending = f"{re.escape(stem + dot)}(?i:{re.escape(suffix)})"
        pairs = list(zip(self.texts, self.fields, strict=False))
        return tuple(
            re.compile("".join(re.escape(text) + group(text, field, numeric) for text, field in pairs) + ending)
            for numeric in (True, False)
        )


def natural_order(text: str) -> tuple[list[str | int], str]:
    """A key that puts 2 before 10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(NUMBER.split(text.casefold()))], text


def reading_of(pattern: NamePattern, names: Sequence[str]) -> str:
    """Says in a sentence what the pattern makes of these files."""
    sets = pattern.sets(names)
    if not sets:
        return "No file fits this pattern."
    count, extents = sum(len(each.names) for each in sets), {each.extent for each in sets if not each.flaw}
    images = f"{len(sets):,} images" if sets[1:] else "one image"
    extent = f" of {max(sets, key=lambda each: len(each.files)).extent}" if any(extents) else ""
    words = [f"{count:,} files are {images}" if count > 1 else "One file is one image", extent]
    words += [" at most" * (len(extents) > 1), "."]
    if rest := len(names) - count:
        words.append(f" {rest:,} other files do not fit." if rest > 1 else " One other file does not fit.")
    return " ".join(filter(None, ("".join(words), next((each.flaw for each in sets if each.flaw), ""))))
