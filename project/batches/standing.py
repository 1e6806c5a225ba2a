"""How a finished batch stands to the work as it is now: each image's status, and what a rerun would do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from treebrush.formats.tables.reports import LEFT_OUT
from treebrush.project.batches.review import ACCEPTED, FAILED, ImageResult, Review
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import counted_images
from treebrush.project.project import Project
from treebrush.project.study import NO_STUDY

CHANGED = "changed"  # since the batch
Place = tuple[Path, str | None]  # a file, and which of its images


@dataclass(frozen=True, eq=False)
class Standing:
    statuses: Mapping[ImageResult, str]
    rerun: str  # what it would do; empty if the folder is up to date

    @classmethod
    def of(cls, review: Review, then: Project, now: Project, own_model: bool, own_images: bool) -> "Standing":
        """`then` is the project as the batch took it, with or without its model and its list of images."""
        before, after, left_out = by_place(then), by_place(now), frozenset(now.study.left_out)
        statuses, changed, accepted = {}, 0, 0
        for image in review.images:
            entry, status = after.get(place_of(image)), image.status(left_out)
            differs = own_model and has_changed(before.get(place_of(image)), entry)
            whole = own_model and _is_accepted(image, entry)
            changed, accepted = changed + differs, accepted + whole
            statuses[image] = status if status in (FAILED, LEFT_OUT) or not differs else ACCEPTED if whole else CHANGED
        added = len(after.keys() - before.keys()) * own_images
        if own_model and _of_the_model(then) != _of_the_model(now):
            rerun = f"The model has changed. Rerun segments {counted_images(len(statuses) + added - accepted)} again"
            rerun += f", and keeps the accepted mask of {counted_images(accepted)}." if accepted else "."
        elif changed + added:
            rerun = f"Rerun segments {counted_images(changed + added)}, and keeps the other masks."
        else:
            stale = then.study != now.study or (own_images and before.keys() != after.keys())
            rerun = "Rerun brings the tables and the report up to date, and keeps all the masks." * stale
        return cls(statuses, rerun)


def place_of(image: ImageResult) -> Place:
    return image.source, image.options.get("dataset")


def by_place(project: Project) -> dict[Place, ImageEntry]:
    return {(each.path, each.options.get("dataset")): each for each in project.images}


def has_changed(then: ImageEntry | None, now: ImageEntry | None) -> bool:
    """Tell whether the work on an image differs. Merely being added to the project, or looked at, is none."""
    if then and now:
        return then is not now and replace(then, id="", looks=()) != replace(now, id="", looks=())
    return any(each.marked for each in (then, now) if each)


def _is_accepted(image: ImageResult, entry: ImageEntry | None) -> bool:
    pixels = sum(sum(plane.counts.values()) for plane in entry.accepted.values()) if entry else 0
    return pixels > 0 and pixels >= image.classified


def _of_the_model(project: Project) -> object:
    """Return all that a model is made from."""
    teaching = [
        (e.reading, e.labels, e.examples) for e in project.images if e.labels or e.examples or e.shares_excluded
    ]
    choices = replace(project, classes=(), images=(), study=NO_STUDY, set_by_hand=frozenset(), auto_tune=False)
    return teaching, choices, [(project.names[number], project.colours[number]) for number in project.painted]
