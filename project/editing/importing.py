"""Brings strokes, or a truth mask, from another file into a project."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from treebrush.algorithms.labels.meaning import Meaning, meaning_as_truth
from treebrush.algorithms.labels.value_map import name_key
from treebrush.formats.strokes.imported import ImportedStrokes
from treebrush.formats.strokes.label_file import LabelFile
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass, Project, free_numbers


def classes_in_use(project: Project) -> dict[int, str]:
    """The names of the classes that the user has painted or named. An import may take over the others."""
    return {
        number: name
        for number, name in project.names.items()
        if number in project.painted or not _is_default(number, name)
    }


def with_imported(project: Project, image_id: str, imported: ImportedStrokes) -> Project:
    """With the strokes laid over those of one image. Classes are matched by name where both sides have one."""
    entry = project.image(image_id)
    if entry is None:
        return project
    in_use = classes_in_use(project)
    numbers = _match((n for strokes in imported.planes.values() for n in strokes.counts), imported.names, in_use)
    classes = []
    for theirs, ours in numbers.items():
        kept = project.paint_class(ours) or PaintClass.numbered(ours)
        if ours not in in_use or _is_default(ours, kept.name):
            name = imported.names.get(theirs, kept.name)
            colour = kept.colour if ours in in_use or ours != theirs else imported.colours.get(theirs, kept.colour)
            classes.append(PaintClass(ours, kept.name if _is_default(theirs, name) else name, colour))
    moved = {theirs: ours for theirs, ours in numbers.items() if theirs != ours}
    planes = {
        plane: entry.strokes_on(plane, strokes.shape).overlaid(strokes.relabelled(moved) if moved else strokes)
        for plane, strokes in imported.planes.items()
    }
    return project.with_classes(classes).with_images([entry.with_strokes(planes)])


def with_truth(project: Project, image_id: str, imported: ImportedStrokes) -> Project:
    """With the image's truth mask replaced. Its classes are matched as those of strokes are."""
    entry = project.image(image_id)
    if entry is None:
        return project
    blank = replace(entry, strokes={}, accepted={}, id=f"{entry.id} blank")
    matched = with_imported(project.with_images([blank]), blank.id, imported)
    return project.with_classes(matched.classes).with_images([replace(entry, truth=matched.images[-1].strokes)])


def strokes_meaning(project: Project, entry: ImageEntry, file: LabelFile) -> Meaning:
    """What the file most likely means as strokes. A mask's new classes give way to those already painted on it."""
    meaning = file.meaning()
    if meaning.kind == "classes" or not entry.strokes:
        return meaning
    painted = truth_meaning(project, entry, file).values
    values = {value: target and (painted.get(value) or target) for value, target in meaning.values.items()}
    return replace(meaning, values=values, doubt=meaning.doubt or "would cover your strokes")


def truth_meaning(project: Project, entry: ImageEntry, file: LabelFile) -> Meaning:
    """What the file most likely means as this image's truth mask."""
    if file.is_classes or file.has_classless:
        return file.meaning()
    numbers = _match(file.survey.positive, file.names, classes_in_use(project))
    return meaning_as_truth(file.survey, file.under(entry.strokes), numbers)


def _match(held: Iterable[int], names: Mapping[int, str], in_use: dict[int, str]) -> dict[int, int]:
    """Our number for each of theirs. It differs only where keeping it would mix two classes."""
    theirs = {*names, *held} - {0}
    named = {number: name for number, name in names.items() if not _is_default(number, name)}
    by_name = {name: number for number, name in in_use.items()}
    matched = {
        number: number if in_use.get(number) == name else by_name[name]
        for number, name in named.items()
        if name in by_name
    }
    alike = {name_key(name): number for number, name in in_use.items() if number not in matched.values()}
    for number, name in named.items():
        if number not in matched and name_key(name) in alike:
            matched[number] = alike.pop(name_key(name))
    taken = set(matched.values())
    free = free_numbers({*in_use, *theirs})
    for number in sorted(theirs):
        if number not in matched:
            named_apart = number in named and number in in_use and not _is_default(number, in_use[number])
            matched[number] = next(free) if named_apart or number in taken else number
    return matched


def _is_default(number: int, name: str) -> bool:
    return name in ("", PaintClass.numbered(number).name)
