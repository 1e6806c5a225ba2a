"""Parts the touching objects of a class by their shape, the seams between them, and the classifier's doubt.

The class's core is what is certain and lies on no seam. It is cut at its necks, and the pieces spread back over the
class, so each object keeps its true size. The cuts stand only where they give compact pieces: the pieces of a crack,
a fibre or a network are long or branched, and those stay whole.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.objects import shapes
from treebrush.algorithms.objects.certainty import SURE
from treebrush.algorithms.objects.cleanup import clean
from treebrush.algorithms.objects.numbered import DEBRIS
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.objects.runs import Runs, find_root
from treebrush.algorithms.objects.seams import ClassContrast, blurred
from treebrush.algorithms.objects.splitting import Basins, edge_distances
from treebrush.algorithms.objects.spreading import spread

CERTAIN = 230  # of 255
PINHOLE_PIXELS, PAINTED_PERCENTILE = 30, 90
NECK = 0.9  # a neck is cut if it is narrower than this share of the thinner side
DEPTH = 0.15  # and than that side by this many radii of the painted objects, or a pixel
OUTLINED = 0.4  # the least free outline, as a share of the area over the radius; a disc has 2
# As shares of a round object of the painted size:
HOLE = 0.02  # a smaller hole in the core is noise
SMALL = 0.1  # no smaller piece is cut off, and a smaller object is debris, unless it is round and mostly core
ROUND, ROUND_LONGEST, CORED, LEAST_PIXELS = 0.97, 2, 0.5, 9
# A piece is compact if it fills this much, for each axis, of the ellipse with its second moments, and is not too long.
FILLED, LONGEST = 0.96, 5
COMPACT_CLASS, COMPACT_CLUMP, FEW_PIECES = 0.55, 0.25, 3  # the least share of the area that lies in compact pieces
BULGING, BULGE_BLUR = 0.25, 0.2  # the least share of the outline that is convex, at this many radii
BLOCK_PIXELS, LARGEST_CLUMP = 16_000_000, 150_000_000  # a large mask is worked on in blocks, to bound the memory
PROBE_PIXELS, PROBE_RADIUS, PROBE_OBJECTS = 1_000_000, 12, 20  # the sizes of a first try, in pixels and in objects
HOPELESS = 0.4

Box = tuple[slice, ...]


def painted_radius(inside: Flags, painted: Flags, certainty: Array) -> float:
    """Return about half the thickness, in pixels, of the flat objects under the strokes, or else of all."""
    core = _filled(inside & (certainty >= CERTAIN), PINHOLE_PIXELS)
    return _radius(core if core.any() else inside, painted, np.ones(2)) if inside.any() else 1.0


def coarse_certainty(certainty: Array) -> Array:
    """Return the certainty in the three levels, all above 0, that `separate` tells apart. They pack well."""
    return np.where(certainty == SURE, np.uint8(SURE), np.where(certainty >= CERTAIN, np.uint8(CERTAIN), np.uint8(1)))


def separate(
    inside: Flags,
    scale: Array,
    radius: float | None,
    image: Array | None,
    certainty: Array | None,
    min_pixels: int = 0,
    packed: bool = False,
) -> Array:
    """Return int32 numbers for the objects of the flagged class, 0 outside it, and DEBRIS for its doubtful specks.

    `scale` is a pixel's size along each axis, and `radius` that of the painted objects in the same unit.
    If they are known to be `packed`, as grains are, the cuts stand whatever their pieces look like.
    """
    clumps = _clumps(inside)
    if radius is None:
        _, own = next(_blocks(clumps), (None, inside))
        radius = _radius(own, own, scale)
    contrast = None if image is None else ClassContrast.of(image, inside, radius)
    parting = _Parting(scale, radius, contrast, min_pixels, packed)
    if not packed and _is_hopeless(parting, inside, image, certainty):
        return clumps
    numbers, compact = parting.parted(clumps, image, certainty)
    return numbers if packed or compact >= COMPACT_CLASS else clumps


@dataclass(frozen=True, eq=False)
class _Parting:
    scale: Array
    radius: float
    contrast: ClassContrast | None
    min_pixels: int = 0
    packed: bool = False

    @property
    def size(self) -> float:
        """The pixels in a round object of the painted size."""
        return (1 if len(self.scale) == 2 else 4 / 3 * self.radius) * math.pi * self.radius**2 / self.scale.prod()

    def parted(self, clumps: Array, image: Array | None, certainty: Array | None) -> tuple[Array, float]:
        """Return the objects' numbers, and the share of the class that lies in compact ones."""
        scale, radius, small = self.scale, self.radius, SMALL * self.size
        numbers, compact, count = clumps.copy(), 0.0, int(clumps.max())
        for box, own in _blocks(clumps):
            check_cancelled()
            core = own if certainty is None else own & (certainty[box] >= CERTAIN)
            if self.contrast and image is not None:
                core = core & self.contrast.unfaded(image[box], scale)
            core = _filled(core, HOLE * self.size) & own
            pieces = spread(_cut(core, scale, radius, max(small, self.min_pixels)), own)
            drawn = np.zeros_like(own) if certainty is None else certainty[box] == SURE
            runs = Runs.of(pieces, own, core, drawn)
            found, area, rounded = _judged(
                runs, runs.pick(pieces), runs.pick(clumps[box]) * runs.pick(own), scale, self.packed
            )
            sizes, solid = np.bincount(found, runs.lengths), np.bincount(found, runs.lengths * runs.pick(core))
            believed = (sizes >= small) | (np.bincount(found, runs.pick(drawn)) > 0)
            plausible = (solid > CORED * sizes) & (sizes >= LEAST_PIXELS)
            named = np.where(believed[found] | (plausible[found] & rounded), found + count, DEBRIS)
            np.copyto(numbers[box], runs.paint(named.astype(np.int32)), where=own)
            compact, count = compact + area * (_bulging(core, scale, radius) >= BULGING), count + len(sizes)
        return numbers, compact / max(1, int(np.count_nonzero(clumps)))


