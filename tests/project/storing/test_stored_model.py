"""A model that any release stored must keep giving its mask, whatever becomes of the features and the field."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from treebrush.algorithms.features import weights
from treebrush.project.models import predict, read_model, write_model

FIXTURES = Path(__file__).parent / "fixtures"
real_model = pytest.mark.skipif(
    not weights.installed() or weights.locate(download=False) is None, reason="needs the deep extra and its weights"
)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("version-1", files("treebrush.resources.samples") / "textures.png"),
        ("version-1-phases", FIXTURES / "version-1-phases.png"),  # focused, with several phases a class, and no rims
        ("version-1-thin", FIXTURES / "version-1-thin.png"),
        ("version-2", FIXTURES / "version-1-phases.png"),
        pytest.param("version-1-deep", FIXTURES / "version-1-deep.png", marks=real_model),
    ],
)
def test_a_stored_model_gives_the_mask_that_it_gave_and_can_be_saved_again(tmp_path, name, image):
    model, pixels = read_model(FIXTURES / f"{name}.tbmodel"), np.array(Image.open(str(image)))
    mask = predict(model, pixels)
    assert (mask != np.array(Image.open(FIXTURES / f"{name}-mask.png"))).mean() < 0.005
    write_model(tmp_path / "again.tbmodel", model)
    assert np.array_equal(predict(read_model(tmp_path / "again.tbmodel"), pixels), mask)


@pytest.mark.parametrize(("name", "last"), [("phases", "intensity"), ("thin", "ridge"), ("deep", "pretrained")])
def test_a_version_1_model_opens_with_all_its_networks(name, last):
    experts = read_model(FIXTURES / f"version-1-{name}.tbmodel").model.experts
    assert [each.name for each in experts if each.weight] == ["fine", "context", last]
