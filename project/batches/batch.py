"""Applies a saved model to many images, and gathers their tables, a contact sheet and a record in one folder."""

import os
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from treebrush.algorithms.compute.threads import parallel_map, spans, thread_count
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike
from treebrush.formats.manifest import Draft, locked_manifest
from treebrush.formats.model_file import SavedModel
from treebrush.project.batches.applying import Options, connected
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.file_names import RECORD
from treebrush.project.batches.gathering import gathered_names, names_needed, write_gathered
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.jobs import BatchJob, check_paths, jobs_for
from treebrush.project.batches.methods import Method
from treebrush.project.batches.own_images import ProjectWork
from treebrush.project.batches.processing import JobProcessor, Outcome
from treebrush.project.batches.receipts import Receipt, Receipts
from treebrush.project.batches.record import FileRecord, without_folders, write_record
from treebrush.project.batches.remarks import remarks_on
from treebrush.project.batches.reporting import StudyWriter
from treebrush.project.batches.review import FAILED, ImageResult, Review
from treebrush.project.batches.upgrading import adopt_old_results
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import distinct_names
from treebrush.project.storing.links import exists
from treebrush.project.study import NO_STUDY, StudyDesign

FILES_PER_THREAD = 4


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
        self._processor = JobProcessor(saved, self._jobs, self._folder, self._options, self._legend, work)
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
                runs = [self._processor.steps(job, receipts, cluster) for job in jobs]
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
