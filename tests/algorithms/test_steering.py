"""How the result answers to the way in which someone paints."""

import cv2
import numpy as np
import pytest
from scenes import discs, textures
from scipy import ndimage
from specimens import entry_for, project_of

from treebrush.algorithms import Segmenter
from treebrush.formats.image import Image
from treebrush.project.workbench import Workbench


def error(image, strokes, truth):
    return (Segmenter(image).segment(strokes).mask != truth)[strokes == 0].mean()


@pytest.mark.parametrize("filled", [1, 2, 3])
def test_filling_one_class_does_not_make_it_commoner(filled):
    image, strokes, truth = textures(8, side=384, strokes_each=1)
    image, strokes[150:] = image + np.random.default_rng(0).normal(0, 20, truth.shape), 0
    lopsided = np.where(ndimage.distance_transform_edt(truth == filled) > 4, filled, strokes)
    assert error(image, lopsided, truth) < 1.5 * error(image, strokes, truth) + 0.01


def test_a_dab_mends_its_own_area_and_spares_a_distant_one_that_looks_the_same():
    rows, columns = np.indices((300, 900))
    marked, other, twin = (np.hypot(rows - 150, columns - x) < 35 for x in (450, 120, 780))
    image = 60.0 * (marked | other | twin) + np.random.default_rng(0).normal(0, 10, rows.shape)
    strokes = (abs(rows - 30) < 2) + 2 * (marked & (abs(rows - 150) < 2) | twin & (abs(columns - 780) < 2))
    segmenter = Segmenter(image)
    assert (segmenter.segment(strokes).mask[other] == 2).mean() > 0.9
    strokes[np.hypot(rows - 150, columns - 120) < 5] = 1
    mask = segmenter.segment(strokes).mask
    assert (mask[np.hypot(rows - 150, columns - 120) < 22] == 1).mean() > 0.9
    assert (mask[marked | twin] == 2).mean() > 0.9


def test_a_stray_dab_grows_no_rays():
    rows, columns = np.indices((300, 400))
    image = 12.0 * (columns > 300) + np.random.default_rng(0).normal(0, 3, rows.shape)
    strokes = (abs(rows - 20) < 2) * (1 + (columns > 300)) * (abs(columns - 300) > 10)
    strokes[np.hypot(rows - 170, columns - 140) < 5] = 2
    pieces = ndimage.label(Segmenter(image).segment(strokes).mask == 2)[0]
    blot = (pieces == pieces[170, 140]).astype(np.uint8)
    assert blot.sum() > 0.8 * cv2.contourArea(cv2.convexHull(cv2.findNonZero(blot)))


@pytest.mark.parametrize("factor", [4, 6])
def test_an_enlarged_image_is_read_at_its_own_detail(factor):
    image, strokes, truth = textures(9, side=210)
    large = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    large_strokes, large_truth = (each.repeat(factor, 0).repeat(factor, 1) for each in (strokes, truth))
    assert Segmenter(large).fit(large_strokes).normaliser.scale <= 0.5
    assert Segmenter(image).fit(strokes).normaliser.scale == 1
    assert error(large, large_strokes, large_truth) < error(image, strokes, truth) + 0.01


def test_one_class_on_a_second_image_floods_neither():
    (first, strokes, first_truth), (second, _, truth) = discs(0, count=20), discs(1, count=20)
    dabs = np.zeros_like(truth)
    for y, x in np.argwhere(ndimage.distance_transform_edt(truth == 2) > 8)[::900][:3]:
        dabs[y - 3 : y + 3, x - 3 : x + 3] = 2
    images = {"a": Image.from_array(first), "b": Image.from_array(second * 0.9 + 25)}
    project = project_of(entry_for("a", {0: strokes}), entry_for("b", {0: dabs}))
    workbench = Workbench(lambda entry: images[entry.path.name])
    for entry, known in zip(project.images, (first_truth, truth), strict=True):
        assert (workbench.final(project, entry).mask != known).mean() < 0.03


def test_only_the_stroke_in_the_wrong_class_is_pointed_out():
    image, strokes, truth = discs(2)
    workbench = Workbench(lambda _: Image.from_array(image))

    def found():
        project = project_of(entry_for("a", {0: strokes}))
        return workbench.contradictions(project, project.images[0])

    assert not found()
    y, x = np.unravel_index(
        ndimage.distance_transform_edt(np.pad((truth == 1) & (strokes == 0), 1)).argmax(), (322, 322)
    )
    strokes[y - 2 : y + 2, x - 6 : x + 6] = 2
    (wrong,) = found()
    assert (wrong.painted, wrong.resembles, wrong.region.shape) == (2, 1, (4, 12))
