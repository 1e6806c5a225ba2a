"""What a batch writes about the study as a whole: each image's status, the groups, the accuracy, and the report."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import PIL.Image

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.plots import Table
from treebrush.formats.legend import Legend
from treebrush.formats.model_file import SavedModel, write_model
from treebrush.formats.tables.accuracy_tables import accuracy_sentence, accuracy_table, readable_accuracy
from treebrush.formats.tables.csv_file import ENCODING, write_table
from treebrush.formats.tables.page import Gallery, PagePicture, PageSection, write_page
from treebrush.formats.tables.reports import LEFT_OUT, Report
from treebrush.project.batches.applying import Options
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.file_names import GROUP_PLOT_STEM, HISTOGRAM_STEM, MODEL, REPORT
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.methods import methods
from treebrush.project.batches.receipts import Receipt
from treebrush.project.batches.review import FAILED, MEASURES, FrameFigures, ImageResult, Review
from treebrush.project.images.names import listed

JPEG_QUALITY = 80
DOTS = "Each dot is a specimen. The bar beside them is their mean with its 95% interval."


class StudyWriter:
    """Takes each input's result in turn, and keeps only its figures and a small overlay."""

    def __init__(
        self, saved: SavedModel, options: Options, legend: Legend, left_out: Iterable[str], layout: Layout
    ) -> None:
        self._saved, self._options, self._legend = saved, options, legend
        self._left_out, self._layout = frozenset(left_out), layout
        self._images: list[ImageResult] = []
        self._overlays: dict[str, bytes] = {}
        self.remarks: list[str] = []

    def add_failed(self, image: ImageResult) -> None:
        self._images.append(image)

    def add(self, image: ImageResult, receipt: Receipt, receipt_path: Path) -> Receipt:
        """Return the receipt with the image's status, flags and specimen in its reports."""
        key, doubt = "/".join((*(receipt.image or ()), image.source.name)), receipt.doubt
        image = replace(image, state=receipt.status, key=key, doubt=math.nan if doubt is None else doubt)
        image = replace(image, accuracies=receipt.accuracies, receipt=receipt_path)
        status, specimen = (
            image.status(self._left_out),
            self._layout.specimen_of(self._layout.images[len(self._images)]),
        )
        self._images.append(image)
        with io.BytesIO() as stream:
            PIL.Image.fromarray(receipt.thumbnail.pixels).save(stream, "JPEG", quality=JPEG_QUALITY)
            self._overlays[image.label] = stream.getvalue()
        marks: dict[str, Any] = {
            "status": status,
            "flags": " ".join(image.flags),
            "specimen": ascii(specimen) * self._layout.names_specimens,
        }
        thumbnail = replace(receipt.thumbnail, warning="Left out.") if status == LEFT_OUT else receipt.thumbnail
        return replace(receipt, reports=tuple(replace(each, **marks) for each in receipt.reports), thumbnail=thumbnail)

    def write(self, folder: Path, tables: Iterable[Sequence[Report]]) -> Review:
        """`tables` are the reports of each set of tables, the main one first, which `folder` holds already."""
        frames: dict[str, list[FrameFigures]] = {}
        units: dict[str, tuple[str, bool]] = {}
        for at, reports in enumerate(tables):
            for report in reports:
                alike = report.in_unit(reports[0].unit) or report
                frames.setdefault(report.file, []).append(FrameFigures.of(alike, self._legend.names))
                units[report.file] = alike.unit, at == 0
        images = (
            replace(each, frames=tuple(frames[each.label]), unit=units[each.label][0], comparable=units[each.label][1])
            if each.label in frames
            else each
            for each in self._images
        )
        review = Review(self._legend, tuple(images))
        self._write_files(folder, review)
        return review

    def _write_files(self, folder: Path, review: Review) -> None:
        counted = [each for each in review.images if each.comparable and self._status(each) not in (FAILED, LEFT_OUT)]
        doubts = {
            "Left out of the summaries, as asked": self._labels(review, LEFT_OUT),
            "Flagged, but counted in the summaries": [each.label for each in counted if each.flags],
        }
        self.remarks = _sentences(doubts)
        omitted = {
            "Failed": self._labels(review, FAILED),
            "In another unit or dimension, and so left out": [e.label for e in review.images if not e.comparable],
        }
        sections = [PageSection("Summary", [_summary(folder, review.legend), *self.remarks, *_sentences(omitted)])]
        groups = self._groups(folder, review)
        checks = [(image.label, each) for image in review.images for each in image.accuracies]
        if groups:
            sections.append(groups[0])
        if checks:
            _write(folder, accuracy_table(checks, review.legend))
            parts = (
                (f"{file}: {accuracy_sentence(each)}", readable_accuracy(each, review.legend)) for file, each in checks
            )
            sections.append(PageSection("Accuracy", [part for pair in parts for part in pair]))
        sizes = PagePicture((folder / f"{HISTOGRAM_STEM}.png").read_bytes(), "png", "The objects' sizes")
        _write(folder, images := review.table(self._left_out, self._layout.shown_fields))
        sections += [
            PageSection("Sizes", [sizes]),
            PageSection(
                "Methods", methods(self._saved, self._options, counted, self._layout, bool(groups and groups[1]))
            ),
            PageSection("Images, the most doubtful first", [self._gallery(review), images]),
        ]
        write_page(folder / REPORT, "Segmentation report", sections)
        write_model(folder / MODEL, self._saved)

    def _status(self, image: ImageResult) -> str:
        return image.status(self._left_out)

    def _labels(self, review: Review, status: str) -> list[str]:
        return [each.label for each in review.images if self._status(each) == status]

    def _groups(self, folder: Path, review: Review) -> tuple[PageSection, bool] | None:
        """Write the groups' files, and return their section and whether it has tests."""
        if not self._layout.by:
            return None
        try:
            self._layout.check()
        except InputError as error:  # a project's groups may be for other images
            self.remarks.append(f"No groups are compared. {error}")
            return None
        groups = Groups.of(review, self._layout, self._left_out)
        self.remarks += [note for note in groups.notes if not note.startswith(("Left out", "Flagged", "Failed"))]
        if not groups.specimens:
            return None
        for table in (tables := groups.tables()):
            _write(folder, table)
        plots = [groups.plot(measure) for measure in range(len(MEASURES))]
        (folder / f"{GROUP_PLOT_STEM}.png").write_bytes(plots[0])
        parts: list[str | Table | PagePicture] = [*groups.notes, DOTS]
        for measure, plot in enumerate(plots):
            parts += [PagePicture(plot, "png", MEASURES[measure]), *(t for t in groups.readable(measure) if t.rows)]
        return PageSection("Groups", parts), bool(tables[1].rows)

    def _gallery(self, review: Review) -> Gallery:
        legend, pictures = review.legend, []
        for image in sorted(review.images, key=lambda each: each.urgency, reverse=True):
            if image.label in self._overlays:
                shares = ((name, image.mean(number, 0)) for number, name in legend.names.items())
                line = ", ".join(f"{name} {share:.1%}" for name, share in shares if not math.isnan(share))
                lines = self._status(image).capitalize(), line
                pictures.append(
                    PagePicture(self._overlays[image.label], "jpeg", image.label, lines, " ".join(image.flags))
                )
        return Gallery([(name, legend.colour(number)) for number, name in legend.names.items()], pictures)


def _summary(folder: Path, legend: Legend) -> Table:
    def cells(row: dict[str, str]) -> tuple[str, ...]:
        mean, *ends = (f"{float(row[name]):.2%}" for name in ("mean_fraction", "ci95_low", "ci95_high") if row[name])
        return legend.name(int(row["class"])), row["images"], row["specimens"], mean, " to ".join(ends)

    with (folder / "summary.csv").open(encoding=ENCODING, newline="") as file:
        rows = list(map(cells, csv.DictReader(file)))
    return Table("summary", ["Class", "Images or frames", "Specimens", "Mean share", "95% interval"], rows)


def _write(folder: Path, table: Table) -> None:
    write_table(folder / f"{table.name}.csv", table.header, table.rows)


def _sentences(labels: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{what}: {listed(own)}." for what, own in labels.items() if own]
