"""The commands on files of many scenes, on sets of files, and on scans."""

import csv
import json
import shutil
from itertools import product

import nibabel
import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal
from vendor_files import write_lif, write_series

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import Strokes
from treebrush.main import main
from treebrush.project.images.sources import entries_for, open_source
from treebrush.project.project import Project
from treebrush.project.storing.project_file import load_project, save_project
from treebrush.project.storing.reopening import reopen

TRUTH = np.repeat([[1] * 24 + [2] * 24], 40, 0).astype(np.uint8)
STROKES = np.where(np.isin(np.arange(48), (4, 5, 6, 40, 41, 42)), TRUTH, 0).astype(np.uint8)


def picture(seed=0, contrast=60):
    return (contrast * TRUTH + np.random.default_rng(seed).integers(20, 40, TRUTH.shape)).astype(np.uint16)


def run(*words):
    return main([str(word) for word in words])


def files_in(folder):
    with (folder / "classes.csv").open(encoding="utf-8-sig") as table:
        return list(dict.fromkeys(row["file"] for row in csv.DictReader(table)))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Three fields of two channels, strokes for them, and a model of one grey image."""
    (fields := (folder := tmp_path_factory.mktemp("work")) / "fields").mkdir()
    for site, wave in product((1, 2, 3), (1, 2)):
        tifffile.imwrite(fields / f"A01_s{site}_w{wave}.tif", picture(site + 9 * wave, 60 * (wave - 1)))
    PIL.Image.fromarray(STROKES).save(strokes := folder / "strokes.png")
    assert not run("train", fields / "A01_s1_w2.tif", "--strokes", strokes, "--no-tune", "-o", folder / "grey.tbmodel")
    return folder


def test_the_files_of_a_field_are_one_image_in_every_command(work, tmp_path, capsys):
    fields, model, out = work / "fields", tmp_path / "m.tbmodel", tmp_path / "out"
    first = sorted(fields.glob("A01_s1*"))
    assert not run("train", *first, "--strokes", work / "strokes.png", "--no-tune", "-o", model)
    assert not run("apply", model, fields, "-o", out)
    assert "read as A01_s{position}_w{c}.tif. 6 files are 3 images of 2 channels." in capsys.readouterr().err
    assert files_in(out) == ["A01_s1.tif", "A01_s2.tif", "A01_s3.tif"]
    assert np.mean(tifffile.imread(out / "A01_s2.tif") == TRUTH) > 0.95
    assert not run("measure", out, "--images", fields, "-o", tmp_path / "tables")
    assert files_in(tmp_path / "tables") == files_in(out)
    words = "--pattern", "*_w{c}.tif", "--strokes", work / "strokes.png", "--no-tune", "-o", tmp_path / "m.tif"
    assert not run("segment", first[0], *words)  # its first channel alone shows nothing
    assert np.mean(tifffile.imread(tmp_path / "m.tif") == TRUTH) > 0.95


def test_a_model_of_one_channel_does_not_count_channels_as_fields(work, tmp_path, capsys):
    words = "apply", work / "grey.tbmodel", work / "fields", "-o"
    assert run(*words, tmp_path / "a") and "A01_s{position}_w{c=1}.tif" in capsys.readouterr().err
    assert not run(*words, tmp_path / "b", "--pattern", "*_w{c=2}.tif")
    assert files_in(tmp_path / "b") == ["A01_s1.tif", "A01_s2.tif", "A01_s3.tif"]
    assert json.loads((tmp_path / "b/record.json").read_text())["left_out"] == [f"A01_s{n}_w1.tif" for n in (1, 2, 3)]
    assert not run(*words, tmp_path / "c", "--pattern", "none")
    assert len(files_in(tmp_path / "c")) == 6


def test_chosen_files_bring_no_others(tmp_path):
    for at in range(4):
        tifffile.imwrite(tmp_path / f"film_t{at}.tif", picture(at))
    (entry,) = entries_for([tmp_path / "film_t1.tif", tmp_path / "film_t2.tif"])
    assert (entry.name, open_source(entry).stack_shape) == ("film.tif", (2,))


def test_a_batch_takes_every_scene_and_keeps_each_when_run_again(work, tmp_path, capsys):
    path = write_lif(tmp_path / "day.lif", {"left": ("YX", picture(1)), "a/b": ("YX", picture(2)[:, ::-1].copy())})
    for told in ("2 segmented, 0 kept", "0 segmented, 2 kept"):
        assert not run("apply", work / "grey.tbmodel", path, "-o", tmp_path / "out")
        assert told in capsys.readouterr().out
    assert files_in(tmp_path / "out") == ["day.lif (left)", "day.lif (a/b)"]
    assert np.mean(tifffile.imread(tmp_path / "out/day-a_b.tif") == TRUTH[:, ::-1]) > 0.95


def test_a_dicom_folder_gives_one_nifti_mask(work, tmp_path):
    write_series(tmp_path / "ct", [picture(at) for at in range(3)], [0, 2, 4], SeriesDescription="Chest")
    assert not run("apply", work / "grey.tbmodel", tmp_path / "ct", "-o", tmp_path / "out")
    mask = nibabel.load(tmp_path / "out/ct Series_3_Chest.nii.gz")
    assert mask.shape == (48, 40, 3) and mask.header.get_zooms() == pytest.approx((0.7, 0.5, 2))
    assert not run("measure", tmp_path / "out", "-o", tmp_path / "tables")
    assert files_in(tmp_path / "tables") == ["ct Series_3_Chest.nii.gz"]


def test_a_caption_is_flagged_until_it_is_excluded(work, tmp_path, capsys):
    tifffile.imwrite(tmp_path / "a.tif", picture())
    (tmp_path / "a.txt").write_text("[SemImageFile]\nDataSize=48x32\nPixelSize=5\n")
    assert not run("apply", work / "grey.tbmodel", tmp_path / "a.tif", "-o", tmp_path / "with")
    assert "caption strip" in capsys.readouterr().err
    assert not run("apply", work / "grey.tbmodel", tmp_path / "a.tif", "-o", tmp_path / "out", "--exclude-captions")
    assert "caption strip" not in capsys.readouterr().err
    assert_array_equal(tifffile.imread(tmp_path / "out/a.tif").all(1), np.arange(40) < 32)


@pytest.mark.parametrize("embed", [False, True])
def test_a_project_keeps_a_set_and_notices_a_change_to_any_of_its_files(work, tmp_path, embed):
    fields = shutil.copytree(work / "fields", tmp_path / "fields")
    entry = entries_for([fields])[1].with_strokes({0: Strokes.from_array(STROKES)})
    pixels = open_source(entry).read()
    save_project(Project(images=(entry,)), path := tmp_path / "a.treebrush", embed)
    assert reopen(path)[0].images[0].options == entry.options
    tifffile.imwrite(fields / "A01_s2_w2.tif", picture(99))
    if embed:
        assert_array_equal(open_source(load_project(path).images[0]).read(), pixels)
    else:
        with pytest.raises(InputError, match="has changed"):
            reopen(path)