def _is_hopeless(parting: _Parting, inside: Flags, image: Array | None, certainty: Array | None) -> bool:
    """Tell from a thinned part of a large mask that it is a network or a mosaic, which saves nearly all the work."""
    steps = np.maximum(1, parting.radius / PROBE_RADIUS // parting.scale).astype(int)
    halves = steps * round(PROBE_PIXELS ** (1 / inside.ndim) / 2)
    ranges = zip(np.array(inside.shape) // 2, halves, steps, strict=True)
    part = tuple(slice(max(0, middle - half), middle + half, step) for middle, half, step in ranges)
    flags, coarse = np.ascontiguousarray(inside[part]), replace(parting, scale=parting.scale * steps, min_pixels=0)
    cropped = flags.size * steps.prod() < inside.size
    if 4 * flags.size > inside.size or flags.all() or flags.sum() <= cropped * PROBE_OBJECTS * coarse.size:
        return False
    clues = (None if each is None else each[part] for each in (image, certainty))
    return coarse.parted(_clumps(flags), *clues)[1] < HOPELESS


def _clumps(inside: Flags) -> Array:
    return ndimage.label(inside, np.ones((3,) * inside.ndim))[0]


def _blocks(clumps: Array) -> Iterator[tuple[Box, Flags]]:
    """Yield boxes, each with the pixels of the clumps that begin in one cell of a grid."""
    if clumps.size <= BLOCK_PIXELS:
        yield (slice(None),) * clumps.ndim, clumps > 0
        return
    boxes = np.array([[(part.start, part.stop) for part in box] for box in ndimage.find_objects(clumps)])
    cells = np.unique(boxes[..., 0] // round(BLOCK_PIXELS ** (1 / clumps.ndim)), axis=0, return_inverse=True)[1]
    cells[np.diff(boxes).prod(axis=(1, 2)) > LARGEST_CLUMP] = -1
    for cell in np.unique(cells[cells >= 0]):
        chosen = boxes[cells == cell]
        box = tuple(map(slice, np.maximum(chosen[..., 0].min(axis=0) - 1, 0), chosen[..., 1].max(axis=0) + 1))
        yield box, np.append(False, cells == cell)[clumps[box]]


def _radius(inside: Flags, painted: Flags, scale: Array) -> float:
    depths = np.minimum(edge_distances(inside, scale), max(inside.shape))
    under = depths[painted & inside]
    return float(np.percentile(under if len(under) else depths[inside], PAINTED_PERCENTILE))


def _filled(core: Flags, max_pixels: float) -> Flags:
    return clean(core.view(np.uint8) + 1, CleanUp(fill=(2,), max_hole_pixels=int(max_pixels))) == 2


def _cut(core: Flags, scale: Array, radius: float, least_pixels: float) -> Array:
    """Return the core's pieces. Crumbs get no number, and so join the piece beside them."""
    if core.all() or not core.any():
        return core.astype(np.int32)
    hills, pixel = Basins.of(core, scale), float(scale[-2:].max())
    rim = hills.image[core & ~_eroded(core)]

    def join(passes: Flags, neck: float, depth: float, least: float) -> tuple[Array, Array, Flags]:
        """Return each hill's piece, that piece's size, and whether it has an outline of its own."""
        sizes, chosen = hills.sizes.copy(), (hills.first[passes], hills.second[passes], hills.necks[passes])
        owners = _joined(*chosen, hills.radii, sizes, neck, depth, least)
        outlined = np.bincount(owners[rim], minlength=len(owners)) * hills.radii / scale.min() > OUTLINED * sizes
        return owners, sizes[owners], outlined[owners]

    # Where three objects meet without a gap, the middle is a hill too, but has next to no outline. It joins nothing.
    _, sizes, outlined = join(np.ones(len(hills.necks), bool), 1.0, pixel / 2, 0.0)
    middle = ~outlined & (sizes >= least_pixels)
    passes = ~(middle[hills.first] | middle[hills.second])
    owners, sizes, outlined = join(passes, NECK, max(pixel, DEPTH * radius), float(least_pixels))
    return (owners * (outlined & (sizes >= least_pixels))).astype(np.int32)[hills.image]


def _eroded(flags: Flags) -> Flags:
    inner = flags.copy()
    for axis in range(flags.ndim):
        own, beside = np.moveaxis(inner, axis, 0), np.moveaxis(flags, axis, 0)
        own[1:] &= beside[:-1]
        own[:-1] &= beside[1:]
    return inner


def _bulging(core: Flags, scale: Array, radius: float) -> float:
    """Return the share of the outline that is convex. Next to none of a matrix's is, however compact its pieces."""
    levels, edges = (
        blurred(core.astype(np.float32), max(1.5 * scale[-1], BULGE_BLUR * radius) / scale),
        core[..., 1:] != core[..., :-1],
    )
    return float(np.mean(levels[..., 1:][edges] + levels[..., :-1][edges] < 1)) if edges.any() else 0.0


def _ellipse_fits(runs: Runs, numbers: Array, scale: Array) -> tuple[Array, Array, Array]:
    """Return each piece's pixels, its fill along each axis of the ellipse with its moments, and that one's length."""
    pixels = shapes.totals(numbers, runs.lengths)
    spreads = (shapes.moments(runs, numbers, pixels)[1] + np.eye(len(scale)) / 12) * np.outer(scale, scale)
    axes = 2 * np.sqrt((len(scale) + 2) * np.linalg.eigvalsh(spreads))
    ellipses = axes.prod(axis=1) * math.pi / (2 * len(scale)) / scale.prod()
    return pixels, (pixels / ellipses) ** (1 / len(scale)), axes[:, -1] / axes[:, 0]


def _judged(runs: Runs, pieces: Array, clumps: Array, scale: Array, packed: bool) -> tuple[Array, float, Flags]:
    """Return each run's object, the area in compact pieces, and the runs of round ones. A ragged clump stays whole."""
    named = np.where(pieces > 0, pieces + clumps.max(), clumps)  # a clump without a core is a piece of its own
    numbers = np.unique(np.append(0, named), return_inverse=True)[1][1:]
    pixels, fills, lengths = _ellipse_fits(runs, numbers, scale)
    compact = pixels * ((fills > FILLED) & (lengths < LONGEST))
    clump_of = np.zeros(len(pixels) + 1, np.int64)
    clump_of[numbers] = clumps
    count, good, area = (np.bincount(clump_of[1:], weights) for weights in (None, compact, pixels))
    whole = (count > FEW_PIECES) & (good < COMPACT_CLUMP * area) & (not packed)
    rounded = np.append(False, (fills > ROUND) & (lengths < ROUND_LONGEST))[numbers]
    return np.where(whole[clumps], len(pixels) + clumps, numbers), float(compact.sum()), rounded


@kernel
def _joined(
    first: Array, second: Array, necks: Array, radii: Array, sizes: Array, neck: float, depth: float, least: float
) -> Array:
    """Each hill's piece, named by its highest hill, whose size becomes the piece's. Passes come widest first."""
    owners = np.arange(len(radii))
    for by_size in (False, True):
        for k in range(len(necks)):
            a, b = find_root(owners, first[k]), find_root(owners, second[k])
            if radii[a] < radii[b]:
                a, b = b, a
            wide = necks[k] >= min(neck * radii[b], radii[b] - depth)
            if a != b and (min(sizes[a], sizes[b]) < least if by_size else wide):
                owners[b] = a
                sizes[a] += sizes[b]
    for hill in range(len(owners)):
        owners[hill] = find_root(owners, hill)
    return owners
