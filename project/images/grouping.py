"""Which files go together as one image, and which files hold several."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import AmbiguousScene
from treebrush.formats.images import is_folder, list_images, read_source, suffix_of
from treebrush.formats.images.file_sets import is_dicom_name, likely_pattern, series_in, set_of
from treebrush.formats.images.folders import is_set, stack_pattern
from treebrush.formats.images.opening import read_raster
from treebrush.formats.images.suffixes import SCENE_SUFFIXES, TIFF_SUFFIXES
from treebrush.formats.name_patterns import NO_PATTERN, NameField, NamePattern, reading_of
from treebrush.formats.reading import reading
from treebrush.project.entry import ImageEntry


def grouped(
    files: Sequence[Path], options: Mapping[str, str], images: Sequence[ImageEntry] = (), channels: int | None = None
) -> list[ImageEntry]:
    """Returns an entry for each image that the files make up, in their order.

    Under a `pattern` among the options, the files that do not fit it are left out. Otherwise the names are read as
    those of a project's `images` are, or else guessed, and the other files are images of their own. A guess is
    refused if it would not give a model its `channels`.
    """
    given, rest = options.get("pattern"), {name: value for name, value in options.items() if name != "pattern"}
    sets: dict[Path, Mapping[str, str] | None] = {}  # None for a file that another stands for, or that is left out
    if given and given != NO_PATTERN:
        sets = dict.fromkeys(files)
        for own in by_folder(files).values():
            sets |= _named(own, NamePattern.parse(given))
        if not any(each is not None for each in sets.values()):
            raise InputError(f"No file fits the pattern {given}. Check it against a name such as {files[0].name}.")
    elif not given:
        alone = {os.path.realpath(image.path) for image in images if not is_set(image.options)}
        known = dict.fromkeys(image.options["pattern"] for image in images if "pattern" in image.options)
        for own in by_folder(files).values():
            if alone.isdisjoint(map(os.path.realpath, own if alone else ())):
                sets |= _unasked(own, list(map(NamePattern.parse, known)), channels)
    return [ImageEntry(file, rest | dict(read)) for file in files if (read := sets.get(file, {})) is not None]


def regrouped(files: Sequence[Path], text: str) -> list[ImageEntry]:
    """Returns the entries under a pattern, with the files that are named in another way as images of their own."""
    fitting = {entry.path: entry for entry in grouped(files, {"pattern": text})}
    others = set() if text == NO_PATTERN else set(files) - set(_alike(files, NamePattern.parse(text)))
    return [fitting.get(file) or ImageEntry(file) for file in files if file in fitting or file in others]


def by_folder(files: Iterable[Path]) -> dict[Path, list[Path]]:
    folders = defaultdict(list)
    for file in dict.fromkeys(files):
        folders[file.parent].append(file)
    return folders


def readings_of(entries: Sequence[ImageEntry]) -> list[str]:
    """Says for each folder how its files' names are read, where that makes one image of several."""
    names: dict[tuple[Path, str], list[str]] = defaultdict(list)
    for entry in entries:
        text = entry.options.get("pattern")
        with suppress(InputError):  # opening it will say why
            if is_folder(entry.path) and "as_of" not in entry.options:
                files = list_images(entry.path)
                if text != NO_PATTERN and (pattern := text or stack_pattern(files, entry.options.get("pages"))):
                    names[entry.path, str(pattern)] = [file.name for file in files]
            elif text:
                names[entry.path.parent, text] += set_of(entry.path, text).names
    return [
        f"{folder}: read as {text}. {reading_of(NamePattern.parse(text), list(dict.fromkeys(own)))}"
        for (folder, text), own in names.items()
    ]


