"""A label image as runs of equal pixels along its rows, so that work grows with its boundaries, not its area."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags

Step = tuple[int, ...]


def forward_steps(dimensions: int, corners: bool) -> list[Step]:
    """The steps to a pixel's neighbours, one of each opposite pair; without `corners`, across sides only."""
    steps = [step for step in itertools.product((-1, 0, 1), repeat=dimensions) if step > (0,) * dimensions]
    return steps if corners else [step for step in steps if np.count_nonzero(step) == 1]


def ranges(starts: Array, lengths: Array) -> Array:
    """All the ranges `start:start + length`, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts + lengths - np.cumsum(lengths), lengths)


@dataclass(frozen=True, eq=False)
class Runs:
    """Run i is the flat pixels `bounds[i]:bounds[i + 1]` of an (H, W) or (Z, H, W) image, all in one row."""

    shape: tuple[int, ...]
    bounds: Array

    @classmethod
    def of(cls, *images: Array) -> "Runs":
        """The longest runs along which none of the images changes."""
        shape = images[0].shape
        begins = np.ones(math.prod(shape) + 1, bool)
        inner = begins[:-1].reshape(shape)[..., 1:]
        np.not_equal(images[0][..., 1:], images[0][..., :-1], out=inner)
        for image in images[1:]:
            inner |= image[..., 1:] != image[..., :-1]
        return cls(shape, np.flatnonzero(begins))

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.bounds)

    @cached_property
    def origins(self) -> tuple[Array, ...]:
        """The first pixel of each run, as one array an axis."""
        return np.unravel_index(self.bounds[:-1], self.shape)

    @property
    def at_edge(self) -> Flags:
        """Whether each run has a pixel on the image's edge."""
        edge = (self.origins[-1] == 0) | (self.origins[-1] + self.lengths == self.shape[-1])
        for position, size in zip(self.origins[:-1], self.shape, strict=False):
            edge |= (position == 0) | (position == size - 1)
        return edge

    def pick(self, image: Array) -> Array:
        """The image's value at the start of each run."""
        return image[self.origins]

    def paint(self, values: Array) -> Array:
        """The image in which each run has its value."""
        image, bits = np.empty(self.shape, values.dtype), f"u{values.itemsize}"
        # np.repeat would hold the GIL, and stall the window.
        _fill(image.reshape(-1).view(bits), self.bounds, np.ascontiguousarray(values).view(bits))
        return image

    def contacts(self, step: Step) -> tuple[Array, Array, Array]:
        """Arrays i, j and n, meaning that `step` takes n pixels of run i into run j."""
        check_cancelled()
        depth, height, width = (1, *self.shape)[-3:]
        dz, dy, dx = (0, *step)[-3:]
        found = np.empty((3, 2 * len(self.bounds)), np.int64)
        count = _contacts(self.bounds, depth, height, width, dz, dy, dx, found)
        return found[0, :count], found[1, :count], found[2, :count]

    def components(self, values: Array, corners: bool) -> Array:
        """For each run, the number of its connected set of equal `values`: from 1 in reading order, 0 for value 0."""
        values = values.astype(np.int64)
        parents = np.arange(len(values))
        for step in forward_steps(len(self.shape), corners):
            first, second, _ = self.contacts(step)
            _join_equal(parents, values, first, second)
        return _number_sets(parents, values)


@kernel
def _fill(pixels: Array, bounds: Array, values: Array) -> None:
    for run in range(len(values)):
        pixels[bounds[run] : bounds[run + 1]] = values[run]


@kernel
def _contacts(bounds: Array, depth: int, height: int, width: int, dz: int, dy: int, dx: int, found: Array) -> int:
    shift = (dz * height + dy) * width + dx
    count = i = j = 0
    for z in range(max(0, -dz), depth - max(0, dz)):
        for y in range(max(0, -dy), height - max(0, dy)):
            row = (z * height + y) * width
            pixel, stop = row + max(0, -dx), row + width - max(0, dx)
            while pixel < stop:
                while bounds[i + 1] <= pixel:
                    i += 1
                while bounds[j + 1] <= pixel + shift:
                    j += 1
                end = min(bounds[i + 1], bounds[j + 1] - shift, stop)
                found[0, count], found[1, count], found[2, count] = i, j, end - pixel
                count += 1
                pixel = end
    return count


@inline
def find_root(parents: Array, node: int) -> int:
    """The node that stands for this one's set, in a union-find forest."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join_equal(parents: Array, values: Array, first: Array, second: Array) -> None:
    for k in range(len(first)):
        if values[first[k]] == values[second[k]]:
            a, b = find_root(parents, first[k]), find_root(parents, second[k])
            parents[max(a, b)] = min(a, b)


@kernel
def _number_sets(parents: Array, values: Array) -> Array:
    numbers = np.zeros_like(parents)
    count = 0
    for run in range(len(parents)):
        if parents[run] != run:
            numbers[run] = numbers[parents[run]]  # a parent always comes earlier
        elif values[run] != 0:
            count += 1
            numbers[run] = count
    return numbers
