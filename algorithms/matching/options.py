"""How images are described and compared. Importing this loads no heavy library."""

from dataclasses import dataclass

from treebrush.algorithms.data.errors import InputError

MEASURES = ("kl", "intersection", "l1")
BRIGHTNESS = ("keep", "mean", "standard")
SEARCHES = ("auto", "directed", "exhaustive")
MOST_FRAGMENTS = 16  # a side


@dataclass(frozen=True)
class MatchOptions:
    """The defaults are the paper's, except that it evens out the brightness in a way that it does not give."""

    measure: str = "kl"  # Kullback-Leibler divergence, histogram intersection, or l1 on the pixels
    brightness: str = "keep"  # or give each fragment the same mean, or the same mean and deviation
    grid: int = 4  # fragments a side

    def __post_init__(self) -> None:
        check_choice("measure", self.measure, MEASURES)
        check_choice("brightness", self.brightness, BRIGHTNESS)
        if not isinstance(self.grid, int) or not 1 <= self.grid <= MOST_FRAGMENTS:
            raise InputError(f"The grid must be 1 to {MOST_FRAGMENTS} fragments a side, not {self.grid!r}.")


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")


DEFAULT_OPTIONS = MatchOptions()
