import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from treebrush.resources.samples import SAMPLES


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_sample_gives_a_result_in_one_click(user, sample):
    user.choose(sample.title)
    mask = user.session.results.final.segmentation.mask
    assert tuple(user.session.project.names.values()) == sample.class_names
    assert all(np.sum(mask == number) > 3 * count for number, count in user.session.project.painted.items())
    assert user.window.close() and not user.questions


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")  # the oldest PySide lacks the newer form
def test_a_dropped_folder_opens_with_all_its_images(user):
    for name in ("b 2.png", "ä.png"):
        PIL.Image.fromarray(two_halves()[0]).save(user.folder / name)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(user.folder))])
    QApplication.sendEvent(user.window, QDragEnterEvent(QPoint(9, 9), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))
    user.wait()
    assert len(user.session.project.images) == 2 and user.canvas.isVisible()
    second = user.session.project.images[1]
    user.session.show_image(second.id)
    user.wait()
    assert user.session.image.path == second.path and second.path.name in user.window.windowTitle()


def test_pages_that_could_be_channels_or_slices_are_asked_about(user):
    tifffile.imwrite(path := user.folder / "pages.tif", np.zeros((2, 30, 40), np.uint8), metadata=None)
    user.choose("Open", [path], 0)
    assert "pages.tif" in user.questions[-1] and user.session.entry.options == {"pages": "channels"}
    assert len(user.session.looks) == 2


def test_bad_files_are_named_and_the_work_stays(user):
    user.open_painted()
    before = user.session.project
    (broken := user.folder / "broken.png").write_bytes(b"not a picture")
    PIL.Image.fromarray(np.ones((10, 20), np.uint8)).save(small := user.folder / "small.png")
    image = user.session.image.path.read_bytes()
    for action, answer, words in [
        ("Open", [broken], broken.name),
        ("Open", [user.folder / "missing.png"], "missing.png"),
        ("Import strokes", [small], "20 x 10"),
        ("Export mask", user.session.image.path, "input"),
        ("Export mask", user.folder / "mask.jpg", "mask.jpg"),
    ]:
        user.choose(action, answer)
        assert words in user.problems.pop() and words in user.window.banner.text.text()
    assert user.session.project is before and user.session.results.final
    assert user.session.image.path.read_bytes() == image


def test_an_export_waits_for_the_final_result_of_the_strokes_as_they_were(user):
    user.open_painted()
    user.drag((90, 5), (90, 15))
    user.answers.append(path := user.folder / "probabilities.tif")
    user.window.menus.actions["Export probabilities"].trigger()
    user.key("Ctrl+Z")
    user.wait()
    posteriors = tifffile.imread(path)
    assert posteriors.shape == (2, 96, 128) and np.allclose(posteriors.sum(axis=0), 1, atol=1e-3)
    assert posteriors[1, 90, 10] > 0.99 and user.session.results.latest.segmentation.mask[90, 10] == 1


def test_masks_per_class_ask_before_replacing(user):
    user.open_painted()
    user.choose("Export a mask per class", user.folder / "m.png")
    files = sorted(user.folder.glob("m-*.png"))
    assert [np.asarray(PIL.Image.open(file))[50, 5] for file in files] == [255, 0]
    files[0].write_bytes(b"mine")
    user.choose("Export a mask per class", user.folder / "m.png", "Keep it")
    assert files[0].read_bytes() == b"mine"


def test_exported_strokes_import_again(user):
    user.open_painted()
    strokes = user.session.strokes
    user.choose("Export strokes", path := user.folder / "strokes.png")
    user.choose("Clear the strokes")
    assert user.session.results.latest is None
    user.choose("Import strokes", [path])
    assert user.session.strokes == strokes and user.session.results.final


def test_closing_or_opening_over_unsaved_strokes_asks_first(user):
    user.open_painted()
    before = user.session.project
    user.answers += [None]
    assert not user.window.close()
    user.answers += ["Save…", None]
    assert not user.window.close()
    user.choose("Tissue", None)
    assert user.session.project is before and user.window.isVisible()
    user.answers += ["Discard"]
    assert user.window.close()


def test_saving_on_the_way_out_closes_once_the_file_is_written(user):
    user.open_painted()
    user.answers += ["Save…", path := user.folder / "kept.treebrush"]
    user.window.close()
    user.qtbot.waitUntil(lambda: not user.window.isVisible())
    assert path.exists()
