from pathlib import Path

from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.strokes.imported import ImportedStrokes
from treebrush.project.editing.importing import with_imported
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass, Project


def imported_into(ours, our_names, theirs, their_names):
    entry = ImageEntry(Path("a.png")).with_strokes({0: Strokes.from_array([ours])})
    project = Project().with_images([entry]).with_classes(PaintClass.numbered(*each) for each in our_names.items())
    project = with_imported(project, entry.id, ImportedStrokes({0: Strokes.from_array([theirs])}, their_names))
    return project.images[0].strokes[0].read()[0].tolist(), project.names


def test_an_unpainted_project_takes_the_files_numbers_and_names():
    labels, names = imported_into([0, 0, 0], {}, [1, 0, 7], {1: "Pore", 7: "Grain"})
    assert (labels, names) == ([1, 0, 7], {1: "Pore", 2: "Class 2", 7: "Grain"})


def test_unnamed_strokes_are_laid_over_ours_by_number():
    assert imported_into([1, 1, 0], {1: "Pore"}, [0, 2, 1], {}) == ([1, 2, 1], {1: "Pore", 2: "Class 2"})


def test_classes_are_matched_by_name_and_never_mixed():
    labels, names = imported_into([1, 2, 0, 0], {1: "Pore", 2: "Grain"}, [0, 0, 1, 2], {1: "Grain", 2: "Crack"})
    assert [names[number] for number in labels] == ["Pore", "Grain", "Grain", "Crack"]


def test_names_match_whatever_their_capitals_and_spaces_but_the_same_spelling_comes_first():
    assert imported_into([1, 2, 0], {1: "Pore", 2: "Matrix"}, [0, 0, 1], {1: "matrix "})[0] == [1, 2, 2]
    assert imported_into([1, 2, 0, 0], {1: "CO", 2: "Co"}, [0, 0, 1, 2], {1: "Co", 2: "CO"})[0] == [1, 2, 2, 1]
