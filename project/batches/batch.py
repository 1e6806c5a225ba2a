"""Applies a saved model to many images, and gathers their tables, a contact sheet and a record in one folder."""

import hashlib
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from treebrush.algorithms.compute.threads import Cancelled, parallel_map, spans, thread_count
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike, is_disk_full
from treebrush.formats.image import AmbiguousImage, Image, PixelSize
from treebrush.formats.images import suffix_of
from treebrush.formats.images.suffixes import HDF5_SUFFIXES, MRC_SUFFIXES
from treebrush.formats.manifest import Draft, locked_manifest
from treebrush.formats.masks import check_mask_path, check_values_path, voxel_format, write_numbers
from treebrush.formats.model_file import Exclusion, SavedModel
from treebrush.formats.packing import pack
from treebrush.formats.reading import MAX_PIECE_PIXELS
from treebrush.formats.tables.report_names import NUMBERS_ENDING
from treebrush.formats.units import converted
from treebrush.project.batches.applying import Application, Options, connected
from treebrush.project.batches.collecting import ResultCollector, has_corrections
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.file_names import POSTERIORS_ENDING, RECORD
from treebrush.project.batches.gathering import gathered_names, names_needed, write_gathered
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.jobs import BatchJob, check_paths, file_of, jobs_for
from treebrush.project.batches.methods import Method
from treebrush.project.batches.own_images import ProjectCollector, ProjectWork
from treebrush.project.batches.receipts import Claim, Receipt, Receipts, state_of
from treebrush.project.batches.record import FileRecord, without_folders, write_record
from treebrush.project.batches.remarks import remarks_on
from treebrush.project.batches.reporting import StudyWriter
from treebrush.project.batches.review import FAILED, ImageResult, Review
from treebrush.project.batches.upgrading import adopt_old_results
from treebrush.project.images.conversion import Outline
from treebrush.project.images.names import distinct_names
from treebrush.project.images.old_models import fitting
from treebrush.project.images.sources import open_source, source_state, source_warnings
from treebrush.project.project import ImageEntry
from treebrush.project.results.finishing import pixel_count
from treebrush.project.results.writing import result_writer
from treebrush.project.storing.links import exists, link_to
from treebrush.project.study import NO_STUDY, StudyDesign

PNG_INPUTS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".npy", *HDF5_SUFFIXES, *MRC_SUFFIXES)
SMALL_VALUES = 5_000_000  # images up to this size run side by side, one on each core; larger ones share the cores
FILES_PER_THREAD = 4
WAITING_BYTES = 64 << 20  # a PNG is decoded as it is opened, so a larger one waits for its turn closed


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "kept", "failed"]  # kept from an earlier run
    mask: Path | None = None  # one that replaces an earlier run's lies in a hidden folder until this run has ended
    messages: tuple[str, ...] = ()  # why it failed, or warnings
    doubt: AmbiguousImage | None = None  # if it failed for want of an answer
    name: str = ""  # of the image, which says more than `source` for a scene or a set of files


@dataclass(frozen=True)
class Progress:
    done: float  # how many of the files, a large one counting in part
    outcome: Outcome | None = None  # of the file that has just ended, if one has


