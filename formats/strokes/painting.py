"""Finds the classes in a colour painting, where soft brush edges hold many colours that are none.

Colour alone cannot tell orange paint from the place where red crosses yellow. So a paint is looked for on the
crests of strokes: pixels that no neighbour outshines, and around which the hue does not change.
"""

import colorsys
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.strokes.adjacency import MANY_SHADES, ValueAdjacency, neighbours
from treebrush.resources.colours import to_hex, to_rgb

FAINTEST_OPACITY = 40  # below it, programs round colours beyond recognition
DARKEST_PAINT = 48  # that anyone would brush on black; darker colours are numbers, such as (2, 0, 0)
ROUNDING = 7  # the distance by which one paint's colour may vary from pixel to pixel
TOLERANCE = 14  # and over the whole painting
SOFT_TOLERANCE = 32  # and where another stroke's soft edge lies over it
DARKER_PAINT = 0.7  # a thick stroke this much darker than another is a paint of its own, as maroon is beside red
SMALLEST_THIN_CLASS = 4  # pixels
GAMMAS = (1.0, 2.2)  # programs mix either the stored values or the light
MOST_CLASSES, MOST_THIN_CLASSES, MOST_SHADES = 4096, 32, 100_000
WHITE = 0xFFFFFF


@dataclass(frozen=True)
class _Shades:
    """A painting's distinct colours, (n, 3)."""

    rgb: Array
    on_black: bool

    def of(self, paint: int, weakest: float, tolerance: float = TOLERANCE) -> Flags:
        """Which shades are this paint, or on black at least `weakest` of it."""
        return _distance(self.rgb, self.rgb[paint], weakest if self.on_black else 1) <= tolerance


