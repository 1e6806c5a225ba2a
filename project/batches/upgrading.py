"""Enters into the manifest what release 0.1.0, which kept no checksums, wrote in a folder and nobody has changed."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from treebrush.formats.manifest import checksum
from treebrush.formats.outputs import state
from treebrush.project.batches.file_names import RECORD
from treebrush.project.batches.gathering import gathered_names
from treebrush.project.batches.receipts import RECEIPT_SUFFIX, Receipts, read

CLOCK_SECONDS = 3  # the record's own time is in whole seconds, and FAT keeps only even ones


@dataclass(frozen=True)
class _OldReceipt:
    written: str  # the size and time of each output


def adopt_old_results(receipts: Receipts) -> None:
    manifest, names, times = receipts.manifest, [], []
    for stem, claim in receipts.claims.items():
        path = manifest.own / (stem + RECEIPT_SUFFIX)
        if claim.content is None and (old := read(path, _OldReceipt)):
            outputs = zip(claim.outputs, old.written.split(), strict=False)
            names += [name for name, written in outputs if state(manifest.folder / name) == written]
            times.append(path.stat().st_mtime)
    if times:
        names += _old_tables(manifest.folder, max(times))
    manifest.enter({name: checksum(manifest.folder / name) for name in names if not manifest.is_ours(name)})


def _old_tables(folder: Path, last_receipt: float) -> list[str]:
    """They had no receipts, but came after the last mask's and no later than the record, which tells its time."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record, ended = json.loads((folder / RECORD).read_bytes()), (folder / RECORD).stat().st_mtime
        if abs(ended - datetime.fromisoformat(record["finished"]).timestamp()) <= CLOCK_SECONDS:
            return [name for name in gathered_names(folder) if last_receipt <= (folder / name).stat().st_mtime <= ended]
    return []
