"""Which image each mask of a batch's folder was made from, by which recipe, and what was measured on it."""

import itertools
import os
import shutil
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.formats.atomic import explaining_write_errors, replacing
from treebrush.formats.images.suffixes import portable, stem_of
from treebrush.formats.manifest import Draft, Manifest, checksum
from treebrush.formats.outputs import state
from treebrush.formats.packing import pack, unpack
from treebrush.formats.pictures.contact_sheet import OverlayThumbnail
from treebrush.formats.reading import reading
from treebrush.formats.tables.reports import Report
from treebrush.project.batches.file_names import is_reserved
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import folded
from treebrush.project.storing.links import Fingerprint, exists, link_to

RECEIPT_SUFFIX = ".receipt"
WAITING = "waiting"
EARLIER = "earlier"
SIDECAR_SUFFIX = ".xml"  # QGIS adds statistics to a mask's sidecar just by showing the mask

Kind = TypeVar("Kind")


@dataclass(frozen=True, eq=False)
class Claim:
    """The part of a receipt that says whose the files are. Release 0.1.0 wrote only the first three fields."""

    source: str  # a link from the results to the input
    recipe: str  # a digest of the model, the options and the input
    outputs: tuple[str, ...]  # names in the folder, the mask first
    checksums: tuple[str, ...] = ()  # of those
    content: Fingerprint | None = None  # of the input
    dataset: str = ""
    inode: int = 0  # of the input's folder, which tells that from a later folder of the same name

    @property
    def image(self) -> tuple[str, str] | None:
        """What tells the image from others, wherever it lies."""
        return (self.content.digest, self.dataset) if self.content else None


@dataclass(frozen=True, eq=False, kw_only=True)
class Receipt(Claim):
    parts: tuple[str, ...]  # links from the input's folder to the files that hold its pixels, if several do
    files: tuple[str, ...]  # likewise, to all that was read with it
    state: str  # of those
    excluded: int  # pixels of each plane
    warnings: tuple[str, ...]
    reports: tuple[Report, ...]
    thumbnail: OverlayThumbnail
    classified: int  # pixels of the whole mask
    status: str = "automatic"  # or how the user had a hand in it
    doubt: float | None = None
    accuracies: tuple[Accuracy, ...] = ()
    adapted: tuple[str, ...] = ()  # the differences from the training images that were corrected


