"""Takes one image of a batch from its file to its mask and its receipt, unless those are up to date."""

import hashlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from treebrush.algorithms.compute.threads import Cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import is_disk_full
from treebrush.formats.image import AmbiguousImage, Image, PixelSize
from treebrush.formats.images import suffix_of
from treebrush.formats.images.suffixes import HDF5_SUFFIXES, MRC_SUFFIXES
from treebrush.formats.legend import Legend
from treebrush.formats.manifest import Draft
from treebrush.formats.masks import check_mask_path, check_values_path, voxel_format, write_numbers
from treebrush.formats.model_file import Exclusion, SavedModel
from treebrush.formats.packing import pack
from treebrush.formats.reading import MAX_PIECE_PIXELS
from treebrush.formats.tables.report_names import NUMBERS_ENDING
from treebrush.formats.units import converted
from treebrush.project.batches.applying import Application, Options
from treebrush.project.batches.collecting import ResultCollector, has_corrections
from treebrush.project.batches.file_names import POSTERIORS_ENDING
from treebrush.project.batches.jobs import BatchJob, file_of
from treebrush.project.batches.own_images import ProjectCollector, ProjectWork
from treebrush.project.batches.receipts import Claim, Receipt, Receipts, state_of
from treebrush.project.images.conversion import Outline
from treebrush.project.images.old_models import fitting
from treebrush.project.images.sources import open_source, source_state, source_warnings
from treebrush.project.results.finishing import pixel_count
from treebrush.project.results.writing import result_writer
from treebrush.project.storing.links import link_to

PNG_INPUTS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".npy", *HDF5_SUFFIXES, *MRC_SUFFIXES)
SMALL_VALUES = 5_000_000  # images up to this size run side by side, one on each core; larger ones share the cores
WAITING_BYTES = 64 << 20  # a PNG is decoded as it is opened, so a larger one waits for its turn closed


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "kept", "failed"]  # kept from an earlier run
    mask: Path | None = None  # one that replaces an earlier run's lies in a hidden folder until this run has ended
    messages: tuple[str, ...] = ()  # why it failed, or warnings
    doubt: AmbiguousImage | None = None  # if it failed for want of an answer
    name: str = ""  # of the image, which says more than `source` for a scene or a set of files


