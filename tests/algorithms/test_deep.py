import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scenes import textures

from treebrush.algorithms import InputError, Segmenter, Settings
from treebrush.algorithms.data import errors
from treebrush.algorithms.data.region import CELL
from treebrush.algorithms.features import deep, dino, weights
from treebrush.main import main
from treebrush.project.models import read_model

real_model = pytest.mark.skipif(
    not weights.installed() or weights.locate(download=False) is None, reason="needs the deep extra and its weights"
)


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(weights, "installed", lambda: False)
    with pytest.raises(InputError, match=rf"{re.escape(sys.executable)}.* pip install.*deep"):
        Segmenter(np.eye(8), deep=True)


def test_a_weights_folder_without_the_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(weights, "installed", lambda: True)
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match="holds no model"):
        Segmenter(np.eye(8), deep=True)


def test_windows_of_a_large_picture_join_up(monkeypatch):
    def local_means(picture):
        blocks = picture.reshape(len(picture) // dino.PATCH, dino.PATCH, -1, dino.PATCH, 3)
        return np.tile(blocks.mean(axis=(1, 3)), dino.WIDTH // 3)

    monkeypatch.setattr(dino, "tokens", local_means)
    picture = np.dstack([*np.indices((700, 560)), np.zeros((700, 560))]).astype(np.float32) / 700
    cells = deep.DeepBasis(7.0, np.zeros(dino.WIDTH), np.eye(dino.WIDTH, 2, dtype=np.float32)).cells(picture)
    assert np.abs(cells - picture[1::CELL, 1::CELL, :2])[1:-1, 1:-1].max() < 0.003


@real_model
def test_the_real_model_alone_tells_textures_apart_and_is_tuned():
    image, strokes, truth = textures(0, strokes_each=3)
    segmenter = Segmenter(image, deep=True)
    alone = segmenter.segment(strokes, Settings(deep_share=1, position=0, repetitions=0)).mask
    assert (alone != truth).mean() < 0.1
    assert (segmenter.segment(strokes).mask != truth).mean() < 0.04
    assert "deep_share" in [step.coordinate for step in segmenter.tuning(strokes)]


@real_model
def test_a_saved_deep_model_gives_the_same_mask_in_a_batch(tmp_path):
    image, strokes, truth = textures(1)
    np.save(tmp_path / "a.npy", image)
    Image.fromarray(strokes).save(tmp_path / "strokes.png")
    given = [str(tmp_path / "a.npy"), "--strokes", str(tmp_path / "strokes.png"), "--deep", "--no-tune"]
    assert main(["train", *given, "-o", str(tmp_path / "m.tbmodel")]) == 0
    assert main(["apply", str(tmp_path / "m.tbmodel"), given[0], "-o", str(tmp_path / "out")]) == 0
    assert read_model(tmp_path / "m.tbmodel").model.experts[-1].name == "pretrained"
    mask = np.array(Image.open(tmp_path / "out" / "a.png"))
    direct = Segmenter(image, deep=True).segment(strokes, Settings(position=0)).mask
    assert (mask != direct).mean() < 0.01 and (mask != truth).mean() < 0.05
    assert_array_equal(np.unique(mask), [1, 2, 3])


@pytest.mark.parametrize("has_pip", [True, False])
@pytest.mark.parametrize(("platform", "gpu"), [("linux", None), ("linux", "/usr/bin/nvidia-smi"), ("win32", None)])
def test_the_command_suits_the_installation_and_spares_a_machine_without_a_gpu(monkeypatch, has_pip, platform, gpu):
    monkeypatch.setattr(errors, "find_spec", lambda name: has_pip)
    monkeypatch.setattr(errors, "sys", SimpleNamespace(platform=platform, executable="/my env/python"))
    monkeypatch.setattr(errors.shutil, "which", lambda name: gpu)
    command = errors.how_to_install("deep", with_torch=True).partition("run: ")[2]
    assert command.startswith('"/my env/python" -m pip ' if has_pip else 'uv pip install --python "/my env/python"')
    assert ("cpu" in command) == (platform == "linux" and not gpu) and "cpu" not in errors.how_to_install("hdf5")
