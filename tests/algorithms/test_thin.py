import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scenes import boundaries
from scipy import ndimage

from treebrush.algorithms import Segmenter
from treebrush.project.models import predict, read_model, train_model, write_model


def assert_traced(found, line, least=0.8):
    assert found[line].mean() > least
    assert ndimage.binary_dilation(line)[found].mean() > 0.9


@pytest.mark.parametrize(("seed", "sign"), [(0, 1), (1, -1), (2, 1)])
def test_faint_lines_over_any_ground_are_traced(seed, sign):
    image, strokes, truth = boundaries(seed)
    assert_traced(Segmenter(sign * image).segment(strokes).mask == 2, truth == 2)


def test_the_classes_between_the_lines_are_still_smoothed():
    image, strokes, truth = boundaries(3)
    right = np.indices(truth.shape)[1] >= 160
    truth, strokes = (np.where(right & (labels == 1), 3, labels) for labels in (truth, strokes))
    mask = Segmenter(image + 2.5 * right).segment(strokes).mask
    assert_traced(mask == 2, truth == 2, least=0.7)
    assert (mask == truth)[(mask != 2) & (truth != 2)].mean() > 0.85


def test_a_saved_model_traces_them_in_another_image(tmp_path):
    (image, strokes, _), (other, _, truth) = boundaries(4), boundaries(5)
    np.save(tmp_path / "a.npy", image)
    Image.fromarray(strokes).save(tmp_path / "strokes.png")
    trained = train_model([tmp_path / "a.npy"], [tmp_path / "strokes.png"])
    write_model(tmp_path / "m.tbmodel", trained)
    mask = predict(read_model(tmp_path / "m.tbmodel"), other)
    assert_array_equal(mask, predict(trained, other))
    assert_traced(mask == 2, truth == 2, least=0.6)
