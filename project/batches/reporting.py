"""What a batch writes about the study as a whole: each image's status, the groups, the accuracy, and the report."""

import heapq
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import PIL.Image

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.legend import Legend
from treebrush.formats.manifest import checksum
from treebrush.formats.model_file import write_model
from treebrush.formats.tables.accuracy_tables import accuracy_table
from treebrush.formats.tables.csv_file import write_table
from treebrush.formats.tables.reports import LEFT_OUT, Report
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.file_names import GROUP_PLOT_STEM, HISTOGRAM_STEM, MODEL, REPORT
from treebrush.project.batches.group_tables import group_plot, group_tables
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.methods import Method
from treebrush.project.batches.receipts import Receipt
from treebrush.project.batches.report_page import MOST_OVERLAYS, ReportPage
from treebrush.project.batches.review import MEASURES, SHARE, FrameFigures, ImageResult, Review

JPEG_QUALITY = 80


class StudyWriter:
    """Takes each input's result in turn, and keeps only its figures and, of the most doubtful, a small overlay."""

    def __init__(self, method: Method, legend: Legend, left_out: Iterable[str], layout: Layout) -> None:
        self._method, self._legend, self._left_out, self._layout = method, legend, frozenset(left_out), layout
        self._images: list[ImageResult] = []
        self._overlays: list[tuple[float, int, bytes]] = []  # a heap of urgencies, negated places and JPEGs
        self.remarks: list[str] = []

    def add_failed(self, image: ImageResult) -> None:
        self._images.append(image)

    def add(self, image: ImageResult, receipt: Receipt, receipt_path: Path) -> Receipt:
        """Return the receipt with the image's status, flags and specimen in its reports."""
        place, layout = len(self._images), self._layout
        image = replace(
            image,
            state=receipt.status,
            key="/".join((*(receipt.image or ()), image.source.name)),
            doubt=math.nan if receipt.doubt is None else receipt.doubt,
            accuracies=receipt.accuracies,
            adapted=receipt.adapted,
            excluded=receipt.excluded,
            classified=receipt.classified,
            receipt=receipt_path,
        )
        self._images.append(image)
        with io.BytesIO() as stream:
            PIL.Image.fromarray(receipt.thumbnail.pixels).save(stream, "JPEG", quality=JPEG_QUALITY)
            heapq.heappush(self._overlays, (image.urgency, -place, stream.getvalue()))
        if len(self._overlays) > MOST_OVERLAYS:
            heapq.heappop(self._overlays)
        status, specimen = image.status(self._left_out), ascii(layout.specimen_of(layout.images[place]))
        marks: dict[str, Any] = {
            "status": status,
            "flags": " ".join(image.flags),
            "specimen": specimen * layout.names_specimens,
        }
        thumbnail = replace(receipt.thumbnail, warning="Left out.") if status == LEFT_OUT else receipt.thumbnail
        return replace(receipt, reports=tuple(replace(each, **marks) for each in receipt.reports), thumbnail=thumbnail)

    def write(self, folder: Path, tables: Iterable[Sequence[Report]]) -> Groups:
        """Return all the images as one group. `folder` holds `tables` already: each set's reports, the main first."""
        review, layout, left_out = self._review(tables), self._layout, self._left_out
        pooled = Groups.pooled(review, layout, left_out)
        self.remarks = [*review.cautions(left_out), *pooled.notes]
        page, groups = ReportPage(review, layout, left_out), self._groups(review)
        checks = [(image.label, each) for image in review.images for each in image.accuracies]
        files = [review.table(left_out, layout.shown_fields), *(group_tables(groups) if groups else ())]
        for table in files + [accuracy_table(checks, review.legend)] * bool(checks):
            write_table(folder / f"{table.name}.csv", table.header, table.rows)
        plots = [group_plot(groups, measure) if groups else None for measure in range(len(MEASURES))]
        if shares := plots[SHARE]:
            (folder / f"{GROUP_PLOT_STEM}.png").write_bytes(shares)
        write_model(folder / MODEL, self._method.saved)
        tested = bool(groups and any(groups.comparisons.values()))
        overlays = [(review.images[-place], jpeg) for _, place, jpeg in sorted(self._overlays, reverse=True)]
        page.write(
            folder / REPORT,
            page.summary(pooled),
            *([page.groups(groups, plots)] if groups else ()),
            page.accuracy(checks),
            page.sizes((folder / f"{HISTOGRAM_STEM}.png").read_bytes()),
            *self._method.sections(review, left_out, layout.names_specimens, tested, checksum(folder / MODEL)),
            page.images(overlays),
        )
        return pooled

    def _review(self, tables: Iterable[Sequence[Report]]) -> Review:
        found: dict[str, dict[str, Any]] = {}
        frames: defaultdict[str, list[FrameFigures]] = defaultdict(list)
        for at, reports in enumerate(tables):
            for report in reports:
                alike = report.in_unit(reports[0].unit) or report
                frames[report.file].append(FrameFigures.of(alike, self._legend.names))
                found[report.file] = {"unit": alike.unit, "solid": alike.dimensions > 2, "comparable": at == 0}
        images = (replace(each, frames=tuple(frames[each.label]), **found.get(each.label, {})) for each in self._images)
        return Review(self._legend, tuple(images))

    def _groups(self, review: Review) -> Groups | None:
        if not self._layout.by:
            return None
        try:
            self._layout.check()
        except InputError as error:  # a project's groups may be for other images
            self.remarks.append(f"No groups are compared. {error}")
            return None
        groups = Groups.of(review, self._layout, self._left_out)
        self.remarks += groups.notes
        return groups if groups.specimens else None
