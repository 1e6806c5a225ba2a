"""A rectangle of an image, optionally thinned to every n-th pixel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

CELL = 4  # the wide features and the first field work on cells of this many pixels a side


@dataclass(frozen=True)
class Region:
    """Rows `top:bottom:step` and columns `left:right:step`."""

    top: int
    left: int
    bottom: int
    right: int
    step: int = 1

    @classmethod
    def whole(cls, shape: tuple[int, ...], step: int = 1) -> "Region":
        return cls(0, 0, shape[0], shape[1], step)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom, self.step), slice(self.left, self.right, self.step)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and columns that the region picks."""
        return len(range(self.top, self.bottom, self.step)), len(range(self.left, self.right, self.step))

    @property
    def size(self) -> int:
        rows, columns = self.shape
        return rows * columns

    def within(self, shape: tuple[int, ...], margin: int = 0) -> "Region":
        """Grown by `margin` on every side, then cut to an image of this shape."""
        top, left = max(0, self.top - margin), max(0, self.left - margin)
        bottom, right = min(shape[0], self.bottom + margin), min(shape[1], self.right + margin)
        return Region(top, left, max(top, bottom), max(left, right), self.step)

    def relative_to(self, outer: "Region") -> "Region":
        """The same pixels, counted from the corner of `outer`."""
        y, x = outer.top, outer.left
        return Region(self.top - y, self.left - x, self.bottom - y, self.right - x, self.step)

    def placed(self, outer: "Region") -> "Region":
        """Undo `relative_to(outer)`."""
        return self.relative_to(Region(-outer.top, -outer.left, 0, 0))

    def tiles(self, side: int) -> Iterator["Region"]:
        """The region's parts in each cell of the image's own grid of `side` pixels, row by row."""
        for y in range(self.top // side * side, self.bottom, side):
            for x in range(self.left // side * side, self.right, side):
                top, left = max(y, self.top), max(x, self.left)
                part = Region(
                    top + (self.top - top) % self.step,
                    left + (self.left - left) % self.step,
                    min(y + side, self.bottom),
                    min(x + side, self.right),
                    self.step,
                )
                if part.size:
                    yield part


def size_text(shape: Sequence[int], planes: int = 1) -> str:
    return f"{shape[1]} x {shape[0]}" + (f" with {planes} planes" if planes > 1 else "")
