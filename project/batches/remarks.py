"""What the user must know about a finished batch as a whole, for the command and the window alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from treebrush.formats.model_file import SavedModel
from treebrush.formats.tables.reports import Report
from treebrush.project.images.names import listed


def remarks_on(
    saved: SavedModel,
    groups: Mapping[str, Sequence[Report]],
    left_out: Sequence[str],
    strays: Sequence[str],
    earlier: Path | None,
) -> list[str]:
    """`groups` holds the reports by the sub-folder of their tables, and `earlier` the masks that were set aside."""
    remarks = []
    for folder, reports in groups.items():
        files = list(dict.fromkeys(report.file for report in reports))
        if folder:
            remarks.append(f"The main tables leave out {listed(files)}, in another unit or dimension: see {folder}.")
    orders = {report.channel_names for reports in groups.values() for report in reports}
    if not saved.traits.channel_names and len(set(map(frozenset, orders))) < len(orders):
        remarks.append(
            "The images have the same channels in different orders, and the model does not know their names, "
            "so some masks are wrong. Train it again."
        )
    if left_out:
        remarks.append(f"Left out, since they are folders, not images, or outside the pattern: {listed(left_out)}.")
    if strays:
        remarks.append(f"The folder also holds masks of other runs, which the tables leave out: {listed(strays)}.")
    if earlier:
        remarks.append(f"Earlier results, whose images may have been overwritten since, are now in {earlier.name}.")
    return remarks
