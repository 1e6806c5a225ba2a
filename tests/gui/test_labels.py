"""Masks from other programs, as strokes and as the truth."""

import json

import numpy as np
import PIL.Image
import pytest
from label_images import cells
from numpy.testing import assert_array_equal

from treebrush.gui import dialogs
from treebrush.gui.panels.truth import TruthPanel


def saved(user, labels):
    PIL.Image.fromarray(labels.astype(np.int32)).save(path := user.folder / "labels.tif")
    return [path]


def answering(monkeypatch, *texts):
    """Returns the rows that the dialog shows, each with its first answer."""
    shown = []

    def answer(parent, question, items):
        shown.extend((item.title, item.choices[item.likely][1]) for item in items)
        return [[text for _, text in item.choices].index(each) for item, each in zip(items, texts, strict=True)]

    monkeypatch.setattr(dialogs, "choose_each", answer)
    return shown


@pytest.mark.parametrize("white", [1, 2])
def test_a_binary_truth_counts_the_errors_on_its_background(user, white):
    truth = user.open_painted().copy()
    truth[40:60, 70:95] = 1
    user.choose("Load a truth mask", saved(user, truth == white))
    session = user.session
    mask, judged = session.results.final.segmentation.mask, session.strokes.read() == 0
    iou = [((mask == n) & (truth == n))[judged].sum() / ((mask == n) | (truth == n))[judged].sum() for n in (1, 2)]
    assert user.window.findChild(TruthPanel).agreement.iou.tolist() == pytest.approx(iou) and iou[1] < 0.95


def test_a_truth_that_the_strokes_contradict_is_asked_about(user, monkeypatch):
    truth = user.open_painted()
    user.choose("Load a truth mask", saved(user, 3 - truth), None)
    assert "labels.tif is not numbered as the strokes are" in user.questions[-1] and user.session.truth is None
    shown = answering(monkeypatch, "Class 2", "Class 1")
    user.choose("Load a truth mask", saved(user, 3 - truth))
    assert shown == [("Value 1", "Class 2"), ("Value 2", "Class 1")]
    assert_array_equal(user.session.truth.read(), truth)


def test_numbered_cells_are_imported_as_two_classes_in_one_step(user):
    user.open((cells() > 0) * np.uint8(200))
    user.choose("Import strokes", saved(user, cells()))
    assert user.session.project.names == {1: "Background", 2: "Object"}
    assert_array_equal(user.session.strokes.read(), 1 + (cells() > 0))
    user.key("Ctrl+Z")
    assert not user.session.project.holds_work


def test_any_file_can_be_imported_by_value(user, monkeypatch):
    user.open_painted()
    before, labels = user.session.strokes.read(), np.zeros((96, 128))
    labels[90, :9], labels[92, :9] = 1, 2
    shown = answering(monkeypatch, "Unpainted", "Class 2", "New class: Value 2")
    user.choose("Import strokes by value", saved(user, labels))
    assert shown == [("Value 0", "Unpainted"), ("Value 1", "Class 1"), ("Value 2", "Class 2")]
    assert_array_equal(user.session.strokes.read(), before + labels + (labels > 0))
    assert user.session.project.names[3] == "Value 2"


def test_shapes_without_a_class_get_the_chosen_one(user, monkeypatch):
    user.open_painted()
    points = [({"class": "Pore"}, [0.5, 0.5]), ({}, [1.5, 0.5])]
    features = [{"properties": own, "geometry": {"type": "Point", "coordinates": at}} for own, at in points]
    (path := user.folder / "a.geojson").write_text(json.dumps({"features": features}))
    shown = answering(monkeypatch, "Class 2")
    user.choose("Import strokes", [path])
    assert shown == [("Shapes without a class", "Unpainted")]
    assert user.session.strokes.read()[0, :2].tolist() == [3, 2] and len(user.session.project.classes) == 3


def test_a_mask_over_strokes_is_offered_in_their_classes(user, monkeypatch):
    truth = user.open_painted()
    shown = answering(monkeypatch, "Class 2", "Class 1")
    user.choose("Import strokes", saved(user, 255 * (truth == 1)))
    assert shown == [("Value 0", "Class 2"), ("Value 255", "Class 1")]
    assert_array_equal(user.session.strokes.read(), truth)
