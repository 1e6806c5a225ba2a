"""Which classes form objects, and the user's corrections to those. Light to import, as projects and models store it."""

import math
from dataclasses import dataclass, replace

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.options import class_list

Pixel = tuple[int, int]  # row and column
Radii = tuple[tuple[int, float], ...]  # each class, with its painted objects' half thickness in pixels
FURTHEST = 2**28  # of a cut's corners, which are drawn in 32 bits
ACTIONS = {"merge": 2, "cut": 2, "delete": 1}  # with the number of pixels that name their objects


@dataclass(frozen=True)
class Counting:
    """By default the background is recognised, and the touching objects of every other class come apart."""

    background: int | None = None  # a class; 0 for none, and None to recognise it
    areas: tuple[int, ...] = ()  # the further classes that have an area but no objects
    whole: tuple[int, ...] | None = ()  # the classes whose touching objects stay one; None is all
    radii: Radii = ()  # learnt

    def __post_init__(self) -> None:
        class_list([self.background] if self.background else [], "background")
        object.__setattr__(self, "areas", class_list(self.areas, "classes without objects"))
        if self.whole is not None:
            object.__setattr__(self, "whole", class_list(self.whole, "classes that stay whole"))
        if not all(0 < radius < math.inf for _, radius in self.radii):
            raise InputError(f"The objects' sizes must be above 0, not {self.radii!r}.")

    @property
    def without_objects(self) -> tuple[int, ...]:
        return (self.background, *self.areas) if self.background else self.areas

    def separates(self, number: int) -> bool:
        return self.whole is not None and number not in (*self.whole, *self.without_objects)

    def scaled(self, factor: float) -> "Counting":
        """Return the same sizes for an image on which an object covers `factor` times as many pixels."""
        return replace(self, radii=tuple((number, radius * factor**0.5) for number, radius in self.radii))

    def without_class(self, number: int) -> "Counting":
        return replace(
            self,
            background=None if self.background == number else self.background,
            areas=tuple(each for each in self.areas if each != number),
            whole=self.whole and tuple(each for each in self.whole if each != number),
        )


@dataclass(frozen=True)
class ObjectEdit:
    """A correction that names its objects by pixels deep inside them, so that it outlives changes to their outlines."""

    action: str  # one of ACTIONS
    plane: int
    pixels: tuple[Pixel, ...]  # of the objects to merge, the parts to cut apart, or the object to delete
    line: tuple[Pixel, ...] = ()  # the corners of a cut

    def __post_init__(self) -> None:
        named = ACTIONS.get(self.action) == len(self.pixels) and (len(self.line) > 1) == (self.action == "cut")
        near = all(abs(at) < FURTHEST for corner in self.line for at in corner)
        if not (named and near) or min(self.plane, *map(min, self.pixels)) < 0:
            raise InputError(f"An object cannot be edited by {self.action!r} at {self.pixels!r}.")


DEFAULT_COUNTING = Counting()
PLAIN_COUNTING = Counting(background=0, whole=None)  # every connected set is an object, as in work saved by 0.1.0
