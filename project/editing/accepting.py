"""Accepts a result, so that it stays and teaches the model, and releases it again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.counting import Radii
from treebrush.formats.strokes import read_mask
from treebrush.project.editing.painting import LARGEST_POLYGON, Footprint
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.finishing import block_of
from treebrush.project.results.masking import Masks


def check_acceptable(shape: tuple[int, int]) -> None:
    """Refuse a whole plane that is too large to be held as labels."""
    if shape[0] * shape[1] > LARGEST_POLYGON:
        raise InputError(
            f"This image has over {LARGEST_POLYGON // 10**6} megapixels, too many to accept at once. "
            "Draw round the part to accept."
        )


@dataclass(frozen=True)
class Acceptance:
    """The result on part of a plane, with all else that its objects depend on."""

    labels: Strokes
    certainty: Strokes | None = None
    radii: Radii = ()


def acceptance(
    masks: Masks, project: Project, entry: ImageEntry, plane: int, area: Sequence[Footprint] | None
) -> Acceptance:
    """Return the result within some footprints, which do not overlap, or else on the whole plane."""
    # Slow imports, which the GUI thread must not make.
    from treebrush.algorithms.objects.separating import coarse_certainty
    from treebrush.project.results.analysis import Analyser

    image = masks.image(entry)
    if area is None:
        check_acceptable(image.shape)
        area = [Footprint(Region.whole(image.shape), np.ones(image.shape, bool))]
    region = _bounds(area)
    mask, certainty = masks.part(project, entry, plane, region)
    labels, kept = (_cut_out(each, region, area, image.shape) for each in (mask, coarse_certainty(certainty)))
    labels.counts  # noqa: B018 - counted here, off the GUI thread
    return Acceptance(labels, kept, Analyser(masks).counting_on(project, entry, block_of(image, plane)).radii)


def with_accepted(entry: ImageEntry, plane: int, new: Acceptance) -> ImageEntry:
    """Return the entry with this accepted too. What was accepted before stays as it was."""
    certainty = (new.certainty or Strokes(new.labels.shape)).overlaid(entry.accepted_certainty.get(plane))
    return replace(
        entry,
        accepted={**entry.accepted, plane: new.labels.overlaid(entry.accepted.get(plane))},
        accepted_certainty={**entry.accepted_certainty, plane: certainty},
        accepted_radii={plane: new.radii, **entry.accepted_radii},
    )


def read_results(
    masks: Masks, project: Project, results: Sequence[tuple[ImageEntry, Path]], progress: Callable[[float], object]
) -> list[dict[int, Acceptance]]:
    """Return the planes of each of the masks that a batch made with this project, unless they are too large to hold."""
    read, pixels = [], 0
    for _, path in results:
        check_cancelled()
        mask = read_mask(path).image
        pixels += mask.planes * mask.shape[0] * mask.shape[1]
        if pixels > LARGEST_POLYGON:
            raise InputError(f"Over {LARGEST_POLYGON // 10**6} megapixels cannot be accepted at once. Accept less.")
        read.append([Strokes.from_array(mask.read(plane=at)[..., 0].clip(0)) for at in range(mask.planes)])
    found: list[dict[int, Acceptance]] = []
    for (entry, _), planes in zip(results, read, strict=True):  # a batch keeps no certainty, so that is found again
        progress(len(found) / len(results))
        found.append(
            {at: replace(acceptance(masks, project, entry, at, None), labels=own) for at, own in enumerate(planes)}
        )
    return found


def released(entry: ImageEntry, plane: int, rest: Strokes | None = None) -> ImageEntry:
    """Return the entry with only `rest` accepted on this plane. The strokes and touch-ups beneath count again."""
    rest = rest or Strokes((0, 0))
    certainty = {at: own.under(rest) if at == plane else own for at, own in entry.accepted_certainty.items()}
    return replace(entry, accepted={**entry.accepted, plane: rest}, accepted_certainty=certainty)


def outside(footprints: Iterable[Footprint], accepted: Strokes | None) -> Iterator[Footprint]:
    """Yield the footprints without their accepted pixels. One that has none is yielded itself."""
    for each in footprints:
        held = each.inside & (accepted.read(each.region) > 0) if accepted else None
        yield Footprint(each.region, each.inside & ~held) if held is not None and held.any() else each


def _bounds(footprints: Iterable[Footprint]) -> Region:
    """Return the smallest rectangle round some footprints. There must be at least one."""
    tops, lefts, bottoms, rights = zip(
        *((each.region.top, each.region.left, each.region.bottom, each.region.right) for each in footprints),
        strict=True,
    )
    return Region(min(tops), min(lefts), max(bottoms), max(rights))


def _cut_out(values: Labels, region: Region, footprints: Iterable[Footprint], shape: tuple[int, int]) -> Strokes:
    """Return those of the values, which cover `region`, that lie within the footprints."""
    labels = Strokes(shape)
    for each in footprints:
        labels = labels.edited(each.region, values[each.region.relative_to(region).slices] * each.inside)
    return labels
