"""The results in a batch's report, section by section, each table and figure with its caption."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from treebrush.algorithms.data.plots import Table
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.formats.tables.accuracy_tables import accuracy_sentence, readable_accuracy
from treebrush.formats.tables.page import Captioned, Gallery, GalleryPicture, PageSection, write_page
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.group_tables import measure_title, readable_groups, readable_summary
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.review import DIAMETER, SHARE, ImageResult, Review, figure_text

MOST_OVERLAYS = 1000  # some 25 MB
MOST_ROWS = 200  # of a table of groups, as of a long film's frames
ACCURACIES = (
    "The corrected share allows for the mask's errors. User's accuracy is how much of what the mask calls a class is "
    "so, and producer's accuracy how much of the class the mask finds."
)


@dataclass(frozen=True)
class ReportPage:
    review: Review
    layout: Layout
    left_out: frozenset[str]

    def write(self, path: Path, *sections: PageSection) -> None:
        made = f"Made by Treebrush {version('treebrush')} on {datetime.now(UTC):%Y-%m-%d, at %H:%M} UTC."
        write_page(path, "Segmentation report", made, sections)

    def summary(self, pooled: Groups) -> PageSection:
        review, left_out = self.review, self.left_out
        parts: list[str | Captioned] = [f"Images counted: {pooled.images(()):,} of {len(review.images):,}."]
        parts += [*review.cautions(left_out), *review.losses(), *pooled.notes]
        flagged = frozenset(each.label for each in review.images if each.flags and each.counts(left_out))
        tables = [(pooled, "Means")]
        if flagged:
            tables.append((Groups.pooled(review, self.layout, left_out | flagged), "The same without flagged images,"))
        for groups, start in tables:
            if count := len(groups.specimens[()]):
                units = "specimens" if self.layout.names_specimens else "images"
                caption = f"{start} over {units} (n = {count:,}){', with 95% intervals in brackets' * (count > 1)}."
                parts.append(Captioned(readable_summary(groups), caption))
        return PageSection("Summary", parts)

    def groups(self, groups: Groups, plots: Sequence[bytes | None]) -> PageSection:
        """`plots` has one for each measure, if it has values."""
        parts: list[str | Captioned] = [*groups.notes]
        for measure, plot in enumerate(plots):
            if plot is None:
                continue
            what = f"{measure_title(self.review, measure)} by {' and '.join(groups.by)}"
            parts.append(Captioned(plot, f"{what}. Dots are specimens, and bars their mean with its 95% interval."))
            captions = "the means over specimens", "the differences, with Holm's p for all the pairs of a class"
            for table, caption in zip(readable_groups(groups, measure), captions, strict=True):
                rest = f" These are the first {MOST_ROWS} rows of those in the CSV file." * (
                    len(table.rows) > MOST_ROWS
                )
                shown = Captioned(Table("", table.header, table.rows[:MOST_ROWS]), f"{what}: {caption}.{rest}")
                parts += [shown] * bool(table.rows)
        return PageSection("Groups", parts)

    def accuracy(self, checks: Sequence[tuple[str, Accuracy]]) -> PageSection:
        parts: list[str | Captioned] = [ACCURACIES if checks else "No mask's accuracy was checked."]
        for file, each in checks:
            table, end = readable_accuracy(each, self.review.legend), 1 + len(each.classes)
            counts = Table("", table.header[:end], [row[:end] for row in table.rows])
            estimates = Table("", ["Class", *table.header[end:]], [(row[0], *row[end:]) for row in table.rows])
            parts.append(Captioned(estimates, f"{file}: {accuracy_sentence(each)}"))
            parts.append(
                Captioned(counts, f"{file}: the confusion matrix, in {'points' if each.sampled else 'pixels'}.")
            )
        return PageSection("Accuracy", parts)

    def sizes(self, histogram: bytes) -> PageSection:
        caption = "The objects of all the counted images by size: the diameter of a circle or sphere as large."
        found = any(measure == DIAMETER for _, measure in self.review.quantities)
        return PageSection("Sizes", [Captioned(histogram, caption)] * found)

    def images(self, overlays: Sequence[tuple[ImageResult, bytes]]) -> PageSection:
        """`overlays` are JPEGs, in the order shown."""
        legend, pictures = self.review.legend, []
        for image, jpeg in overlays:
            shares = ((name, image.mean(number, SHARE)) for number, name in legend.names.items())
            line = ", ".join(f"{name} {figure_text(share, SHARE)}" for name, share in shares if not math.isnan(share))
            lines = image.status(self.left_out).capitalize(), line
            pictures.append(GalleryPicture(jpeg, image.label, lines, " ".join(image.flags)))
        some = sum(bool(each.mask) for each in self.review.images) > len(overlays)
        words = (
            f"The {len(overlays):,} most doubtful. The contact sheets have all." if some else "The most doubtful first."
        )
        gallery = Gallery([(name, legend.colour(number)) for number, name in legend.names.items()], pictures)
        words += " A background is left bare, and a stack shows its middle plane."
        inputs = Captioned(self._inputs(), "Every input, with its shares and counts. A film has its frames' mean.")
        flags = Table(
            "", ["File", "Why"], [(each.label, " ".join(each.flags)) for each in self.review.images if each.flags]
        )
        return PageSection(
            "Images", [words, gallery, inputs, *[Captioned(flags, "Flags and failures.")] * bool(flags.rows)]
        )

    def _inputs(self) -> Table:
        review, names = self.review, list(dict.fromkeys(filter(None, (*self.layout.by, self.layout.specimen))))
        names = [name for name in names if any(name in each.fields for each in self.layout.images)]
        quantities = [each for each in review.quantities if each[1] != DIAMETER]
        titles = [
            review.legend.name(number) + ("" if measure == SHARE else ": objects") for number, measure in quantities
        ]
        rows = [
            (
                *(image.label, *map(described.fields.get, names), image.status(self.left_out)),
                *(figure_text(image.mean(*each), each[1]) for each in quantities),
            )
            for image, described in zip(review.images, self.layout.images, strict=True)
        ]
        return Table("", ["File", *map(str.capitalize, names), "Status", *titles], rows)
