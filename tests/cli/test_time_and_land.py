"""The tables' time and hectares, from the commands."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from batch_runs import rows

from treebrush.algorithms.data.errors import InputError
from treebrush.main import main
from treebrush.project.editing.calibration import typed_interval


def column(path, name):
    return [row.get(name) for row in rows(path)]


def test_a_films_times_reach_the_tables_of_a_batch_and_of_its_masks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film = np.random.default_rng(0).integers(40, 60, (3, 48, 48), np.uint8)
    film[:, :, 24:] += 120
    strokes = np.zeros((48, 48), np.uint8)
    strokes[5:40, 8:12], strokes[5:40, 36:40] = 1, 2
    PIL.Image.fromarray(strokes).save("strokes.png")
    tifffile.imwrite("first.tif", film[0])
    tifffile.imwrite("film.tif", film, imagej=True, metadata={"axes": "TYX", "finterval": 2, "tunit": "min"})
    assert not main(["train", "first.tif", "--strokes", "strokes.png", "-o", "model.tbmodel"])
    for command, step in (
        ("apply model.tbmodel film.tif", 120),
        ("apply model.tbmodel film.tif --frame-interval 1.5 h", 5400),  # which the kept result does not have
    ):
        assert not main([*command.split(), "-o", "out"])
        assert not main(["measure", "out/film.tif", "-o", "again"])
        for table in ("out/classes.csv", "out/objects.csv", "again/classes.csv"):
            assert sorted(set(map(float, column(tmp_path / table, "time_s")))) == [0, step, 2 * step]
    assert not main(["measure", "out/film.tif", "strokes.png", "--frame-interval", "50", "ms", "-o", "mixed"])
    assert column(tmp_path / "mixed/classes.csv", "time_s") == ["0", "0", "0.05", "0.05", "0.1", "0.1", "", ""]


@pytest.mark.parametrize(("unit", "hectares"), [("m", ["2", "6"]), ("um", [None, None])])
def test_land_is_also_given_in_hectares(tmp_path, unit, hectares):
    mask = np.repeat([1, 2], [200, 600]).reshape(40, 20).astype(np.uint8)
    PIL.Image.fromarray(mask).save(path := tmp_path / "mask.png")
    assert not main(["measure", str(path), "--pixel-size", "10", "--unit", unit, "-o", str(tmp_path / "out")])
    for table in ("classes.csv", "objects.csv"):
        assert column(tmp_path / "out" / table, "hectares") == hectares


def test_a_frame_interval_needs_a_unit_of_time():
    assert [typed_interval(text) for text in ("30s", " 2,5 min", "2 days", "500 µs")] == [30, 150, 172_800, 5e-4]
    for text in ("30", "5 m", "0 s", "-1 s", "nan s", "1,000 s", "h", "1e99 d"):
        with pytest.raises(InputError, match="no frame interval"):
            typed_interval(text)
