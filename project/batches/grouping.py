"""Compares groups of images by their specimens' means: of the frames in each image, then of the images."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import combinations, product

from treebrush.algorithms.data.plots import Table
from treebrush.algorithms.inference.comparing import GroupMean, WelchTest, holm, welch_test
from treebrush.formats.name_patterns import natural_order
from treebrush.formats.pictures.dot_plot import DotPanel, dot_plot
from treebrush.formats.tables.page import readable
from treebrush.formats.tables.reports import LEFT_OUT
from treebrush.project.batches.describing import TIME, WITHIN_SPECIMEN, Layout
from treebrush.project.batches.review import FAILED, MEASURES, FrameFigures, Review, mean_of
from treebrush.project.images.names import listed

Key = tuple[str, ...]
Quantity = tuple[int, int]  # a class's number, and the index of one of the MEASURES
MOST_COMPARED = 30  # groups, each with all the others


@dataclass(frozen=True)
class SpecimenMeans:
    key: Key
    images: int
    values: Mapping[Quantity, float]

    @property
    def name(self) -> str:
        return next(filter(None, self.key[::-1]), "")


@dataclass(frozen=True)
class Groups:
    review: Review
    by: Key
    specimens: Mapping[Key, Sequence[SpecimenMeans]]  # by the values of `by`
    notes: Sequence[str]  # what a specimen is, and what was left out

    @classmethod
    def of(cls, review: Review, layout: Layout, left_out: Collection[str]) -> "Groups":
        found: dict[Key, dict[Key, dict[str, list[FrameFigures]]]] = defaultdict(lambda: defaultdict(dict))
        missing: dict[str, list[str]] = defaultdict(list)
        for image, described in zip(review.images, layout.images, strict=True):
            fields = ({TIME: frame.time} | {**described.fields} for frame in image.frames)
            keys = [tuple(own.get(name, "") for name in layout.by) for own in fields]
            reasons = {
                "Failed": image.state == FAILED,
                "Left out": image.status(left_out) == LEFT_OUT,
                "In another unit or dimension, and so left out": not image.comparable,
                f"Without a {' or '.join(layout.by)}, and so left out": not all(map(all, keys)),
                f"Without a {layout.specimen}, and so left out": layout.specimen not in (*described.fields, ""),
            }
            if reason := next(filter(reasons.get, reasons), None):
                missing[reason].append(image.label)
                continue
            missing["Flagged, but counted"] += [image.label] * bool(image.flags)
            for key, frame in zip(keys, image.frames, strict=True):
                found[key][layout.specimen_of(described)].setdefault(image.label, []).append(frame)
        quantities = list(product(review.legend.names, range(len(MEASURES))))
        specimens = {
            key: [_means(own, list(images.values()), quantities) for own, images in found[key].items()]
            for key in sorted(found, key=lambda key: [natural_order(part) for part in key])
        }
        notes = [f"{reason}: {listed(labels)}." for reason, labels in missing.items() if labels]
        return cls(review, layout.by, specimens, [_what_counts(layout, specimens), *notes])

    def tables(self) -> tuple[Table, Table, Table]:
        """Return the groups' means, the tests between them, and the specimens' means."""
        what = ["class", "class_name", "measure"]
        means = Table(
            "by-group",
            [*self.by, *what, "images", "specimens", "mean", "standard_deviation", "ci95_low", "ci95_high"],
            [
                (*key, *self._named(quantity), sum(each.images for each in own), *astuple(mean))
                for quantity in self._quantities
                for key, own in self.specimens.items()
                if (mean := self._mean(key, quantity))
            ],
        )
        header = ["first", "second", *what, "difference", "ci95_low", "ci95_high", "t", "degrees_of_freedom", "p"]
        tests = [
            (one, other, *self._named(quantity), *astuple(test), adjusted)
            for quantity in self._quantities
            for one, other, test, adjusted in self._tests(quantity)
        ]
        specimens = [
            (*key, each.name, each.images, *self._named(quantity), each.values[quantity])
            for quantity in self._quantities
            for key, own in self.specimens.items()
            for each in own
        ]
        return (
            means,
            Table("by-group-tests", [*header, "p_holm"], tests),
            Table("by-specimen", [*self.by, "specimen_name", "images", *what, "mean"], specimens),
        )

    def readable(self, measure: int) -> tuple[Table, Table]:
        """Return the groups' means and the tests of one of the MEASURES, in words."""
        name, scale = self.review.legend.name, 100 if measure == 0 else 1
        quantities = [each for each in self._quantities if each[1] == measure]

        def words(value: float, low: float, high: float) -> tuple[str, str]:
            ends = [readable(scale * each) for each in (low, high) if not math.isnan(each)]
            return readable(scale * value), " to ".join(ends)

        means = [
            (
                name(quantity[0]),
                *key,
                sum(s.images for s in own),
                mean.specimens,
                *words(mean.mean, mean.low, mean.high),
            )
            for quantity in quantities
            for key, own in self.specimens.items()
            if (mean := self._mean(key, quantity))
        ]
        tests = [
            (name(quantity[0]), f"{other} less {one}", *words(test.difference, test.low, test.high), test.p, adjusted)
            for quantity in quantities
            for one, other, test, adjusted in self._tests(quantity)
        ]
        titles = ["Class", *map(str.capitalize, self.by), "Images", "Specimens", self._title(measure), "95% interval"]
        compared = ["Class", "Welch's test", "Difference", "95% interval", "p", "p after Holm"]
        return Table("", titles, means), Table("", compared, tests)

    def plot(self, measure: int = 0, dpi: int = 300) -> bytes:
        """Return a PNG with a panel for each class. There must be a group."""
        legend, scale = self.review.legend, 100 if measure == 0 else 1
        panels = [
            DotPanel(
                legend.name(number),
                self._title(measure),
                legend.colour(number),
                [[scale * value for value in self._values(key, (number, measure))] for key in self.specimens],
                100 if measure == 0 else math.inf,
            )
            for number in legend.names
        ]
        return dot_plot([", ".join(key) for key in self.specimens], panels, dpi)

    @property
    def _quantities(self) -> list[Quantity]:
        return [(number, measure) for measure in range(len(MEASURES)) for number in self.review.legend.names]

    def _title(self, measure: int) -> str:
        return ("Share (%)", "Objects in an image", f"Mean diameter ({self.review.unit})")[measure]

    def _named(self, quantity: Quantity) -> tuple[object, ...]:
        number, measure = quantity
        unit = f" ({self.review.unit})" * (MEASURES[measure] == "mean_diameter")
        return number, self.review.legend.name(number), MEASURES[measure] + unit

    def _values(self, key: Key, quantity: Quantity) -> list[float]:
        return [each.values[quantity] for each in self.specimens[key] if not math.isnan(each.values[quantity])]

    def _mean(self, key: Key, quantity: Quantity) -> GroupMean | None:
        values = self._values(key, quantity)
        return GroupMean.of(values).within(0, 1 if quantity[1] == 0 else math.inf) if values else None

    def _tests(self, quantity: Quantity) -> list[tuple[str, str, WelchTest, float]]:
        """Return both groups' names, the test, and its adjusted p, for each pair."""
        means = {key: mean for key in self.specimens if (mean := self._mean(key, quantity))}
        pairs = ((one, other) for one, other in self._pairs() if one in means and other in means)
        tests = [(one, other, test) for one, other in pairs if (test := welch_test(means[one], means[other]))]
        return [
            (", ".join(one), ", ".join(other), test, adjusted)
            for (one, other, test), adjusted in zip(tests, holm([test.p for *_, test in tests]), strict=True)
        ]

    def _pairs(self) -> Iterator[tuple[Key, Key]]:
        """Groups are compared if they differ in the first field alone, and share no specimen."""
        alike: dict[Key, list[Key]] = defaultdict(list)
        for key in self.specimens:
            alike[key[1:]].append(key)
        for keys in alike.values():
            for one, other in combinations(keys if len(keys) <= MOST_COMPARED else (), 2):
                if {each.key for each in self.specimens[one]}.isdisjoint(each.key for each in self.specimens[other]):
                    yield one, other