def scenes_of(entry: ImageEntry) -> list[ImageEntry]:
    """Returns an entry for each scene of a file or folder that holds several, and otherwise the entry itself."""
    path, options = entry.path, entry.options
    check_cancelled()
    try:
        if "dataset" in options or "as_of" in options or "series" in options:
            return [entry]
        if is_folder(path):
            read_source(path, {"unnamed_pages": "slices", **options})
        elif suffix_of(path) in (*SCENE_SUFFIXES, *TIFF_SUFFIXES, ".zarr"):
            with reading(path):
                read_raster(path, None, None)
    except AmbiguousScene as doubt:
        return [with_scene(entry, choice) for choice in doubt.choices]
    except InputError:  # it is reported in its turn
        pass
    return [entry]


def pairing_names(entries: Sequence[ImageEntry]) -> list[Path]:
    """Returns the paths by which masks and strokes find their images. The scenes of one file add their names."""
    uses = Counter(entry.path for entry in entries)
    return [each.path.with_name(f"{each.stem}.tif") if uses[each.path] > 1 else each.named_path for each in entries]


def with_scene(entry: ImageEntry, name: str) -> ImageEntry:
    """Returns a new entry, with an id of its own."""
    return replace(entry, id=ImageEntry(entry.path).id, options={**entry.options, "dataset": name})


def _unasked(
    files: list[Path], known: Sequence[NamePattern], channels: int | None
) -> dict[Path, Mapping[str, str] | None]:
    sets: dict[Path, Mapping[str, str] | None] = {}
    scans = set(filter(is_dicom_name, files))
    for name, series in series_in(files[0].parent).items() if len(scans) > 1 else ():
        if len(own := [file for file in series if file in scans]) > 1:
            sets |= dict.fromkeys(own) | {own[0]: {"series": name}}
    for pattern in known:
        # A project that takes only some of the channels means the others to be left out.
        own = _alike([file for file in files if file not in sets], pattern)
        sets |= dict.fromkeys(own) | _named(own, pattern)
    rest = [file for file in files if file not in sets and file not in scans]
    if (guess := likely_pattern(rest)) and guess.axes:
        _check_channels(guess, rest, channels)
        sets |= _named(rest, guess)
    return sets


def _alike(files: Sequence[Path], pattern: NamePattern) -> list[Path]:
    """The files that would fit if the pattern took every value."""
    every = NamePattern(pattern.texts, tuple(NameField(field.role) for field in pattern.fields))
    return [file for file in files if every.parts(file.name)]


def _named(files: Sequence[Path], pattern: NamePattern) -> dict[Path, Mapping[str, str] | None]:
    """The first file of each image gets the pattern, narrowed if the user chose only some of the image's files."""
    sets: dict[Path, Mapping[str, str] | None] = {}
    for found in pattern.sets(file.name for file in files):
        own, paths = pattern, [files[0].with_name(name) for name in found.names]
        if pattern.axes and paths[1:] and set_of(paths[0], str(pattern)).files != found.files:
            for at, values in enumerate(zip(*(pattern.parts(name) or () for name in found.names), strict=True)):
                if not (field := pattern.fields[at]).tells_apart and not field.only:
                    own = own.with_field(at, NameField(field.role, tuple(dict.fromkeys(values))))
        if pattern.axes:
            sets |= dict.fromkeys(paths) | {paths[0]: {"pattern": str(own)}}
        else:
            sets |= {path: {} for path in paths}
    return sets


def _check_channels(pattern: NamePattern, files: Sequence[Path], channels: int | None) -> None:
    """A model of one channel fits each file alone, and would have every stain counted as a field of its own."""
    values = max((each.values["c"] for each in pattern.sets(file.name for file in files)), key=len)
    if channels == 1 and len(values) > 1:
        at = next(at for at, field in enumerate(pattern.fields) if field.role == "c")
        one = pattern.with_field(at, NameField("c", (values[0].partition(" ")[0],)))
        raise InputError(
            f"By their names, the files in {files[0].parent} hold {len(values)} channels of each image, but the model "
            f"learns from one. Pick it with a pattern such as {one}, or take every file alone with the pattern none."
        )