class JobProcessor:
    def __init__(
        self,
        saved: SavedModel,
        jobs: Sequence[BatchJob],
        folder: Path,
        options: Options,
        legend: Legend,
        work: ProjectWork | None,
    ) -> None:
        self._saved, self._folder, self._options, self._legend, self._work = saved, folder, options, legend, work
        self._version = version("treebrush")
        self._first_reader = {file_of(job, job.entry.path): job.number for job in reversed(jobs)}
        self._read: dict[tuple[str, str], int] = {}  # multi-file images' files, and the job that has each

    def steps(self, job: BatchJob, receipts: Receipts, cluster: Any) -> Iterator[float | Outcome | None]:
        """The shares that are done, then the outcome. A small image gives only its outcome."""
        try:
            # Returned and not yielded, or the image and its mask would be held for as long as this generator is.
            outcome = yield from self._process(job, receipts, cluster)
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
        yield outcome and replace(outcome, name=job.entry.name)

    def _process(self, job: BatchJob, receipts: Receipts, cluster: Any) -> Generator[float, None, Outcome | None]:
        entry, options, path = job.entry, self._options, job.entry.path
        if self._read.get(file_of(job, path), job.number) != job.number:
            return None
        claim = receipts.claim_for(entry)
        work, own = self._work, self._work.entry_for(entry) if self._work else None
        recipe = self._recipe(job, claim, work.digest(own) if work and own else "")
        if kept := receipts.current(job.stem, recipe, path):
            outcome = Outcome(path, "kept", receipts.folder_of(job.stem) / kept.outputs[0], kept.warnings)
            return outcome if self._takes(job, (path.parent / link for link in kept.parts)) else None
        entry, image = fitting(entry, open_source(entry), self._saved.traits)
        if not self._takes(job, image.parts):
            return None
        if misfit := entry.misfit(image):
            raise InputError(f"{misfit} Put the original image back.")
        links = tuple(link_to(file, path.parent) for file in image.files if file != path)
        state, names = state_of(path.parent, links), self._names(job, image, receipts)
        pixels, channels = pixel_count(image), len(image.channel_names)
        # The project's workbench serves one thread, so its images wait for their turn as large ones do.
        large = own or pixels * max(1, channels // 3) > SMALL_VALUES
        if large:
            held = image if pixels * channels * image.dtype.itemsize <= WAITING_BYTES else None
            del image
            yield 0.0
            image = held or open_source(entry)
        outline = Outline.of(image, _with_depth(entry.pixel_size, image.pixel_size))
        application = Application(self._saved, entry, outline, options, image)
        image = replace(entry.calibrated(image), pixel_size=application.conversion.pixel_size)
        folder, given = receipts.manifest.new_folder(), (application, image, job.label, self._legend)
        collector = ProjectCollector(*given, work, own) if work and own else ResultCollector(*given)
        paths = (folder / name for name in names[: 1 + options.posteriors])
        with result_writer(image, self._legend, *paths, learnt=self._saved.legend.names) as put:
            for piece in collector.watch(application.pieces(cluster)):
                put(piece)
                if large:
                    yield collector.share_done
        if options.objects and collector.measured:
            write_numbers(folder / names[-1], collector.measured.number_image(), image)
        written = dict.fromkeys(names[:1], "") | dict(Draft.of(folder).checksums)
        receipt = Receipt(
            **vars(replace(claim, recipe=recipe, outputs=tuple(written), checksums=tuple(written.values()))),
            parts=tuple(link_to(part, path.parent) for part in image.parts),
            files=links,
            state=state,
            excluded=sum(application.excluded.counts.values()) if application.excluded else 0,
            warnings=(*collector.warnings(), *source_warnings(entry)),
            reports=collector.reports(),
            thumbnail=collector.thumbnail(),
            classified=collector.classified,
            status=collector.status,
            doubt=collector.doubt,
            accuracies=collector.accuracies(),
            adapted=tuple(sorted(collector.adapted)),
        )
        receipts.add(job.stem, receipt, folder)
        return Outcome(path, "done", receipts.folder_of(job.stem) / names[0], receipt.warnings)

    def _takes(self, job: BatchJob, parts: Iterable[Path]) -> bool:
        """Any file of a multi-file image opens all of it, so only the first of them among the inputs stands for it."""
        keys = [] if job.entry.path.is_dir() else [file_of(job, part) for part in parts]
        first = min((job.number, *(self._first_reader.get(key, job.number) for key in keys)))
        self._read |= dict.fromkeys(keys, first)
        return first == job.number

    def _recipe(self, job: BatchJob, claim: Claim, own_work: str) -> str:
        entry = job.entry
        marks = entry.excluded and pack(Exclusion.of(entry.excluded)), has_corrections(entry)
        scale = entry.pixel_size, entry.frame_interval
        read = job.label, claim.image, source_state(entry.path), sorted(entry.options.items()), scale, marks
        method = self._saved.digest, self._legend, self._version, self._options
        return hashlib.sha256(ascii((method, read, own_work)).encode()).hexdigest()

    def _names(self, job: BatchJob, image: Image, receipts: Receipts) -> list[str]:
        """Names the results, mask first, and refuses before the work if they or their forerunners may not go."""
        suffix = suffix_of(job.entry.path)
        beyond_png = image.stack_axes or image.shape[0] * image.shape[1] > MAX_PIECE_PIXELS
        as_tiff = suffix not in PNG_INPUTS or beyond_png
        kind = (
            self._options.format
            or voxel_format(image)
            or ("zarr" if suffix == ".zarr" else "tif" if as_tiff else "png")
        )
        names = [f"{job.stem}.{kind}"]
        if self._options.posteriors:
            names.append(f"{job.stem}{POSTERIORS_ENDING}.{'tif' if kind == 'png' else kind}")
        if self._options.objects:
            names.append(job.stem + NUMBERS_ENDING)
        receipts.manifest.check(dict.fromkeys((*names, *receipts.outputs(job.stem))))
        for name, check in zip(names, (check_mask_path, check_values_path), strict=False):
            check(self._folder / name, like=image)
        return names


def _with_depth(typed: PixelSize | None, stated: PixelSize | None) -> PixelSize | None:
    """A size that was typed for a whole batch leaves each volume the slice spacing that its file states."""
    if typed and stated and typed.z is None:
        return replace(typed, z=converted(stated.z, stated.unit, typed.unit))
    return typed
