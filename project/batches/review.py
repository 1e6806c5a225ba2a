"""What became of each image of a batch, in values light enough to keep for thousands of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.plots import Table
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.formats.legend import Legend
from treebrush.formats.tables.reports import LEFT_OUT, Report

AUTOMATIC, CORRECTED, ACCEPTED, FAILED = "automatic", "corrected", "accepted", "failed"
MEASURES = ("fraction", "objects", "mean_diameter")


@dataclass(frozen=True)
class FrameFigures:
    time: str  # empty unless it is a frame of a film
    classes: Mapping[int, tuple[float, ...]]  # the MEASURES of each class; empty if nothing was measured

    @classmethod
    def of(cls, report: Report, numbers: Collection[int]) -> "FrameFigures":
        table, objects, classes = report.classes, report.objects, {}
        for number in numbers if len(table.numbers) else ():
            row, sizes = table.numbers == number, objects.diameters[objects.classes == number]
            size = float(sizes.mean()) if len(sizes) else math.nan
            classes[number] = float(table.fractions[row].sum()), float(table.objects[row].sum()), size
        time = f"{report.time:g} s" if report.time is not None else f"frame {report.frame}" if report.frame else ""
        return cls(time, classes)


@dataclass(frozen=True, eq=False)
class ImageResult:
    label: str  # its name in the tables
    source: Path
    options: Mapping[str, str]  # how it was read
    state: str  # AUTOMATIC, CORRECTED, ACCEPTED or FAILED
    flags: tuple[str, ...] = ()  # or why it failed
    key: str = ""  # tells it from any other image, wherever it lies
    doubt: float = math.nan  # the mean uncertainty of its pixels, from 0 to 1
    frames: tuple[FrameFigures, ...] = ()
    unit: str = ""
    comparable: bool = True  # else it is in another unit or dimension than the main tables
    accuracies: tuple[Accuracy, ...] = ()
    mask: Path | None = None
    receipt: Path | None = field(default=None, repr=False)  # which holds its thumbnail

    @property
    def names(self) -> tuple[str, ...]:
        """All by which it can be left out."""
        return self.key, self.label, self.source.name

    def status(self, left_out: Collection[str]) -> str:
        return LEFT_OUT if self.state != FAILED and any(name in left_out for name in self.names) else self.state

    @property
    def urgency(self) -> tuple[bool, bool, bool, float]:
        """Higher for an image that needs a look sooner."""
        return self.state == FAILED, self.state != ACCEPTED, bool(self.flags), float(np.nan_to_num(self.doubt))

    def mean(self, number: int, measure: int) -> float:
        """Return one of a class's MEASURES, over the frames."""
        return mean_of([frame.classes[number][measure] for frame in self.frames if number in frame.classes])


@dataclass(frozen=True, eq=False)
class Review:
    legend: Legend
    images: tuple[ImageResult, ...]

    @property
    def unit(self) -> str:
        return next((each.unit for each in self.images if each.unit and each.comparable), "")

    def table(self, left_out: Collection[str], fields: Sequence[Mapping[str, str]]) -> Table:
        """Return a row for each input, the most doubtful first. `fields` are each image's sample and the like."""
        names, numbers = list(dict.fromkeys(name for own in fields for name in own)), list(self.legend.names)
        header = ["file", "status", "flags", "doubt", *names]
        header += [f"{self.legend.name(number)} {measure}" for number in numbers for measure in MEASURES[:2]]

        def figures(image: ImageResult) -> list[float]:
            return [image.mean(number, measure) for number in numbers for measure in range(2)]

        ranked = sorted(zip(self.images, fields, strict=True), key=lambda pair: pair[0].urgency, reverse=True)
        rows = [
            (each.label, each.status(left_out), " ".join(each.flags), each.doubt, *map(own.get, names), *figures(each))
            for each, own in ranked
        ]
        return Table("images", header, rows)


def mean_of(values: Sequence[float]) -> float:
    """Return the mean of those that are known, or NaN."""
    known = [value for value in values if not math.isnan(value)]
    return math.fsum(known) / len(known) if known else math.nan
