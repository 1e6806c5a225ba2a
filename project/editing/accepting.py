"""Accepts a result, so that it stays and teaches the model, and releases it again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.strokes import read_mask
from treebrush.project.editing.painting import LARGEST_POLYGON, Footprint
from treebrush.project.project import ImageEntry


def check_acceptable(shape: tuple[int, int]) -> None:
    """Refuse a whole plane that is too large to be held as labels."""
    if shape[0] * shape[1] > LARGEST_POLYGON:
        raise InputError(
            f"This image has over {LARGEST_POLYGON // 10**6} megapixels, too many to accept at once. "
            "Draw round the part to accept."
        )


def bounds(footprints: Iterable[Footprint]) -> Region:
    """Return the smallest rectangle round some footprints. There must be at least one."""
    tops, lefts, bottoms, rights = zip(
        *((each.region.top, each.region.left, each.region.bottom, each.region.right) for each in footprints),
        strict=True,
    )
    return Region(min(tops), min(lefts), max(bottoms), max(rights))


def cut_out(mask: Labels, region: Region, footprints: Iterable[Footprint], shape: tuple[int, int]) -> Strokes:
    """Return the classes within the footprints, which do not overlap, of a mask that covers `region`."""
    labels = Strokes(shape)
    for each in footprints:
        labels = labels.edited(each.region, mask[each.region.relative_to(region).slices] * each.inside)
    return labels


def with_accepted(entry: ImageEntry, plane: int, labels: Strokes) -> ImageEntry:
    """Return the entry with these labels accepted too. What was accepted before stays as it was."""
    return replace(entry, accepted={**entry.accepted, plane: labels.overlaid(entry.accepted.get(plane))})


def read_results(paths: Sequence[Path]) -> list[dict[int, Strokes]]:
    """Return the planes of each of a batch's masks, unless together they are too large to be held as labels."""
    results, pixels = [], 0
    for path in paths:
        check_cancelled()
        mask = read_mask(path).image
        pixels += mask.planes * mask.shape[0] * mask.shape[1]
        if pixels > LARGEST_POLYGON:
            raise InputError(f"Over {LARGEST_POLYGON // 10**6} megapixels cannot be accepted at once. Accept less.")
        results.append({at: Strokes.from_array(mask.read(plane=at)[..., 0].clip(0)) for at in range(mask.planes)})
    return results


def released(entry: ImageEntry, plane: int, rest: Strokes | None = None) -> ImageEntry:
    """Return the entry with only `rest` accepted on this plane. The strokes and touch-ups beneath count again."""
    others = {at: each for at, each in entry.accepted.items() if at != plane}
    return replace(entry, accepted={**others, plane: rest} if rest else others)


def outside(footprints: Iterable[Footprint], accepted: Strokes | None) -> Iterator[Footprint]:
    """Yield the footprints without their accepted pixels. One that has none is yielded itself."""
    for each in footprints:
        held = each.inside & (accepted.read(each.region) > 0) if accepted else None
        yield Footprint(each.region, each.inside & ~held) if held is not None and held.any() else each
