"""Compares groups of images by their specimens' means: of the frames in each image, then of the images."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from treebrush.algorithms.inference.comparing import GroupMean, WelchTest, holm, welch_test
from treebrush.formats.name_patterns import natural_order
from treebrush.project.batches.describing import FILE, Layout
from treebrush.project.batches.review import SHARE, FrameFigures, Quantity, Review, mean_of, sentences
from treebrush.project.batches.series import TIME, WITHIN_SPECIMEN

Key = tuple[str, ...]
Frames = dict[str, list[FrameFigures]]  # by their images' labels
MOST_COMPARED = 30  # groups, each with all the others


@dataclass(frozen=True)
class SpecimenMeans:
    key: Key
    name: str
    images: int
    values: Mapping[Quantity, float]

    @classmethod
    def of(cls, key: Key, name: str, images: Frames, quantities: Sequence[Quantity]) -> "SpecimenMeans":
        def mean(number: int, measure: int) -> float:
            return mean_of([mean_of([f.classes[number][measure] for f in own if f.classes]) for own in images.values()])

        return cls(key, name or next(iter(images)), len(images), {each: mean(*each) for each in quantities})


@dataclass(frozen=True)
class Comparison:
    first: Key
    second: Key
    test: WelchTest
    adjusted: float  # Holm's p


@dataclass(frozen=True)
class Groups:
    review: Review
    by: Key
    specimens: Mapping[Key, Sequence[SpecimenMeans]]  # by the values of `by`
    notes: Sequence[str]  # what a specimen is, and which images lack a field

    @classmethod
    def of(cls, review: Review, layout: Layout, left_out: frozenset[str]) -> "Groups":
        found: dict[Key, dict[Key, Frames]] = defaultdict(lambda: defaultdict(dict))
        missing: dict[str, list[str]] = defaultdict(list)
        for image, described in zip(review.images, layout.images, strict=True):
            if not image.counts(left_out):
                continue
            frames = [{TIME: frame.time, **described.fields} for frame in image.frames]
            needed = (*layout.by, layout.specimen) if layout.specimen not in ("", FILE) else layout.by
            if lacking := next((name for name in needed for own in frames if not own.get(name)), None):
                missing[f"Without a {lacking}, and so in no group"].append(image.label)
                continue
            for own, frame in zip(frames, image.frames, strict=True):
                key = tuple(own[name] for name in layout.by)
                found[key][layout.specimen_of(described)].setdefault(image.label, []).append(frame)
        specimens = {
            key: [
                SpecimenMeans.of(own, own[-1] * (layout.specimen != FILE), images, review.quantities)
                for own, images in found[key].items()
            ]
            for key in sorted(found, key=lambda key: [natural_order(part) for part in key])
        }
        return cls(review, layout.by, specimens, [*_what_counts(layout, specimens), *sentences(missing)])

    @classmethod
    def pooled(cls, review: Review, layout: Layout, left_out: frozenset[str]) -> "Groups":
        """Return all the images as one group, whose key is (). Its shares are those of summary.csv."""
        found: dict[Key, Frames] = defaultdict(dict)
        series = set()
        for image, described in zip(review.images, layout.images, strict=True):
            if image.counts(left_out):
                series.add(specimen := layout.specimen_of(described))
                found[specimen if layout.names_specimens else (image.label,)][image.label] = list(image.frames)
        whose = f"{len(series):,} specimens" if len(series) > 1 else "one specimen"
        note = f"The names suggest frames or fields of {whose}, so the summary shows how images vary, not specimens."
        specimens = [SpecimenMeans.of(key, "", images, review.quantities) for key, images in found.items()]
        return cls(review, (), {(): specimens}, [note] * (len(series) < len(found)))

    def values(self, key: Key, quantity: Quantity) -> list[float]:
        return [each.values[quantity] for each in self.specimens[key] if not math.isnan(each.values[quantity])]

    def images(self, key: Key) -> int:
        return sum(each.images for each in self.specimens[key])

    @cached_property
    def means(self) -> dict[Quantity, dict[Key, GroupMean]]:
        """Of the groups that have a value."""
        return {
            quantity: {
                key: GroupMean.of(values).within(0, 1 if quantity[1] == SHARE else math.inf)
                for key in self.specimens
                if (values := self.values(key, quantity))
            }
            for quantity in self.review.quantities
        }

    @cached_property
    def comparisons(self) -> dict[Quantity, list[Comparison]]:
        pairs, found = list(self._pairs()), {}
        for quantity, means in self.means.items():
            known = ((one, other) for one, other in pairs if one in means and other in means)
            tests = [(one, other, test) for one, other in known if (test := welch_test(means[one], means[other]))]
            chances = holm([test.p for *_, test in tests])
            found[quantity] = [Comparison(*test, chance) for test, chance in zip(tests, chances, strict=True)]
        return found

    def _pairs(self) -> Iterator[tuple[Key, Key]]:
        """Groups are compared if they differ in the first field alone, and share no specimen."""
        alike: dict[Key, list[Key]] = defaultdict(list)
        for key in self.specimens:
            alike[key[1:]].append(key)
        for keys in alike.values():
            for one, other in combinations(keys if len(keys) <= MOST_COMPARED else (), 2):
                if {each.key for each in self.specimens[one]}.isdisjoint(each.key for each in self.specimens[other]):
                    yield one, other


def _what_counts(layout: Layout, specimens: Mapping[Key, Sequence[SpecimenMeans]]) -> list[str]:
    every = [each for own in specimens.values() for each in own]
    spread = len({each.name for each in every}) > len({each.key for each in every})  # over several groups
    pooled = spread or any(each.images > 1 for each in every)
    named = layout.specimen not in ("", FILE)
    notes = {
        f"Each {layout.specimen} counts once, with the mean of its images.": named,
        "Images whose names differ only in a position, time or running number count once, with their mean. "
        f"If they are independent, choose {FILE} as the specimen.": pooled and not named,
        "Each image counts as a specimen.": not (pooled or named),
        "If several show the same one, say which field names the specimen.": not (pooled or layout.specimen),
        "Groups that share a specimen are not independent, and are not tested against each other.": (
            layout.by[0] in WITHIN_SPECIMEN
        ),
        f"More than {MOST_COMPARED} groups are not tested against each other.": (
            len({key[0] for key in specimens}) > MOST_COMPARED
        ),
        "A group of one specimen has no interval and no test.": any(len(own) < 2 for own in specimens.values()),
    }
    return [" ".join(filter(notes.get, notes))]