def painted_classes(path: Path, rgba: Array, needs_ground: bool) -> tuple[Labels, list[str]]:
    """From (H, W, 4) uint8: each pixel's place, from 1, in the list of colours, which is ordered by hue."""
    opacity = rgba[..., 3]
    packed = np.ascontiguousarray(rgba).view("<u4")[..., 0] & WHITE
    painted = opacity >= min(FAINTEST_OPACITY, max(1, opacity.max() // 2))
    black = painted & (packed == 0)
    on_black = bool(painted.all() or black.mean() > 0.5)
    if needs_ground and painted.all() and not black.any() and np.mean(packed == WHITE) > 0.5:
        raise InputError(f"{path} is mostly white, which may be paint or paper. Make the ground transparent or black.")
    adjacency = ValueAdjacency.of((packed + 1) * (painted & ~black if on_black else painted))
    shades = _Shades((adjacency.values - 1).astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].astype("f4"), on_black)
    paints: list[int] | None = list(range(len(shades.rgb)))
    places = adjacency.which + 1
    if adjacency.is_picture or len(shades.rgb) > MOST_SHADES:
        paints = None
    elif not adjacency.solid.all() or adjacency.fringe.any():
        paints, places = _sort_out(shades, adjacency, opacity)
    if paints is None or len(paints) > MOST_CLASSES:
        raise InputError(
            f"{path} has {len(shades.rgb)} colours that run into each other, as in a photo or after saving as JPEG. "
            "Save the strokes alone, on a transparent or black ground, as PNG."
        )
    # Of a soft edge, keep what is at least half as opaque as its paint.
    own_opacity, strongest = opacity.ravel()[adjacency.where], np.zeros(len(paints) + 1, np.uint8)
    np.maximum.at(strongest, places, own_opacity)
    order = sorted(range(len(paints)), key=lambda at: _hue_order(shades.rgb[paints[at]]))
    ranks = np.concatenate([[0], np.argsort(order) + 1]).astype(np.uint16)
    labels = np.zeros(opacity.shape, np.uint16)
    labels.ravel()[adjacency.where] = ranks[places] * (own_opacity >= strongest[places] / 2)
    return labels, [to_hex(tuple(map(int, shades.rgb[paints[at]]))) for at in order]


def as_known(paints: list[str], names: Iterable[str]) -> list[str]:
    """With the spelling of a colour among `names`, since a thin stroke shows its paint only roughly."""
    spare = [name for name in names if re.fullmatch("#[0-9a-f]{6}", name) and name not in paints]
    matched = []
    for paint in paints:
        near = [name for name in spare if math.dist(to_rgb(name), to_rgb(paint)) <= TOLERANCE]
        matched.append(near[0] if near and max(to_rgb(paint)) >= DARKEST_PAINT else paint)
        spare = [name for name in spare if name != matched[-1]]
    return matched


def _hue_order(rgb: Array) -> tuple[float, float]:
    """From just before red, so that every red comes first."""
    hue, _, value = colorsys.rgb_to_hsv(*rgb.tolist())
    return (hue + 1 / 12) % 1, value


def _sort_out(shades: _Shades, adjacency: ValueAdjacency, opacity: Array) -> tuple[list[int] | None, Array]:
    """The shades that are paints (None if too many are), and each painted pixel's place among them or 0."""
    if shades.on_black and shades.rgb.max() < DARKEST_PAINT:
        return list(range(len(shades.rgb))), adjacency.which + 1
    calm, peak, thick = _survey(shades, adjacency, opacity)
    paints = _paints(shades, adjacency, calm, calm & peak, calm & peak & thick)
    places, claims = np.zeros(len(shades.rgb), np.intp), np.zeros(len(shades.rgb), np.intp)
    for place, paint in enumerate(paints or (), 1):
        places[shades.of(paint, 0.5)] = place
        claims += shades.of(paint, 0)
    # The edge of a red stroke on black passes through maroon, so there only a crest is certain.
    disputed = (claims > 1) & (adjacency.edges.sum() > MANY_SHADES)
    places[claims > 1] = 0
    places[paints or []] = np.arange(len(paints or ())) + 1
    return paints, places[adjacency.which] * (peak | ~disputed[adjacency.which])


def _survey(shades: _Shades, adjacency: ValueAdjacency, opacity: Array) -> tuple[Flags, Flags, Flags]:
    """For each painted pixel: no neighbour has another hue; none is stronger; it lies well inside its stroke."""
    numbers = np.zeros(opacity.shape, np.int32)
    numbers.ravel()[adjacency.where] = adjacency.which + 1
    own, brightness = adjacency.which + 1, np.concatenate([[0], np.linalg.norm(shades.rgb, axis=1)]).astype(np.float32)
    strength = brightness[numbers] if shades.on_black else opacity * (numbers > 0)
    own_strength = strength.ravel()[adjacency.where]
    calm, peak, surrounded = np.ones((3, len(own)), bool)
    equal = np.zeros(len(own), np.uint8)
    for other, its_strength in zip(
        neighbours(numbers, adjacency.where), neighbours(strength, adjacency.where), strict=True
    ):
        peak &= its_strength <= own_strength
        surrounded &= other > 0
        equal += other == own
        at = np.flatnonzero((other != own) & (other > 0))
        pairs = shades.rgb[other[at] - 1], shades.rgb[own[at] - 1]
        calm[at] &= _distance(*pairs, 0 if shades.on_black else 1, strongest=np.inf) <= ROUNDING
    return calm, peak, surrounded & (equal >= 2)


def _paints(shades: _Shades, adjacency: ValueAdjacency, calm: Flags, crest: Flags, thick: Flags) -> list[int] | None:
    calms, crests, thicks = (
        np.bincount(adjacency.which[flags], minlength=len(shades.rgb)) for flags in (calm, crest, thick)
    )
    # The slope of a soft brush has small level spots, so where there is one, a solid square proves less.
    soft = adjacency.edges.sum() > MANY_SHADES
    certain = adjacency.solid & ~(soft & adjacency.fringe)
    if certain.sum() > MOST_CLASSES:
        return None
    brightness = np.linalg.norm(shades.rgb, axis=1)
    visible = (shades.rgb.max(1) >= DARKEST_PAINT) | (not shades.on_black)
    # Without soft edges, a thin class may also lie wholly between others, as a membrane does between cells.
    doubtful = certain | (visible & ((crests > 0) | ((not soft) & (adjacency.counts >= SMALLEST_THIN_CLASS))))
    doubtful |= ~adjacency.fringe & (not soft)
    # Of a thin stroke on black, the brightest crest is nearest to the paint.
    rank = np.where(certain, adjacency.counts + 1000.0, brightness if shades.on_black else crests / len(crest))
    paints: list[int] = []
    while doubtful.any():
        paint = int(np.argmax(np.where(doubtful, rank, -1)))
        near = np.flatnonzero(doubtful & shades.of(paint, 1, SOFT_TOLERANCE))
        # The brightest spot of a thick, soft stroke may be tinted by another stroke.
        if soft and not certain[paint] and thicks[near].sum() >= SMALLEST_THIN_CLASS:
            centre = np.average(shades.rgb[near], 0, crests[near])
            paint = int(near[np.linalg.norm(shades.rgb[near] - centre, axis=1).argmin()])
        paints.append(paint)
        darker = (thicks >= SMALLEST_THIN_CLASS) & (brightness < DARKER_PAINT * brightness[paint]) & shades.on_black
        apart = ~adjacency.fringe & ~shades.of(paint, 1, ROUNDING) & (not soft)
        same = shades.of(paint, 0, SOFT_TOLERANCE if soft else TOLERANCE)
        doubtful &= ~same | darker | apart | (certain & (~shades.of(paint, 1) | (not soft)))
        doubtful[paint] = False
        if soft and len(paints) - certain.sum() > MOST_THIN_CLASSES:
            return None
    for paint in paints[::-1]:
        own, others = shades.of(paint, 0.5), [other for other in paints if other != paint]
        pixels = adjacency.counts[own].sum()
        if others and (soft or not certain[paint]) and calms[own].sum() < pixels / 2:
            mixed = pixels < SMALLEST_THIN_CLASS or _is_mix(shades.rgb[paint], shades.rgb[others])
            paints = others if mixed and (adjacency.fringe[paint] or crests[paint] < pixels / 4) else paints
    return paints


def _distance(shades: Array, paint: Array, weakest: float, strongest: float = 1) -> Array:
    """From each shade to the nearest multiple of the paint, within these bounds."""
    strength = (shades * paint).sum(-1) / np.maximum(1, (paint * paint).sum(-1))
    return np.linalg.norm(shades - np.clip(strength, weakest, strongest if weakest < 1 else 1)[:, None] * paint, axis=1)


def _is_mix(shade: Array, paints: Array) -> bool:
    """Whether the shade lies in the triangle of black and two of the paints."""
    nearest = paints[np.argsort(np.linalg.norm(paints - shade, axis=1))[:MOST_THIN_CLASSES]]
    first, second = np.triu_indices(len(nearest), 1)
    for gamma in GAMMAS if len(first) else ():
        corners = np.stack([nearest[first], nearest[second]], -1).astype(float) ** gamma
        weights = np.maximum(np.linalg.pinv(corners) @ shade**gamma, 0)
        weights /= np.maximum(weights.sum(1, keepdims=True), 1)
        mixes = np.einsum("pck,pk->pc", corners, weights) ** (1 / gamma)
        if np.linalg.norm(mixes - shade, axis=1).min() <= TOLERANCE:
            return True
    return False
