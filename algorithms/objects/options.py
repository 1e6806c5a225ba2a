"""How a mask's objects are cleaned up. Light to import, as projects and models store it."""

from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any, Literal, TypeAlias

from treebrush.algorithms.data.errors import InputError

# What a pixel of 0 is. No data and unlabelled pixels count nowhere, but only no data can cut an object off.
# Background has no objects, yet has an area, as class 0.
Zero: TypeAlias = Literal["no-data", "unlabelled", "background"]
LARGEST_NUMBER = 2**53  # what JSON keeps exactly
CLASS_LISTS = ("drop", "fill", "split", "grow", "largest")


@dataclass(frozen=True)
class CleanUp:
    """Sizes are counts of pixels or voxels, and classes are given by number. The default changes nothing."""

    min_pixels: int = 0  # smaller objects are dropped, and splitting makes none
    drop: tuple[int, ...] | None = None  # the classes whose small objects are dropped; None is all
    fill: tuple[int, ...] = ()  # the classes whose holes are filled
    max_hole_pixels: int | None = None  # larger holes stay; None fills any
    split: tuple[int, ...] = ()  # the classes whose objects are cut at every neck
    grow: tuple[int, ...] = ()  # the classes whose objects grow over what has no objects, until they meet
    max_growth: int | None = None  # how far, in pixels; None sets no limit
    largest: tuple[int, ...] = ()  # the classes of which only the largest object counts

    def __post_init__(self) -> None:
        for name in ("min_pixels", "max_hole_pixels", "max_growth"):
            size = getattr(self, name)
            if size is None and name != "min_pixels":
                continue
            if not _is_whole(size, least=0):
                raise InputError(f"The clean-up setting {name} must be a whole number, 0 or more, not {size!r}.")
            object.__setattr__(self, name, int(size))
        for name in CLASS_LISTS:
            if name != "drop" or self.drop is not None:
                object.__setattr__(self, name, class_list(getattr(self, name), f"clean-up setting {name}"))

    def scaled(self, factor: float) -> "CleanUp":
        """The same physical sizes, for an image on which an object covers `factor` times as many pixels."""
        hole = None if self.max_hole_pixels is None else round(self.max_hole_pixels * factor)
        growth = None if self.max_growth is None else round(self.max_growth * factor**0.5)
        return replace(self, min_pixels=round(self.min_pixels * factor), max_hole_pixels=hole, max_growth=growth)

    def without_class(self, number: int) -> "CleanUp":
        lists: dict[str, Any] = {
            name: set(getattr(self, name)) - {number} for name in CLASS_LISTS if getattr(self, name)
        }
        return replace(self, **lists)

    @property
    def drops(self) -> bool:
        """Whether any small objects are dropped."""
        return self.min_pixels > 1 and self.drop != ()

    def after_finding(self) -> "CleanUp":
        """What is left to do for a mask that is cleaned, perhaps touched up since, and whose objects are found."""
        return replace(self, drop=(), fill=(), split=())

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def class_list(classes: Any, what: str) -> tuple[int, ...]:
    """Return the class numbers in order and each once, or refuse them."""
    if not isinstance(classes, list | tuple | set) or not all(_is_whole(each, least=1) for each in classes):
        raise InputError(f"The {what} must be a list of class numbers, not {classes!r}.")
    return tuple(sorted(set(map(int, classes))))


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= LARGEST_NUMBER


NO_CLEAN_UP = CleanUp()