def _means(key: Key, images: Sequence[Sequence[FrameFigures]], quantities: Sequence[Quantity]) -> SpecimenMeans:
    def mean(number: int, measure: int) -> float:
        return mean_of(
            [mean_of([each.classes[number][measure] for each in frames if each.classes]) for frames in images]
        )

    return SpecimenMeans(key, len(images), {quantity: mean(*quantity) for quantity in quantities})


def _what_counts(layout: Layout, specimens: Mapping[Key, Sequence[SpecimenMeans]]) -> str:
    if layout.specimen:
        words = f"Each {layout.specimen} counts once, with the mean of its images."
    elif any(each.images > 1 for own in specimens.values() for each in own):
        words = "Images whose names differ only in position or time count once, with their mean."
    else:
        words = "Each image counts as a specimen. If several show the same one, say which field names the specimen."
    if layout.by[0] in WITHIN_SPECIMEN:
        words += " Groups that share a specimen are not independent, and are not tested against each other."
    if len({key[0] for key in specimens}) > MOST_COMPARED:
        words += f" More than {MOST_COMPARED} groups are not tested against each other."
    if any(len(own) < 2 for own in specimens.values()):
        words += " A group of one specimen has no interval and no test."
        if not layout.specimen and any("position" in each.fields for each in layout.images):
            words += " With position as the specimen, the intervals show how the fields of one specimen vary."
    return words