class Receipts:
    """A new result appears at once. One that replaces another waits out of sight, so a stopped run mixes no masks."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self._home = manifest, manifest.folder.resolve()
        claims = ((path.stem, read(path, Claim)) for path in sorted(manifest.own.glob(f"*{RECEIPT_SUFFIX}")))
        self.claims = {stem: claim for stem, claim in claims if claim and _names_its_own(stem, claim)}
        self._by_path = {self._source(claim): claim for claim in self.claims.values()}
        self._contents: dict[Path, Fingerprint] = {}
        self._waiting: dict[str, Claim] = {}

    def claim_for(self, entry: ImageEntry) -> Claim:
        """Describes an input as it is now, without a recipe or outputs."""
        path = entry.path
        with reading(path):
            inode, earlier = path.parent.stat().st_ino, self._by_path.get(path)
            known = self._contents.get(path) or (earlier.content if earlier and earlier.inode == inode else None)
            content = self._contents[path] = Fingerprint.of(path, known, entry.options)
        return Claim(link_to(path, self._home), "", (), (), content, entry.options.get("dataset", ""), inode)

    def stems(self, entries: Sequence[ImageEntry]) -> list[str]:
        """Gives each input the stem that it had in an earlier run, or else one that no input has had."""
        names = {self._source(claim).name for claim in self.claims.values()}
        now = parallel_map(lambda entry: self._claim_if_any(entry) if entry.path.name in names else None, entries)
        given: dict[int, str] = {}

        def match(key: Callable[[Claim], Hashable], among: Callable[[Claim], object]) -> None:
            used = set(given.values())
            free = {key(claim): stem for stem, claim in self.claims.items() if stem not in used and among(claim)}
            for at, claim in enumerate(now):
                if claim and at not in given and key(claim) in free:
                    given[at] = free.pop(key(claim))

        # The same image in the same place; one that has moved; a file that was overwritten; a receipt of 0.1.0.
        match(lambda each: (self._source(each), each.image), bool)
        match(lambda each: (self._source(each).name, each.image), lambda each: not exists(self._source(each)))
        match(lambda each: (self._source(each), each.inode, each.dataset), bool)
        match(self._source, lambda each: each.content is None)
        taken = set(map(folded, self.claims))

        def take(at: int, stems: Iterable[str]) -> None:
            free = (stem for stem in stems if folded(stem) not in taken and not is_reserved(stem))
            if at not in given and (stem := next(free, None)):
                given[at] = stem
                taken.add(folded(stem))

        uses = Counter(entry.path for entry in entries)
        wanted = [_stem(entry, uses[entry.path] > 1) for entry in entries]
        for at, stem in enumerate(wanted):
            take(at, [stem])
        for at, stem in enumerate(wanted):
            take(at, (f"{stem}_{copy}" for copy in itertools.count(2)))
        return [given[at] for at in range(len(entries))]

    def current(self, stem: str, recipe: str, source: Path) -> Receipt | None:
        """Finds the result that an earlier run made by this recipe, if neither it nor its input has changed."""
        for waits in (False, True):
            folder, path = self._places(stem, waits)
            claim = read(path, Claim) if waits else self.claims.get(stem)
            if claim and claim.recipe == recipe and _names_its_own(stem, claim) and (receipt := read(path, Receipt)):
                outputs = zip(receipt.outputs, receipt.checksums, strict=True)
                intact = all(name.endswith(SIDECAR_SUFFIX) or checksum(folder / name) == it for name, it in outputs)
                if intact and receipt.state == state_of(source.parent, receipt.files):
                    if waits:
                        self._waiting[stem] = claim
                    return receipt
        return None

    def add(self, stem: str, receipt: Receipt, folder: Path) -> None:
        """Takes the complete result that lies in `folder`."""
        if not any(os.path.lexists(self.manifest.folder / name) for name in (*receipt.outputs, *self.outputs(stem))):
            _write(self._places(stem, False)[1], receipt)
            self.manifest.publish(_draft(folder, receipt))
            folder.rmdir()
            return
        waiting, path = self._places(stem, True)
        with explaining_write_errors(waiting):
            shutil.rmtree(waiting, ignore_errors=True)
            waiting.parent.mkdir(exist_ok=True)
            folder.rename(waiting)
        _write(path, receipt)
        self._waiting[stem] = Claim(**{name: getattr(receipt, name) for name in Claim.__annotations__})

    def outputs(self, stem: str) -> tuple[str, ...]:
        """Names what earlier runs wrote under this stem."""
        return self.claims[stem].outputs if stem in self.claims else ()

    def folder_of(self, stem: str) -> Path:
        """Tells where this run's result lies at present."""
        return self._places(stem, stem in self._waiting)[0]

    def path_of(self, stem: str) -> Path:
        """Tells where a result's receipt lies once the run has ended."""
        return self._places(stem, False)[1]

    def receipt(self, stem: str) -> Receipt:
        """Reads the receipt of this run's result."""
        path = self._places(stem, stem in self._waiting)[1]
        with reading(path), path.open("rb") as file:
            return unpack(file, Receipt)

    def publish(self, tables: Draft, record: Draft, old_tables: Sequence[str]) -> Path | None:
        """Ends a run. Masks whose images were overwritten move, with the old tables, into a folder that is returned."""
        manifest, waiting = self.manifest, self._waiting
        names = {stem: {*claim.outputs, *self.outputs(stem)} for stem, claim in waiting.items()}
        manifest.check(itertools.chain(tables.checksums, record.checksums, *names.values()))
        folders = (manifest.folder / f"{EARLIER}-{number}" for number in itertools.count(1))
        earlier = next(folder for folder in folders if not os.path.lexists(folder))
        others = [stem for stem in waiting if stem not in self.claims or self.claims[stem].image != waiting[stem].image]
        if others:
            manifest.move(itertools.chain(old_tables, *map(names.__getitem__, others)), earlier)
        manifest.publish(tables)  # first, since Windows may refuse: a spreadsheet holds its file
        manifest.publish(*(_draft(self._places(stem, True)[0], claim) for stem, claim in waiting.items()), record)
        for stem, claim in waiting.items():
            manifest.delete(set(self.outputs(stem)) - set(claim.outputs))
            with explaining_write_errors(manifest.own):
                self._places(stem, True)[1].replace(self._places(stem, False)[1])
        manifest.delete(set(old_tables) - {*tables.checksums, *record.checksums})
        shutil.rmtree(manifest.own / WAITING, ignore_errors=True)
        self._waiting = {}
        return earlier if earlier.exists() else None

    def _places(self, stem: str, waits: bool) -> tuple[Path, Path]:
        """Gives the folder of a result's files, and the path of its receipt."""
        own, name = self.manifest.own, stem + RECEIPT_SUFFIX
        return (own / WAITING / f"{stem}.files", own / WAITING / name) if waits else (self.manifest.folder, own / name)

    def _source(self, claim: Claim) -> Path:
        return Path(os.path.normpath(self._home / claim.source))

    def _claim_if_any(self, entry: ImageEntry) -> Claim | None:
        with suppress(InputError):  # it is reported in its turn
            return self.claim_for(entry)
        return None


def read(path: Path, kind: type[Kind]) -> Kind | None:
    """Gives None for a receipt that is missing or damaged, which only means doing that file again."""
    with suppress(InputError), reading(path), path.open("rb") as file:
        return unpack(file, kind)
    return None


def state_of(folder: Path, links: Iterable[str]) -> str:
    return " ".join(state(folder / link) for link in links)


def _write(path: Path, receipt: Receipt) -> None:
    with replacing(path) as draft:
        draft.write_bytes(pack(receipt))


def _draft(folder: Path, claim: Claim) -> Draft:
    return Draft(folder, dict(zip(claim.outputs, claim.checksums, strict=True)))


def _names_its_own(stem: str, claim: Claim) -> bool:
    """A folder may come from anyone, so no receipt may point outside it."""
    return bool(claim.outputs) and all(
        folded(name).startswith(folded(stem)) and Path(name).name == name for name in claim.outputs
    )


def _stem(entry: ImageEntry, is_one_of_several: bool) -> str:
    """A folder of slices keeps its whole name."""
    source = entry.named_path
    stem = source.name if source.is_dir() and source.suffix.lower() != ".zarr" else stem_of(source)
    return f"{stem}-{portable(entry.options.get('dataset', ''))}".removesuffix("-") if is_one_of_several else stem
