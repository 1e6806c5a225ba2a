from dataclasses import replace
from pathlib import Path

import numpy as np
from sample_projects import full_project

from treebrush.algorithms.data.settings import DEFAULTS
from treebrush.algorithms.data.strokes import Strokes
from treebrush.project.editing.history import History
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass, Project

LABELS = np.array([[1, 2, 0], [5, 5, 2]])


def painted_project():
    strokes = Strokes.from_array(LABELS)
    return Project().with_images(
        [ImageEntry(Path("a.png"), strokes={0: strokes}), ImageEntry(Path("b.tif"), strokes={3: strokes})]
    )


def test_painted_numbers_get_classes():
    project = painted_project()
    assert [each.number for each in project.classes] == [1, 2, 5]
    assert project.painted == {1: 2, 2: 4, 5: 4}
    assert project.free_number == 3


def test_a_stroke_that_an_accepted_area_hides_gets_its_class_too():
    strokes, accepted = Strokes.from_array(LABELS), Strokes.from_array(np.full(LABELS.shape, 3))
    project = Project().with_images([ImageEntry(Path("a.png"), strokes={0: strokes}, accepted={0: accepted})])
    assert [each.number for each in project.classes] == [1, 2, 3, 5] and project.painted == {3: 6}


def test_deleting_a_class_erases_it_everywhere_and_shifts_no_number():
    project = painted_project().without_class(2)
    assert [each.number for each in project.classes] == [1, 5]
    assert project.images[1].strokes[3].read().tolist() == [[1, 0, 0], [5, 5, 0]]


def test_merging_moves_the_strokes():
    assert painted_project().without_class(5, merged_into=1).painted == {1: 6, 2: 4}


def test_an_erased_plane_equals_one_never_painted():
    project = Project().with_images([entry := ImageEntry(Path("a.png"))])
    painted = project.with_strokes(entry.id, 0, Strokes.from_array(LABELS % 5))
    assert painted != project
    assert painted.with_strokes(entry.id, 0, Strokes((2, 3))) == project


def test_settings_remember_who_set_them():
    project = Project().with_settings_by_hand(smoothing=3.0, position=1.0, weights=(1, 2, 3, 4))
    assert project.set_by_hand == {"smoothing", "position", "weights"}
    project = project.with_settings_by_hand(position=None, graphs="trees")
    assert project.set_by_hand == {"smoothing", "graphs"}
    assert project.settings == replace(DEFAULTS, smoothing=3.0, graphs="trees")
    assert project.with_default_settings("smoothing", "graphs") == Project()


def test_a_gesture_is_one_step_and_unsaved_follows_undo():
    history = History(Project())
    for value in (1.0, 2.0, 3.0):
        history.record(history.project.with_settings_by_hand(smoothing=value), "smoothing", gesture="drag")
    history.record(history.project.with_classes([PaintClass.numbered(3)]), "add class")
    assert not history.record(history.project, "nothing")
    assert history.unsaved
    history.undo()
    assert (history.undo_label, history.redo_label) == ("smoothing", "add class")
    history.undo()
    assert history.project == Project() and not history.unsaved and history.undo_label is None
    history.redo()
    assert history.project.settings.smoothing == 3.0


def test_a_gesture_that_goes_on_after_undo_starts_a_new_step():
    history = History(Project())
    history.record(Project().with_settings_by_hand(smoothing=1.0), "smoothing", gesture="drag")
    history.undo()
    history.record(Project().with_settings_by_hand(smoothing=2.0), "smoothing", gesture="drag")
    assert history.redo_label is None
    history.undo()
    assert history.project == Project()


def test_merging_or_deleting_a_class_reaches_touch_ups_truth_and_clean_up_but_no_region():
    project = full_project(Path("a.png"))
    (before,) = project.images
    merged, deleted = project.without_class(300, 1), project.without_class(1)
    assert merged.images[0].touch_ups[0].counts == {1: 81} and merged.images[0].truth[0].counts == {1: 140 * 150}
    assert (merged.clean_up.fill, merged.clean_up.split, merged.clean_up.drop) == ((), (), (1,))
    (after,) = deleted.images
    assert list(after.truth[0].counts) == [300] and deleted.clean_up.drop == ()
    assert (after.excluded, after.measured, after.examples) == (before.excluded, before.measured, before.examples)
    assert project.without_class(300).images[0].touch_ups == {}
    assert project.without_kind(2).images[0].examples == project.without_kind(2).kinds == ()


def test_paint_that_was_wholly_erased_is_no_work():
    entry, empty = ImageEntry(Path("a.png")), Strokes((9, 9))
    assert replace(entry, excluded=empty, touch_ups={0: empty}) == entry and not Project(images=(entry,)).holds_work
    assert Project(images=(replace(entry, excluded=Strokes.from_array([[1]])),)).holds_work
