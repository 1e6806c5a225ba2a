"""Gives each value of a label image its class."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TypeAlias

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import HIGHEST_CLASS
from treebrush.algorithms.labels.survey import NO_DATA

# From a value, a name in the file or OTHER, to a class's number or name, or to 0 for none.
# A value that it leaves out keeps its number, or has no class if it is not above 0.
ValueMap: TypeAlias = Mapping[int | str, int | str]

OTHER = "other"  # every value above 0 that is not listed
NONE = "none"
OBJECTS: ValueMap = {0: "Background", OTHER: "Object"}
WORDS: dict[str, ValueMap] = {"classes": {}, "objects": OBJECTS}


def value_map(given: ValueMap | str) -> ValueMap:
    """A checked map, from one or from text such as "0=land,1=water,255=none" or one of WORDS."""
    if isinstance(given, str) and given in WORDS:
        return WORDS[given]
    pairs = [pair.partition("=")[::2] for pair in given.split(",")] if isinstance(given, str) else given.items()
    checked = {}
    for value, target in ((_number_or_name(value), _number_or_name(target)) for value, target in pairs):
        if "" in (value, target) or value in checked or (isinstance(target, int) and not 0 <= target <= HIGHEST_CLASS):
            raise InputError(
                f"{given} does not give each value one class, by a name or a number up to {HIGHEST_CLASS}. "
                f"Write it like 0=land,1=water,255={NONE}, or as {' or '.join(WORDS)}."
            )
        checked[value] = 0 if target == NONE else target
    return checked


def as_text(values: ValueMap) -> str:
    """What `value_map` reads back."""
    words = (word for word, meant in WORDS.items() if meant == values)
    return next(words, ",".join(f"{value}={target or NONE}" for value, target in values.items()))


def name_key(name: str) -> str:
    """What two spellings of one class's name have in common: capitals and spaces do not count."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def numbers_for(names: Iterable[str], known: Mapping[int, str]) -> dict[str, int]:
    """Numbers for classes that have only names: a known class's own, else the next ones in order."""
    exact = {name: number for number, name in known.items() if name}
    alike = {name_key(name): number for name, number in exact.items()}
    numbers, highest = {}, max(known, default=0)
    for name in names:
        if name_key(name) not in alike:
            alike[name_key(name)] = highest = highest + 1
        numbers[name] = exact.get(name) or alike[name_key(name)]
    return numbers


def class_table(
    values: Array, meant: ValueMap, file_names: Mapping[int, str], known: Mapping[int, str]
) -> tuple[Labels, dict[int, str]]:
    """The class of each of `values`, and the names of the file and of the map by class."""
    named = numbers_for([key for key in meant if isinstance(key, str) and key != OTHER], file_names)
    listed = {named.get(key, key) if isinstance(key, str) else key: target for key, target in meant.items()}
    rest = listed.pop(OTHER, None)
    kept = [value for value in values.tolist() if value > 0 and value not in listed] if rest is None else []
    names = {number: name for number, name in file_names.items() if rest is None and number not in listed}
    taken = dict.fromkeys([*kept, *(target for target in meant.values() if isinstance(target, int))], "")
    numbers = numbers_for((target for target in meant.values() if isinstance(target, str)), {**taken, **known, **names})
    names = {number: name for name, number in reversed(numbers.items())} | names

    def number(value: int) -> int:
        target = listed.get(value, 0 if value <= 0 else value if rest is None else rest)
        return 0 if value == NO_DATA else numbers[target] if isinstance(target, str) else target

    table = np.array([number(value) for value in values.tolist()], np.int64)
    if table.max() > HIGHEST_CLASS:
        raise InputError(f"The value {table.max()} is no class, as those end at {HIGHEST_CLASS}. Give it one.")
    return table.astype(np.uint16), dict(sorted(names.items()))


def _number_or_name(word: object) -> int | str:
    if isinstance(word, Integral):
        return int(word)
    text = word.strip() if isinstance(word, str) else ""
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text
