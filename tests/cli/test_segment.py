"""`segment`, `train` and `apply`, from arguments to files."""

import argparse
import json
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from specimens import blobs, entry_for, loaded, photographed, project_of, saved, scribbled, wrong

from treebrush.algorithms import InputError, Segmenter, Settings
from treebrush.algorithms.tuning.plan import Plan
from treebrush.formats.model_file import read_model
from treebrush.formats.strokes import read_mask
from treebrush.project.models import load_model
from treebrush.project.storing.project_file import Document, save_project, write_document

TRUTH = blobs((96, 128))
PIXELS, STROKES = photographed(TRUTH, noise=50), scribbled(TRUTH)


def run(line):
    name, *arguments = line.split()
    command, parser = import_module(f"treebrush.cli.{name}"), argparse.ArgumentParser()
    command.configure(parser)
    return command.run(parser.parse_args(arguments)) or 0


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "a.png", PIXELS), saved(tmp_path / "s.png", STROKES), saved(tmp_path / "truth.png", TRUTH)
    saved(tmp_path / "one.png", STROKES * (STROKES == 1)), saved(tmp_path / "small.png", STROKES[:50])
    (tmp_path / "wrong.json").write_text('{"smoothnig": 3}')
    return tmp_path


def test_segment_gives_the_segmenters_mask(folder):
    segmenter, own = Segmenter(PIXELS), {"smoothing": 2, "repetitions": 1}
    (folder / "own.json").write_text(json.dumps(own), "utf-8-sig")
    for options, settings in {
        "--no-tune": Settings(),
        "": segmenter.tune(STROKES),
        "--truth truth.png": segmenter.tune(STROKES, truth=TRUTH),
        "--settings own.json": segmenter.tune(STROKES, Plan(Settings(**own), frozenset(own))),
    }.items():
        run(f"segment a.png --strokes s.png -o m.png --posteriors p.tif {options}")
        expected = segmenter.segment(STROKES, settings)
        assert_array_equal(loaded("m.png"), expected.mask)
        assert_array_equal(tifffile.imread("p.tif").transpose(1, 2, 0), expected.posteriors)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment a.png --strokes one.png -o m.png", "one.png holds only one class"),
        ("segment a.png --strokes small.png -o m.png", "small.png is 128 x 50"),
        ("segment a.png --strokes s.png -o s.png", "one of the inputs"),
        ("segment a.png --strokes s.png -o m.jpg", "with loss"),
        ("segment a.png --strokes s.png -o m.tif --posteriors m.tif", "its own name"),
        ("segment a.png --strokes s.png -o m.png --posteriors no/p.tif", "does not exist"),
        ("segment a.png --strokes s.png -o m.png --settings wrong.json", "wrong.json: There is no setting"),
        ("segment a.png --strokes s.png -o m.png --settings s.png", "s.png is not JSON"),
        ("train a.png -o m", "needs its strokes"),
        ("train a.png a.png --strokes s.png -o m", "2 images but 1"),
        ("train a.png --strokes s.png -o a.png", "one of the inputs"),
        ("train a.png --strokes s.png -o theirs.ilp", "named like"),
        ("segment a.png --strokes s.png -o m.tif --posteriors M.TIF", "its own name"),
        ("apply s.png a.png -o out", "s.png is no model"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(folder, line, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match=cause):
        run(line)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_train_pairs_strokes_by_name_and_apply_reports_a_bad_file(folder, capsys):
    for name, seed in (("a1", 1), ("a10", 2)):
        truth = blobs((64, 64 + seed), seed)
        (
            saved(folder / f"{name}.png", photographed(truth, noise=50)),
            saved(folder / f"{name}_s.png", scribbled(truth, 8)),
        )
    run("train a1.png a10.png --strokes a10_s.png a1_s.png -o m.tbmodel")
    assert run("apply m.tbmodel a.png missing.png -o out") == 1
    assert "missing.png does not exist" in capsys.readouterr().err
    assert wrong(loaded("out/a.png"), TRUTH) < 0.1
    assert run("apply m.tbmodel wrong.json -o nothing/here") == 1
    assert not (folder / "nothing").exists()


def test_a_project_trains_and_applies_with_its_own_settings(folder):
    project = project_of(entry_for(folder / "a.png", {0: STROKES})).with_settings_by_hand(repetitions=0, position=0)
    save_project(project, folder / "work.treebrush")
    (
        run("train work.treebrush -o m.tbmodel"),
        run("apply m.tbmodel a.png -o one"),
        run("apply work.treebrush a.png -o two"),
    )
    assert_array_equal(loaded("one/a.png")[STROKES == 0], loaded("two/a.png")[STROKES == 0])
    expected = Segmenter(PIXELS).segment(STROKES).independent.argmax(axis=2) + 1
    assert wrong(loaded("one/a.png"), expected) < 0.001


def test_a_folder_of_slices_is_one_stack_and_its_gap_is_reported(folder, capsys):
    truth = blobs((5, 64, 64), size=5)
    for number, pixels in zip((7, 8, 9, 10, 13), photographed(truth), strict=True):
        saved(folder / f"scan/z{number}.png", pixels)
    strokes = np.array([scribbled(plane, 8) * (z == 2) for z, plane in enumerate(truth)])
    tifffile.imwrite("s.tif", strokes, imagej=True, metadata={"axes": "ZYX"})
    for line in (
        "segment scan --strokes s.tif -o m.tif",
        "train scan --stack --strokes s.tif -o m.tbmodel --no-tune",
        "apply m.tbmodel scan --stack -o out",
    ):
        assert run(line) == 0
        assert "missing: 11 to 12" in capsys.readouterr().err
    assert max(wrong(read_mask(path).labels, truth) for path in ("m.tif", "out/scan.tif")) < 0.08


def test_a_project_saved_before_tuning_ended_is_tuned_as_the_window_would(folder):
    interim, path = Settings(smoothing=1.5, repetitions=1), folder / "work.treebrush"
    project = replace(project_of(entry_for(folder / "a.png", {0: STROKES})), settings=interim)
    final = replace(Segmenter(PIXELS).tune(STROKES), position=None)
    assert final != interim
    for tuned, auto_tune, expected in ((False, True, final), (True, True, interim), (False, False, interim)):
        write_document(replace(project, auto_tune=auto_tune), Document(tuned=tuned), path)
        run("train work.treebrush -o m.tbmodel")
        assert read_model("m.tbmodel").settings == load_model(path).settings == expected


def test_a_volume_takes_a_typed_size_with_its_own_slice_spacing_or_a_typed_one(folder, capsys):
    saved(folder / "labels/a.png", STROKES), (folder / "s.json").write_text('{"repetitions": 2.0}')
    run("train a.png --strokes labels --settings s.json --no-tune -o m.tbmodel")
    volume, axes = np.stack([PIXELS[:40, :50]] * 3), {"axes": "ZYX"}
    tifffile.imwrite("bare.tif", volume, imagej=True, metadata=axes)
    tifffile.imwrite("v.tif", volume, imagej=True, resolution=(4, 4), metadata=axes | {"spacing": 2, "unit": "um"})
    for name, size, depth in (("v", "500 nm", 2000), ("v", "0,5x0,5x3 um", 3), ("bare", "0.5x0.5x3 um", 3)):
        assert run(f"apply m.tbmodel {name}.tif -o out --pixel-size {size}") == 0
        assert read_mask(f"out/{name}.tif").image.pixel_size.z == pytest.approx(depth)
    assert "slice spacing" not in capsys.readouterr().err
    run("apply m.tbmodel bare.tif -o out --pixel-size 0.5 um")
    assert "slice spacing is unknown" in capsys.readouterr().err


def test_no_posteriors_stay_if_the_mask_cannot_be_written(folder, monkeypatch):
    before = set(folder.iterdir())
    (folder / ".0123abcd.part.m.png").touch()  # as a killed run leaves it
    monkeypatch.setattr("treebrush.project.results.writing.write_mask", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("segment a.png --strokes s.png --no-tune -o m.png --posteriors p.tif")
    assert set(folder.iterdir()) == before


def test_a_model_never_replaces_another_project(folder):
    (folder / "work.treebrush").write_text("hours of painting")
    with pytest.raises(InputError, match=r"work\.treebrush"):
        run("train a.png --strokes s.png -o work.treebrush")
    assert (folder / "work.treebrush").read_text() == "hours of painting"


def test_masks_of_other_programs_serve_as_strokes_and_as_the_truth(folder):
    two = 1 + (TRUTH == 2)
    saved(folder / "two.png", np.uint8(scribbled(two))), saved(folder / "white.png", np.uint8(255) * (two == 2))
    saved(folder / "swapped.png", np.uint8(3 - two))
    segmenter = Segmenter(PIXELS)
    expected = segmenter.segment(scribbled(two), segmenter.tune(scribbled(two), truth=two)).posteriors
    with pytest.raises(InputError, match=r"swapped\.png .* --truth-values 1=2,2=1"):
        run("segment a.png --strokes two.png -o m.png --truth swapped.png")
    for truth in ("white.png", "swapped.png --truth-values 1=2,2=1"):
        run(f"segment a.png --strokes two.png -o m.png --posteriors p.tif --truth {truth}")
        assert_array_equal(tifffile.imread("p.tif").transpose(1, 2, 0), expected)
    run("segment a.png --strokes white.png -o m.png --no-tune --values 0=rock,255=pore")
    assert read_mask("m.png").names == {1: "rock", 2: "pore"} and wrong(loaded("m.png"), two) == 0
    run("train a.png --strokes white.png -o m.tbmodel --no-tune")
    assert read_model("m.tbmodel").legend.names == {1: "Background", 2: "Object"}
