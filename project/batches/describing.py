"""Finds each image's sample, well, condition and time: in its folders, in its name, and in the user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.name_guessing import guess_pattern
from treebrush.formats.name_patterns import AXES, NO_PATTERN, NamePattern
from treebrush.project.batches.group_lookup import SCENE, GroupTable
from treebrush.project.batches.series import TIME, WITHIN_SPECIMEN, series_of
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import shared_folder
from treebrush.project.study import StudyDesign

FILE = "file"  # as the specimen, it makes every image one
FOLDER_FIELDS = ("folder", "folder2", "folder3")  # from the innermost
SPECIMEN_FIELDS = ("specimen", "sample", "well")
SYNONYMS = {"t": TIME, "frame": TIME, "z": "slice", "c": "channel"}


@dataclass(frozen=True)
class Description:
    fields: Mapping[str, str]
    series: tuple[str, ...]  # the same for the frames of one film and the fields of one specimen, as far as names say
    name: str = ""  # tells it from every other image


@dataclass(frozen=True)
class Layout:
    """Which of the images' fields make a group, and which a specimen."""

    images: Sequence[Description]
    by: tuple[str, ...]
    specimen: str  # empty if no field says

    @classmethod
    def of(cls, entries: Sequence[ImageEntry], study: StudyDesign) -> "Layout":
        images = _described(entries, study)
        known = field_names(images)
        usual = [name for name in ("condition", "group") if name in known][:1]
        by = tuple(name.lower() for name in study.by) or (*usual, *[TIME] * bool(usual and TIME in known))
        return cls(images, by, study.specimen.lower() or next(filter(known.__contains__, SPECIMEN_FIELDS), ""))

    @property
    def shown_fields(self) -> list[dict[str, str]]:
        """Each image's fields for a table that is passed on, which names no folder unasked."""
        hidden = set(FOLDER_FIELDS) - {*self.by, self.specimen}
        return [{name: value for name, value in each.fields.items() if name not in hidden} for each in self.images]

    def check(self) -> None:
        """Refuse a field that no image has. The time may still come from a film's frames."""
        known = field_names(self.images)
        if unknown := [name for name in (*self.by, self.specimen) if name not in (*known, TIME, FILE, "")]:
            have = f"They have {', '.join(known)}." if known else "Their names and folders tell nothing."
            raise InputError(f"The images have no {unknown[0]}. {have} Give a pattern of names, or a table of groups.")

    @property
    def names_specimens(self) -> bool:
        """Whether the user has said anything of specimens or groups. If not, the summary is one over images."""
        return bool(self.specimen or self.by)

    def specimen_of(self, image: Description) -> tuple[str, ...]:
        """Return what tells the image's specimen from all others. Samples of two conditions may share a name."""
        own = image.name if self.specimen == FILE else image.fields.get(self.specimen)
        series = image.series if not own or self.specimen in WITHIN_SPECIMEN else ()  # every file has a position 1
        outer = (image.fields.get(name, "") for name in ("condition", *self.by) if name not in WITHIN_SPECIMEN)
        return *outer, *series, own or ""


def field_names(images: Sequence[Description]) -> list[str]:
    return list(dict.fromkeys(name for image in images for name in image.fields))


def path_patterns(text: str) -> list[NamePattern | None]:
    """Return the pattern of the file's name, then of each folder outwards. A folder that is spelt out has none."""
    parts = text.replace("\\", "/").strip("/").split("/")[::-1]
    return [NamePattern.parse(part) if {"{", "*"} & set(part) or not parts[1:] else None for part in parts if part]


def _described(entries: Sequence[ImageEntry], study: StudyDesign) -> list[Description]:
    """The table overrules the pattern, which overrules the folders."""
    paths = [entry.named_path for entry in entries]
    given, guessed = path_patterns(study.pattern), guess_pattern([path.name for path in paths])
    says_parts = given and given[0] and {field.role for field in given[0].fields} & set(WITHIN_SPECIMEN)
    series = series_of(paths, given if says_parts else [guessed, *given[1:]])
    # The folders that hold all the images tell none apart, and would give away where they lie.
    shared = len(shared_folder(paths).parts)
    table, described = GroupTable(study.table), []
    for entry, path, own in zip(entries, paths, series, strict=True):
        named = _by_names(entry, path, given or [guessed])
        fields = dict(zip(FOLDER_FIELDS, path.parent.parts[shared:][::-1], strict=False)) | named
        fields |= table.row_for(entry, fields)
        # What the user has given a name of its own tells specimens apart, though it looks like a counter.
        told = (value for name, value in named.items() if given and name not in (*WITHIN_SPECIMEN, "number"))
        known = {name: value for name, value in fields.items() if value}
        described.append(Description(known, (*own, *told), f"{path.parent} {entry.name}"))
    return described


def _by_names(entry: ImageEntry, path: Path, patterns: Sequence[NamePattern | None]) -> dict[str, str]:
    """An image of several files has the fields that its reading names, and a pattern may be written for its files."""
    fields = {SCENE: entry.options.get("dataset", "")}
    if (reading := entry.options.get("pattern", NO_PATTERN)) != NO_PATTERN:
        read = NamePattern.parse(reading).values(entry.path.name)
        fields |= {role: value for role, value in read.items() if role not in AXES}
    names = [path.name if patterns[0] and patterns[0].parts(path.name) else entry.path.name, *path.parent.parts[::-1]]
    for pattern, name in zip(patterns, names, strict=False):
        fields |= {SYNONYMS.get(role, role): value for role, value in pattern.values(name).items()} if pattern else {}
    return fields
