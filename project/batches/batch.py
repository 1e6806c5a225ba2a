"""Applies a saved model to many images, and gathers their tables, a contact sheet and a record in one folder."""

import hashlib
import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from treebrush.algorithms.compute.threads import Cancelled, parallel_map, spans, thread_count
from treebrush.algorithms.errors import InputError
from treebrush.formats.atomic import PathLike, is_disk_full
from treebrush.formats.image import AmbiguousImage, Image, PixelSize
from treebrush.formats.images import is_folder
from treebrush.formats.masks import check_mask_path, check_values_path
from treebrush.formats.model_file import SavedModel
from treebrush.formats.outputs import output_folder, remove_drafts
from treebrush.formats.reading import MAX_PIECE_PIXELS
from treebrush.formats.units import converted
from treebrush.project.batches.applying import Application, Options, connected
from treebrush.project.batches.gathering import RECORD, clear_gathered, write_gathered
from treebrush.project.batches.ledger import POSTERIORS_ENDING, Ledger, Receipt, output_names
from treebrush.project.batches.survey import Survey
from treebrush.project.images.conversion import Outline
from treebrush.project.images.sources import open_source, source_state, source_warnings
from treebrush.project.project import ImageEntry
from treebrush.project.results.finishing import pixel_count
from treebrush.project.results.writing import result_writer
from treebrush.project.storing.links import exists

TIFF_INPUTS = (".tif", ".tiff", ".btf", ".tf8", ".svs")
SMALL_VALUES = 5_000_000  # images up to this size run side by side, one on each core; larger ones share the cores
FILES_PER_THREAD = 4
WAITING_BYTES = 64 << 20  # a PNG is decoded as it is opened, so a larger one waits for its turn closed


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "kept", "failed"]  # kept from an earlier run
    mask: Path | None = None
    messages: tuple[str, ...] = ()  # why it failed, or warnings
    doubt: AmbiguousImage | None = None  # if it failed for want of an answer


@dataclass(frozen=True)
class Progress:
    done: float  # how many of the files, a large one counting in part
    outcome: Outcome | None = None  # of the file that has just ended, if one has


@dataclass(frozen=True)
class _Job:
    entry: ImageEntry
    label: str
    stem: str
    recipe: str


