import argparse

import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from treebrush.algorithms.clustering import suggestion
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.studies.mosaics import colour_mosaic
from treebrush.cli import cluster

IMAGE, TRUTH = colour_mosaic(0, 3, 160)


def run(*arguments):
    parser = argparse.ArgumentParser()
    cluster.configure(parser)
    cluster.run(parser.parse_args(arguments))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IMAGE).save("photo.png")
    tifffile.imwrite("stack.tif", np.stack([0 * TRUTH, 80 * TRUTH]), imagej=True, metadata={"axes": "ZYX"})


def test_the_mask_and_the_strokes(capsys):
    run("photo.png", "-o", "mask.png", "--strokes-out", "strokes.png")
    mask, strokes = np.array(Image.open("mask.png")), np.array(Image.open("strokes.png"))
    assert adjusted_rand_score(TRUTH.ravel(), mask.ravel()) > 0.95
    assert set(strokes[strokes == mask]) == {1, 2, 3}
    assert "mask.png: 3 of" in capsys.readouterr().out
    run("photo.png", "-o", "mask.png", "--classes", "2", "--method", "colour")
    assert set(np.array(Image.open("mask.png")).ravel()) == {1, 2}


@pytest.mark.parametrize("most_pixels", [160**2, 80**2])
def test_one_plane_of_a_stack_whole_or_thinned(most_pixels, monkeypatch):
    monkeypatch.setattr(suggestion, "MOST_PIXELS", most_pixels)
    run("stack.tif", "-o", "mask.tif", "--plane", "2")
    assert adjusted_rand_score(TRUTH.ravel(), tifffile.imread("mask.tif").ravel()) > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("photo.png -o photo.png", "one of the inputs"),
        ("photo.png -o mask.jpg", "with loss"),
        ("photo.png -o mask.png --classes 99", "photo.png: .* 99 classes"),
        ("photo.png -o mask.png --classes 0", "1 or more"),
        ("photo.png -o mask.png --strokes-out mask.png", "both"),
        ("photo.png -o mask.png --strokes-out no/strokes.png", "does not exist"),
        ("stack.tif -o mask.png", "--plane"),
        ("stack.tif -o mask.png --plane 3", "no plane 3"),
    ],
)
def test_a_refusal_writes_nothing(arguments, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        run(*arguments.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
