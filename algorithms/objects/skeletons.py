"""The length of each object along its middle, as of a crack or a fibre."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from skimage.morphology import skeletonize

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.objects.runs import forward_steps
from treebrush.algorithms.objects.splitting import edge_distances

SPUR = 2  # a side branch shorter than this many radii of its trunk comes from a ragged edge
SMOOTHINGS = 6  # a staircase of pixels is up to 8% longer than the line that it follows


def skeleton_lengths(found: Measurements) -> Array:
    """Return the sum of each object's branches, each drawn on to the object's edge."""
    numbers, spacing = np.pad(found.number_image, 1), np.array(found.spacing)
    inside, finest = _apart(numbers), spacing.min()
    pixels = np.flatnonzero(skeletonize(inside, method="lee"))
    places = np.column_stack(np.unravel_index(pixels, inside.shape)) * spacing
    radii = (edge_distances(inside, spacing / spacing[-1]).ravel()[pixels] * spacing[-1]) - finest / 2
    links = _links(pixels, inside.shape)
    kept = ~_spurs(links, places, radii + finest)
    links, places, radii = links[kept][:, kept], places[kept], radii[kept]
    degrees = links.sum(axis=1)
    for _ in range(SMOOTHINGS):
        places = np.where(degrees[:, None] == 2, places / 2 + links @ places / 4, places)
    lengths = _half_links(links, places) + np.maximum(2 - degrees, 0) * radii
    totals = np.bincount(numbers.ravel()[pixels[kept]], lengths, len(found.objects) + 1)[1:]
    # Thinning leaves nothing of a straight rod that is an even number of voxels wide. Its moments give its length.
    return np.where(totals > 0, totals, found.objects.axes[:, 0] * np.sqrt(3 / (inside.ndim + 2)))


def _apart(numbers: Array) -> Flags:
    """Flag the objects of a padded image, with a gap of one pixel wherever two touch."""
    flat, inside = numbers.ravel(), numbers.ravel() > 0
    for offset in _offsets(numbers.shape):
        inside[:-offset] &= (flat[offset:] == 0) | (flat[offset:] == flat[:-offset])
    return inside.reshape(numbers.shape)


def _offsets(shape: tuple[int, ...]) -> Array:
    return np.array(forward_steps(len(shape), corners=True)) @ np.cumprod((1, *shape[:0:-1]))[::-1]


def _links(pixels: Array, shape: tuple[int, ...]) -> sparse.csr_array:
    """Link neighbouring pixels, unless two shorter links join them already."""
    count, slants = len(pixels), np.count_nonzero(forward_steps(len(shape), corners=True), axis=1)
    near = links = sparse.csr_array((count, count))
    for slant in range(1, len(shape) + 1):
        wanted = pixels[:, None] + _offsets(shape)[slants == slant]
        others = np.minimum(np.searchsorted(pixels, wanted), count - 1)
        first, which = np.nonzero(pixels[others] == wanted)
        new = sparse.csr_array((np.ones(len(first)), (first, others[first, which])), (count, count))
        new = new + new.T
        links, near = links + new - new * (near @ near > 0), near + new
    links.eliminate_zeros()
    return links


def _half_links(links: sparse.csr_array, places: Array) -> Array:
    first, second = links.nonzero()
    return np.bincount(first, np.linalg.norm(places[first] - places[second], axis=1) / 2, len(places))


def _spurs(links: sparse.csr_array, places: Array, radii: Array) -> Flags:
    degrees = links.sum(axis=1)
    plain, spurs = degrees <= 2, np.zeros(len(places), bool)
    branches = connected_components(links[plain][:, plain], directed=False)[1]
    values = _half_links(links, places), degrees == 1, links @ (radii * ~plain)
    lengths, tips, trunks = (np.bincount(branches, each[plain]) for each in values)
    spurs[plain] = ((tips == 1) & (lengths < SPUR * trunks))[branches]
    return spurs