class Batch:
    """Refuses at once what would spoil the whole run. `steps` does the work, and may be dropped at any point."""

    def __init__(
        self,
        saved: SavedModel,
        entries: Sequence[ImageEntry],
        folder: PathLike,
        options: Options | None = None,
        model_name: str = "",
        left_out: Sequence[Path] = (),
        *,
        work: ProjectWork | None = None,
        study: StudyDesign | None = None,
    ) -> None:
        """`left_out` is what else the inputs' folders hold, for the record.

        `work` is the project that the model was trained from. Its images then get what the window shows, and its
        study holds unless another is given.
        """
        self._work, self._study = work, study or (work.project.study if work else NO_STUDY)
        self._legend = work.legend(saved.legend) if work else saved.legend
        self._saved, self._folder, self._options, self._name = saved, Path(folder), options or Options(), model_name
        self._jobs, self._left_out = jobs_for(entries, saved), left_out
        check_paths(self._folder, [job.entry.path for job in self._jobs])
        self._version = version("treebrush")
        self._first_reader = {file_of(job, job.entry.path): job.number for job in reversed(self._jobs)}
        self._read: dict[tuple[str, str], int] = {}  # multi-file images' files, and the job that has each
        self.outcomes: list[Outcome] = []  # once the run has ended; the other files of a multi-file image have none
        self.remarks: list[str] = []  # on the run as a whole, likewise
        self.review: Review | None = None  # likewise, unless every file failed
        self.pooled: Groups | None = None  # likewise: the means over all the images
        self._layout = Layout.of([job.entry for job in self._jobs], self._study)

    def __len__(self) -> int:
        return len(self._jobs)

    def check_study(self, given: StudyDesign) -> None:
        """Refuse, before the work, names and fields that the user has just typed and that fit none of the inputs."""
        if given.by or given.specimen:
            self._layout.check()
        names = {name for job in self._jobs for name in (job.label, job.entry.path.name)}
        if unknown := [name for name in given.left_out if name not in names]:
            raise InputError(f"{unknown[0]} is none of the inputs. Name the images to leave out as the tables do.")

    def steps(self, scheduler: str | None = None) -> Generator[Progress, None, None]:
        """Tables, contact sheet and record are written after the last outcome, unless every file failed."""
        with connected(scheduler) as cluster, locked_manifest(self._folder) as manifest:
            receipts = Receipts(manifest)
            adopt_old_results(receipts)
            manifest.check(names_needed(len(self), self._saved.measures))
            stems = receipts.stems([job.entry for job in self._jobs])
            ended: list[tuple[BatchJob, Outcome]] = []
            for start, stop in spans(len(self), FILES_PER_THREAD * thread_count() if thread_count() > 1 else 1):
                jobs = [replace(job, stem=stems[job.number]) for job in self._jobs[start:stop]]
                runs = [self._guarded(job, receipts, cluster) for job in jobs]
                for job, first, rest in zip(jobs, parallel_map(next, runs), runs, strict=True):
                    event = first
                    while isinstance(event, float):
                        yield Progress(job.number + event)
                        event = next(rest)
                    ended += [(job, event)] if event else []
                    yield Progress(job.number + 1, event)
            if any(outcome.mask for _, outcome in ended):
                self._finish(ended, receipts)
            self.outcomes = [replace(each, mask=each.mask and self._folder / each.mask.name) for _, each in ended]

    def _guarded(self, job: BatchJob, receipts: Receipts, cluster: Any) -> Iterator[float | Outcome | None]:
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

    def _finish(self, ended: Sequence[tuple[BatchJob, Outcome]], receipts: Receipts) -> None:
        manifest, files = receipts.manifest, {}
        used = set(map(str, (real := self._folder.resolve(), *real.parents)))  # and so not left out
        layout = replace(self._layout, images=[self._layout.images[job.number] for job, _ in ended])
        method = Method(self._saved, self._options, self._work.project if self._work else None)
        writer = StudyWriter(method, self._legend, self._study.left_out, layout)

        def gathered() -> Iterator[Receipt]:
            for job, outcome in ended:
                places = job.entry.path, self._folder / RECORD, Path.home() / RECORD
                messages = tuple(without_folders(message, places) for message in outcome.messages)
                file = files[job.label] = FileRecord(job.label, outcome.status, None, messages)
                result = ImageResult(job.label, job.entry.path, job.entry.options, FAILED, messages)
                if not outcome.mask:
                    writer.add_failed(result)
                else:
                    receipt = receipts.receipt(job.stem)
                    used.update(os.path.realpath(job.entry.path.parent / link) for link in receipt.files)
                    others = tuple(Path(link).name for link in receipt.files)
                    files[job.label] = replace(
                        file, mask=outcome.mask.name, excluded_pixels=receipt.excluded, other_files=others
                    )
                    yield writer.add(
                        replace(result, mask=self._folder / outcome.mask.name), receipt, receipts.path_of(job.stem)
                    )

        groups = write_gathered(tables := manifest.new_folder(), gathered(), self._legend)
        pooled = writer.write(tables, groups.values())
        for name, reports in groups.items():
            files |= {
                each.file: replace(files[each.file], unit=reports[0].unit, tables=name or ".") for each in reports
            }
        own = {job.stem for job, outcome in ended if outcome.mask}
        masks = (claim.outputs[0] for stem, claim in receipts.claims.items() if stem not in own)
        strays = [name for name in masks if exists(self._folder / name)]
        left_out = distinct_names([path for path in self._left_out if os.path.realpath(path) not in used])
        rest = {"left_out": left_out, "left_by_other_runs": strays}
        record = manifest.new_folder()
        write_record(record / RECORD, self._saved, self._name, self._options, list(files.values()), rest)
        earlier = receipts.publish(Draft.of(tables), Draft.of(record), gathered_names(self._folder))
        self.remarks = [*remarks_on(self._saved, groups, left_out, strays, earlier), *writer.remarks]
        self.review, self.pooled = pooled.review, pooled


def _with_depth(typed: PixelSize | None, stated: PixelSize | None) -> PixelSize | None:
    """A size that was typed for a whole batch leaves each volume the slice spacing that its file states."""
    if typed and stated and typed.z is None:
        return replace(typed, z=converted(stated.z, stated.unit, typed.unit))
    return typed
