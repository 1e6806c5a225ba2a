"""What became of each image of a batch, in values light enough to keep for thousands of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from treebrush.algorithms.data.plots import Table
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.formats.legend import Legend
from treebrush.formats.tables.reports import LEFT_OUT, Report
from treebrush.project.images.names import listed

AUTOMATIC, CORRECTED, ACCEPTED, FAILED = "automatic", "corrected", "accepted", "failed"
MEASURES = ("fraction", "objects", "mean_diameter")
SHARE, COUNT, DIAMETER = range(len(MEASURES))
Quantity = tuple[int, int]  # a class's number, and the index of one of the MEASURES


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
    doubt: float = math.nan  # from 0 to 1; NaN if it is painted
    frames: tuple[FrameFigures, ...] = ()
    unit: str = ""
    solid: bool = False  # its shares are of a volume
    comparable: bool = True  # else it is in another unit or dimension than the main tables
    accuracies: tuple[Accuracy, ...] = ()
    adapted: tuple[str, ...] = ()  # the differences from the training images that were corrected
    excluded: int = 0  # pixels of each plane
    classified: int = 0  # pixels of the whole mask
    mask: Path | None = None
    receipt: Path | None = field(default=None, repr=False)  # which holds its thumbnail

    @cached_property
    def names(self) -> frozenset[str]:
        """All by which it can be left out."""
        return frozenset((self.key, self.label, self.source.name))

    def status(self, left_out: frozenset[str]) -> str:
        return self.state if self.state == FAILED or self.names.isdisjoint(left_out) else LEFT_OUT

    def counts(self, left_out: frozenset[str]) -> bool:
        """Tell whether the summaries hold it."""
        return self.comparable and self.status(left_out) not in (FAILED, LEFT_OUT)

    @property
    def urgency(self) -> float:
        """Higher for an image that needs a look sooner."""
        return {FAILED: 2.0, ACCEPTED: -1.0}.get(self.state, 0.0 if math.isnan(self.doubt) else self.doubt)

    def mean(self, number: int, measure: int) -> float:
        """Return one of a class's MEASURES, over the frames."""
        return mean_of([frame.classes[number][measure] for frame in self.frames if number in frame.classes])


@dataclass(frozen=True, eq=False)
class Review:
    legend: Legend
    images: tuple[ImageResult, ...]

    @cached_property
    def first(self) -> ImageResult:
        """An image in the unit and dimension of the main tables."""
        return next(each for each in self.images if each.frames and each.comparable)

    @cached_property
    def quantities(self) -> list[Quantity]:
        """Class by class. One without any object, such as a background, has only a share."""
        frames = [frame.classes for image in self.images for frame in image.frames if frame.classes]
        counted = {number for number in self.legend.names if any(each[number][COUNT] > 0 for each in frames)}
        return [(n, measure) for n in self.legend.names for measure in range(len(MEASURES) if n in counted else 1)]

    def cautions(self, left_out: frozenset[str]) -> list[str]:
        """Say which images the user has left out of the summaries, and which flagged ones are in them."""
        asked = [each.label for each in self.images if each.status(left_out) == LEFT_OUT]
        flagged = [each.label for each in self.images if each.flags and each.counts(left_out)]
        return sentences(
            {"Left out of the summaries, as asked": asked, "Flagged, but counted in the summaries": flagged}
        )

    def losses(self) -> list[str]:
        """Say which images no summary can hold."""
        failed = [each.label for each in self.images if each.state == FAILED]
        unlike = [each.label for each in self.images if not each.comparable]
        return sentences({"Failed": failed, "In another unit or dimension, and so left out": unlike})

    def table(self, left_out: frozenset[str], fields: Sequence[Mapping[str, str]]) -> Table:
        """Return a row for each input, the most doubtful first. `fields` are each image's sample and the like."""
        names = list(dict.fromkeys(name for own in fields for name in own))
        quantities = [(number, measure) for number in self.legend.names for measure in (SHARE, COUNT)]
        header = ["file", "status", "flags", "doubt", "adapted_for", *names]
        header += [f"{self.legend.name(number)} {MEASURES[measure]}" for number, measure in quantities]
        rows = [
            (
                *(image.label, image.status(left_out), " ".join(image.flags), image.doubt, ", ".join(image.adapted)),
                *map(own.get, names),
                *(image.mean(*quantity) for quantity in quantities),
            )
            for image, own in sorted(zip(self.images, fields, strict=True), key=lambda pair: -pair[0].urgency)
        ]
        return Table("images", header, rows)


def mean_of(values: Sequence[float]) -> float:
    """Return the mean of those that are known, or NaN."""
    known = [value for value in values if not math.isnan(value)]
    return math.fsum(known) / len(known) if known else math.nan


def figure_text(value: float, measure: int) -> str:
    """Return an image's share or count as a reader wants it."""
    return "" if math.isnan(value) else f"{value:.1%}" if measure == SHARE else f"{value:,.1f}".removesuffix(".0")


def sentences(labels: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a sentence for each reason that applies to some images, which names the first few."""
    return [f"{reason}: {listed(own)}." for reason, own in labels.items() if own]
