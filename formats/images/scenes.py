"""Which of the separate images in one file is meant."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import AmbiguousScene


def chosen_scene(path: Path, names: Sequence[str], dataset: str | None, what: str = "images") -> int:
    """Returns the index of the scene that `dataset` gives by its name, or by its number from 1."""
    if not names:
        raise InputError(f"{path} holds no image. Choose another file.")
    choices = distinct(names)
    if dataset in choices:
        return choices.index(str(dataset))
    if str(dataset) in map(str, range(1, len(names) + 1)):
        return int(str(dataset)) - 1
    if dataset is None and len(names) == 1:
        return 0
    holds = f"holds {len(names)} {what}" if dataset is None else f"has no image called {dataset}"
    raise AmbiguousScene(f"{path} {holds}.", "dataset", choices)


def distinct(names: Sequence[str]) -> list[str]:
    """Returns the names, with a number in place of a missing one and after one that repeats."""
    uses = Counter(names)
    return [name if name and uses[name] == 1 else f"{name} {at}".strip() for at, name in enumerate(names, 1)]


def sample_names(channels: Sequence[str], samples: int) -> tuple[str, ...]:
    """Names each colour of each channel, where a colour camera took several channels."""
    colours = ("red", "green", "blue")[:samples] if samples > 1 else ("",)
    return tuple(name and f"{name} {colour}".strip() for name in channels for colour in colours)
