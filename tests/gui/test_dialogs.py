"""The real dialogs, which other tests replace with ready answers."""

import pytest
from driving import keep_settings_in
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLineEdit, QWidget

from treebrush.gui import dialogs

MASKS, MODELS = {"PNG": (".png",), "TIFF": (".tif", ".tiff")}, {"Models": (".tbmodel",)}


@pytest.fixture
def parent(qtbot, tmp_path):
    keep_settings_in(tmp_path / "settings")
    dialogs.remember_folder(tmp_path)
    qtbot.addWidget(widget := QWidget())
    return widget


def then(*steps):
    """Each step gets the next dialog, and must close it."""

    def take():
        steps[0](QApplication.activeModalWidget())
        if steps[1:]:
            then(*steps[1:])

    QTimer.singleShot(0, lambda: take() if QApplication.activeModalWidget() else then(*steps))


def typing(name, kind=0):
    def step(dialog):
        dialog.selectNameFilter(dialog.nameFilters()[kind])
        dialog.findChild(QLineEdit, "fileNameEdit").setText(name)
        dialog.accept()

    return step


def pressing(text):
    return lambda box: next(each for each in box.buttons() if each.text() == text).click()


@pytest.mark.parametrize(
    ("kinds", "kind", "typed", "written"),
    [
        (MASKS, 0, "aged", "aged.png"),
        (MASKS, 1, "aged 1.5 h", "aged 1.5 h.tif"),
        (MASKS, 0, "aged.TIFF", "aged.TIFF"),
        (MASKS, 0, "aged.jpg", "aged.jpg"),  # for the writer to refuse
        (MODELS, 0, "steel v1.2", "steel v1.2.tbmodel"),
        (MODELS, 0, "image.png", "image.png.tbmodel"),
    ],
)
def test_a_name_gets_the_suffix_of_the_chosen_kind(parent, tmp_path, kinds, kind, typed, written):
    then(typing(typed, kind))
    assert dialogs.file_to_save(parent, "Save", "a" + next(iter(kinds.values()))[0], kinds) == tmp_path / written


@pytest.mark.parametrize("answer", ["Keep it", "Replace"])
def test_a_name_that_is_taken_once_it_has_its_suffix_is_asked_about(parent, tmp_path, answer):
    (path := tmp_path / "v1.2.tbmodel").touch()
    then(typing("v1.2"), pressing(answer))
    assert dialogs.file_to_save(parent, "Save", "a.tbmodel", MODELS) == (path if answer == "Replace" else None)


@pytest.mark.parametrize(("answers", "escaped"), [(["Keep it", "Delete"], "Keep it"), (["Save", "Discard"], None)])
def test_enter_and_escape_never_destroy_and_every_button_is_described(parent, answers, escaped):
    seen = []

    def escape(box):
        seen.extend((each.toolTip(), each.accessibleName()) for each in box.findChildren(QAbstractButton))
        QTest.keyClick(box, Qt.Key.Key_Escape)

    then(escape)
    assert dialogs.ask(parent, "<b>?", answers) == escaped and len(seen) >= 2 and all(map(all, seen))
    then(lambda box: QTest.keyClick(box, Qt.Key.Key_Return))
    assert dialogs.ask(parent, "?", answers) == answers[0]


def test_each_item_gets_its_choice(parent):
    items = [dialogs.ChoiceRow(QPixmap(), f"<b>{at}", "", [(QIcon(), "a"), (QIcon(), "b")], 1) for at in range(3)]

    def change(dialog):
        QTest.keyClick(dialog.findChildren(QComboBox)[1], Qt.Key.Key_Up)
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    then(change)
    assert dialogs.choose_each(parent, "?", items) == [1, 0, 1]
    then(lambda dialog: QTest.keyClick(dialog, Qt.Key.Key_Escape))
    assert dialogs.choose_each(parent, "?", items) is None
