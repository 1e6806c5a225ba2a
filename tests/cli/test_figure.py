from pathlib import Path

import numpy as np
import pytest
import tifffile
from specimens import loaded

from treebrush.main import main


@pytest.fixture(autouse=True)
def film(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mask = np.ones((2, 50, 100), np.uint8)
    mask[1, :, 50:] = 2
    tifffile.imwrite("mask.tif", mask, photometric="minisblack")
    metadata = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite("film.tif", mask * np.uint16(900), imagej=True, resolution=(2, 2), metadata=metadata)


def test_a_frame_is_drawn_stretched_with_its_files_scale_and_a_bare_class():
    command = "figure film.tif mask.tif -o f.png --plane 2 --hide 2 --width 127 --dpi 200 --values classes"
    assert main(command.split()) == 0
    pixels = loaded("f.png")
    assert pixels.shape[1] == 1000 and (pixels[9, 900] == 255).all() and np.ptp(pixels[9, 9]) > 50
    assert (pixels[:500] == 0).all(axis=2).sum(axis=1).max() == 200  # 10 of its 50 µm


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ("-o f.png", "--plane from 1 to 2"),
        ("-o f.png --plane 1 --hide pore", "no class 'pore'"),
        ("-o f.png --plane 1 --width 0", "20 to 1000 mm"),
        ("-o f.svg --plane 1", "Use .png"),
        ("-o film.tif --plane 1", "film.tif"),
    ],
)
def test_what_cannot_be_drawn_is_refused(options, why, capsys):
    assert main(["figure", "film.tif", "mask.tif", "--values", "classes", *options.split()]) == 1
    assert why in capsys.readouterr().err and len(list(Path().iterdir())) == 2