class Batch:
    """Refuses at once what would spoil the whole run. `steps` does the work, and may be dropped at any point."""

    def __init__(
        self,
        saved: SavedModel,
        entries: Sequence[ImageEntry],
        folder: PathLike,
        options: Options | None = None,
        model_name: str = "",
    ) -> None:
        self._saved, self._folder, self._options, self._name = saved, Path(folder), options or Options(), model_name
        by_path = {Path(os.path.abspath(entry.path)): entry for entry in entries}  # noqa: PTH100 (links keep their names)
        _check_paths(self._folder, list(by_path))
        self._ledger, self._version = Ledger(self._folder), version("treebrush")
        uses = Counter(path.name for path in by_path)
        # Unnamed pages are grey as slices and never as channels, so only one reading can fit the model.
        pages = "slices" if saved.traits.grey else "channels"
        self._jobs = []
        for (path, entry), stem in zip(by_path.items(), self._ledger.stems(list(by_path)), strict=True):
            label = path.name if uses[path.name] == 1 else str(entry.path)
            link = replace(entry, path=path, options={"pages": pages, **entry.options})
            made_by = saved.digest, self._version, self._options, sorted(link.options.items()), link.pixel_size
            recipe = hashlib.sha256(ascii((made_by, label, str(path), source_state(path))).encode()).hexdigest()
            self._jobs.append(_Job(link, label, stem, recipe))

    def __len__(self) -> int:
        return len(self._jobs)

    @property
    def strays(self) -> list[str]:
        """Masks that earlier runs left in the folder for other inputs. They are in none of this run's tables."""
        own = {job.stem for job in self._jobs}
        return [name for stem, claim in self._ledger.claims.items() if stem not in own for name in claim.outputs[:1]]

    def steps(self, scheduler: str | None = None) -> Iterator[Progress]:
        """Tables, contact sheet and record are written after the last outcome, unless every file failed."""
        outcomes: dict[str, Outcome] = {}
        with connected(scheduler) as cluster, output_folder(self._folder):
            gathered = self._discard_stale()
            for start, stop in spans(len(self), FILES_PER_THREAD * thread_count() if thread_count() > 1 else 1):
                jobs = self._jobs[start:stop]
                runs = [self._guarded(job, cluster) for job in jobs]
                for job, first, rest in zip(jobs, parallel_map(next, runs), runs, strict=True):
                    event = first
                    while not isinstance(event, Outcome):
                        yield Progress(len(outcomes) + event)
                        event = next(rest)
                    if gathered and event.mask:
                        clear_gathered(self._folder)
                        gathered = False
                    outcomes[job.stem] = event
                    yield Progress(len(outcomes), event)
            if stems := [stem for stem, outcome in outcomes.items() if outcome.mask]:
                write_gathered(self._ledger, stems, self._saved.legend, self._record(outcomes))

    def _discard_stale(self) -> bool:
        """So that a cancelled run leaves nothing that another model made. True if an earlier run's tables may remain.

        Those stay until this run has a mask, so that a mistyped input costs nothing.
        """
        ledger = self._ledger
        stems = [job.stem for job in self._jobs if not ledger.is_done(job.stem, job.recipe)]
        stale = [stem for stem in stems if stem in ledger.claims]
        if stale:
            clear_gathered(self._folder)  # first, since Windows may refuse: a spreadsheet holds its file
        for stem in stale:
            ledger.discard(stem)
        remove_drafts(self._folder, (name for stem in stems for name in output_names(stem)))
        return not stale and (bool(ledger.claims) or (self._folder / RECORD).exists())

    def _guarded(self, job: _Job, cluster: Any) -> Iterator[float | Outcome]:
        """The shares that are done, then the outcome. A small image gives only its outcome."""
        try:
            # Returned and not yielded, or the image and its mask would be held for as long as this generator is.
            outcome = yield from self._process(job, cluster)
        except Cancelled:
            raise
        except Exception as error:  # whatever is wrong with one file, the others go on
            if cluster and cluster.status != "running":
                raise InputError("The Dask scheduler no longer answers. Start it, and run the batch again.") from error
            if is_disk_full(error.__cause__ or error):
                raise
            cause = "there is not enough memory" if isinstance(error, MemoryError) else error
            message = str(error) if isinstance(error, InputError) else f"{job.label} failed: {cause}"
            # A copy, without the traceback that holds the file open.
            doubt = copy(error) if isinstance(error, AmbiguousImage) else None
            outcome = Outcome(job.entry.path, "failed", None, (message,), doubt)
        yield outcome

    def _process(self, job: _Job, cluster: Any) -> Generator[float, None, Outcome]:
        entry, ledger, options = job.entry, self._ledger, self._options
        if job.stem in ledger.claims and (kept := ledger.read(job.stem, Receipt)):
            return Outcome(entry.path, "kept", self._folder / kept.outputs[0], kept.warnings)
        image = open_source(entry)
        pixels, channels = pixel_count(image), len(image.channel_names)
        large = pixels * max(1, channels // 3) > SMALL_VALUES
        if large:
            held = image if pixels * channels * image.dtype.itemsize <= WAITING_BYTES else None
            del image
            yield 0.0
            image = held or open_source(entry)
        outline = Outline.of(image, _with_depth(entry.pixel_size, image.pixel_size))
        application = Application(self._saved, entry, outline, options, image)
        image = replace(image, pixel_size=application.conversion.pixel_size)
        paths, survey = self._targets(job, image), Survey(application, image, job.label)
        with result_writer(image, self._saved.legend, *paths) as put:
            for piece in survey.watch(application.pieces(cluster)):
                put(piece)
                if large:
                    yield survey.share_done
            found = (*survey.warnings(), *source_warnings(entry)), survey.reports(), survey.thumbnail()
            ledger.reserve(job.stem)
        names = tuple(path.name for path in paths)
        ledger.write(job.stem, Receipt(str(entry.path), job.recipe, names, ledger.state_of(names), *found))
        return Outcome(entry.path, "done", paths[0], found[0])

    def _targets(self, job: _Job, image: Image) -> list[Path]:
        suffix = job.entry.path.suffix.lower()
        beyond_png = image.stack_axes or image.shape[0] * image.shape[1] > MAX_PIECE_PIXELS
        usual = "zarr" if suffix == ".zarr" else "tif" if suffix in TIFF_INPUTS or beyond_png else "png"
        kind = self._options.format or usual
        paths = [self._folder / f"{job.stem}.{kind}"]
        check_mask_path(paths[0], like=image)
        if self._options.posteriors:
            paths.append(self._folder / f"{job.stem}{POSTERIORS_ENDING}.{'zarr' if kind == 'zarr' else 'tif'}")
            check_values_path(paths[1], like=image)
        for path in paths:
            self._ledger.check_free(job.stem, path)
        return paths

    def _record(self, outcomes: dict[str, Outcome]) -> dict[str, object]:
        saved = self._saved
        return {
            "treebrush": self._version,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "model": {
                "name": self._name,
                "sha256": saved.digest,
                "classes": saved.legend.names,
                **asdict(saved.traits),
            },
            "settings": saved.settings.to_dict(),
            "clean_up": saved.clean_up.to_dict(),
            "brightness_matching": "asked" if self._options.match_brightness else saved.matching,
            "options": asdict(self._options),
            "files": [
                {
                    "source": each.source,
                    "status": each.status,
                    "mask": each.mask and each.mask.name,
                    "messages": each.messages,
                }
                for each in outcomes.values()
            ],
            "left_by_other_runs": self.strays,
        }


def _check_paths(folder: Path, sources: Sequence[Path]) -> None:
    if not sources:
        raise InputError("There are no images to segment. Name image files, or a folder that holds some.")
    if not any(map(exists, sources)):  # as on an unplugged drive; going on would delete their masks
        raise InputError(f"{sources[0]} does not exist. Check the name and the folder.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the results.")
    for source in sources:
        with suppress(OSError, RuntimeError):  # a broken input is reported in its turn
            # A folder of slices is read without its sub-folders, but a Zarr is all that lies in it.
            if folder.resolve().is_relative_to(source.resolve()) and not is_folder(source):
                raise InputError(f"{folder} lies inside the input {source}. Choose another folder.")
            # By identity, since macOS finds a folder in any case and does not resolve it to its own.
            if any(map(folder.samefile, (source.parent, source.resolve().parent, source))):
                raise InputError(f"{folder} holds the input {source.name}, which a mask might replace. Choose another.")


def _with_depth(typed: PixelSize | None, stated: PixelSize | None) -> PixelSize | None:
    """A size that was typed for a whole batch leaves each volume the slice spacing that its file states."""
    if typed and stated and typed.z is None:
        return replace(typed, z=converted(stated.z, stated.unit, typed.unit))
    return typed
