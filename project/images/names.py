"""Compares files' names, and finds which mask or file of strokes goes with which image."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images import stem_of

WORD_END = re.compile(r"[\W_]|\Z")
NUMBER = re.compile(r"[0-9]+")
FEW = 3


def folded(name: str) -> str:
    """Equal for names that Windows or macOS takes for one: in another case, or with accents stored another way."""
    return unicodedata.normalize("NFC", name.casefold())


def listed(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(names) - FEW
    return ", ".join(names[:FEW]) + f" and {rest:,} more" * (rest > 0)


def counted_images(count: int) -> str:
    return "one image" if count == 1 else f"{count:,} images"


def shared_folder(paths: Iterable[Path]) -> Path:
    """Return the innermost folder that holds all of these. It has no parts if they lie on different drives."""
    levels = zip(*{path.parts[:-1] for path in paths}, strict=False)
    return Path(*(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)))


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with only as many of its folders as tell it from its namesakes."""
    tails = [["/".join(path.parts[-count:]) for count in range(1, len(path.parts) + 1)] for path in paths]
    uses = Counter(tail for own in tails for tail in own)
    return [
        next((tail for tail in own if uses[tail] == 1), path.as_posix()) for path, own in zip(paths, tails, strict=True)
    ]


def same_place(first: Path, second: Path) -> bool:
    """Whether two files that are yet to be written would be one, on any system."""
    return folded(str(first.resolve())) == folded(str(second.resolve()))


def images_of(files: Sequence[Path], images: Sequence[Path], kind: str) -> list[int]:
    """For each file, the place of its image: by name, or else by the numbers in the names, or else by order.

    Order alone will not do: a shell sorts a1.png before a10.png, but a10_labels.png before a1_labels.png.
    `kind` is what a message calls the files.
    """
    stems = [folded(stem_of(image)) for image in images]
    uses = Counter(stems)
    places = {stem: at for at, stem in enumerate(stems) if uses[stem] == 1}
    named = [next((stem for stem in _beginnings(file) if stem in uses), "") for file in files]
    claims = Counter(named)
    sure = [
        places.get(stem) if claims[stem] == 1 or stem == folded(stem_of(file)) else None
        for file, stem in zip(files, named, strict=True)
    ]
    if None not in sure:
        return [places[stem] for stem in named]
    if len(files) != len(images):
        raise InputError(f"There are {len(images)} images but {len(files)} {kind}. Give one image for each.")
    numbered = {_numbers(image): at for at, image in enumerate(images)}
    by_number = sorted(map(_numbers, files)) == sorted(numbered)
    found = [numbered[_numbers(file)] for file in files] if by_number else list(range(len(files)))
    for file, at, meant in zip(files, found, sure, strict=True):
        if meant is not None and meant != at:
            raise InputError(
                f"{file} would go with {images[at]}, but is named after {images[meant]}. "
                f"Name each of the {kind} after its image, or give both in the same order."
            )
    return found


def _beginnings(file: Path) -> list[str]:
    """From the longest: a_b_labels, a_b and a."""
    stem = folded(stem_of(file))
    return [stem[: end.start()] for end in WORD_END.finditer(stem)][::-1]


def _numbers(file: Path) -> tuple[int, ...]:
    return tuple(map(int, NUMBER.findall(stem_of(file))))
