"""Projects and models that 0.1.0 saved on files which it misread.

The archive also has the pixels that 0.1.0 saw under the strokes, and the masks that its models gave.
"""

import csv
import io
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from instrument_files import TRUTH, discs, gdal, imagej, misread_by_the_first_release, signed
from numpy.testing import assert_array_equal

from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.images import read_image
from treebrush.formats.masks import write_mask
from treebrush.formats.packing import pack, unpack
from treebrush.formats.strokes import read_mask
from treebrush.project.entry import ImageEntry, Look, ObjectExample
from treebrush.project.images.conversion import Conversion, Outline
from treebrush.project.images.old_models import corrected
from treebrush.project.images.sources import open_source
from treebrush.project.models import apply_model, predict, read_model, train_model, write_model
from treebrush.project.storing.links import Fingerprint, inspect
from treebrush.project.storing.migration import migrated
from treebrush.project.storing.project_file import load_project, save_project
from treebrush.project.storing.records import ImageRecord
from treebrush.project.storing.recovery import leftovers

MODELS = ["signed", "density", "micro-manager", "degrees", "mercator", "companion", "infrared"]
PROJECTS = [*MODELS, "positions", "films", "volumes", "thumbnail", "names", "named"]
STAYING = ["companion", "infrared", "thumbnail", "names"]


@pytest.fixture
def files(tmp_path):
    with zipfile.ZipFile(Path(__file__).parent / "fixtures/version-1-misread.zip") as archive:
        archive.extractall(tmp_path)
    return {name: path for name, (path, _) in misread_by_the_first_release(tmp_path).items()}


def seen(folder, name):
    with np.load(folder / "seen.npz") as arrays:
        return arrays[name]


def painted_pixels(project):
    (entry,) = (each for each in project.images if each.strokes)
    ((plane, strokes),), image = entry.strokes.items(), open_source(entry)
    assert not entry.misfit(image)
    pixels = image.read(plane=plane)[strokes.read() > 0]
    return image.value_calibration.undone(pixels) if image.value_calibration else pixels


@pytest.mark.parametrize("name", PROJECTS)
def test_strokes_stay_on_their_pixels_and_are_saved_so(tmp_path, files, name):
    project = load_project(tmp_path / f"{name}.treebrush")
    assert_array_equal(painted_pixels(project), seen(tmp_path, f"{name}-painted"))
    assert ("as_of" in project.images[0].options) == (name in STAYING)
    save_project(project, tmp_path / "again.treebrush")
    assert load_project(tmp_path / "again.treebrush") == project


@pytest.mark.parametrize("name", PROJECTS)
def test_strokes_stay_on_the_pixels_of_an_image_that_turns_up_later(tmp_path, files, name):
    (tmp_path / "images").rename(tmp_path / "away")
    project = load_project(tmp_path / f"{name}.treebrush")
    (tmp_path / "away").rename(tmp_path / "images")
    assert_array_equal(painted_pixels(project), seen(tmp_path, f"{name}-painted"))


@pytest.mark.parametrize(("name", "axes"), [("positions", ""), ("films", "T"), ("volumes", "Z")])
def test_positions_become_images(tmp_path, files, name, axes):
    entries = load_project(tmp_path / f"{name}.treebrush").images
    assert [(each.options["dataset"], open_source(each).stack_axes) for each in entries] == [(n, axes) for n in "123"]
    assert [each.examples for each in entries] == [(ObjectExample(1, 16, 16, 1),) * (name == "volumes"), (), ()]


@pytest.mark.parametrize("names", ["t0 t1 t2 t3", "c0 c1 c2 c3", "c0_z0 c0_z1 c1_z0 c1_z1", "s0_z0 s0_z1 s1_z0 s1_z1"])
def test_a_folder_stays_the_volume_that_was_painted_whatever_its_names_say(tmp_path, names):
    for at, name in enumerate(names.split()):
        np.save(tmp_path / f"{name}.npy", np.full((9, 9), at, np.uint8))
    seen = {tmp_path: Fingerprint.of(tmp_path)}
    (tmp_path / "overview.nii").write_bytes(b"0.1.0 did not see this file")
    (entry,) = migrated([ImageEntry(tmp_path, strokes={2: Strokes.from_array(np.eye(9, dtype=int))})])
    image = open_source(entry)
    assert (image.stack_axes, [image.read(plane=at).max() for at in range(image.planes)]) == ("Z", [0, 1, 2, 3])
    assert not inspect([tmp_path], seen, [entry]).changed


def test_unsaved_work_is_migrated_too(tmp_path, files):
    with closing(sqlite3.connect(tmp_path / "positions.recovery")) as database, database:
        record = unpack(io.BytesIO(database.execute("SELECT data FROM images").fetchone()[0]), ImageRecord)
        database.execute("UPDATE images SET data = ?", [pack(replace(record, link=str(files["positions"])))])
    recovered = leftovers(tmp_path)[0].read()
    assert (len(recovered.project.images), recovered.lost) == (3, 0)
    assert_array_equal(painted_pixels(recovered.project), seen(tmp_path, "positions-painted"))


def test_contrast_follows_the_values_and_a_misread_size_goes(tmp_path, files):
    assert load_project(tmp_path / "signed.treebrush").images[0].looks == (Look("#ffffff", -1000, 400),)
    assert load_project(tmp_path / "micro-manager.treebrush").images[0].pixel_size is None


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("suffix", ["tbmodel", "treebrush"])
def test_a_model_fits_its_image_in_a_batch(tmp_path, files, name, suffix):
    project = tmp_path / f"{name}.treebrush"
    save_project(load_project(project), project)  # the images were written anew, and their bytes may differ
    (outcome,) = apply_model(tmp_path / f"{name}.{suffix}", [files[name]], tmp_path / "masks")
    assert outcome.status == "done", outcome.messages
    assert np.mean(read_mask(outcome.mask).labels != seen(tmp_path, f"{name}-mask")) < 0.005


def test_an_old_model_measures_in_todays_values_and_sizes(tmp_path, files):
    for name, column, value in (("signed", "mean_intensity", 400), ("micro-manager", "area", np.sum(TRUTH == 2) / 16)):
        apply_model(tmp_path / f"{name}.tbmodel", [files[name]], tmp_path / name)
        with (tmp_path / name / "objects.csv").open(encoding="utf-8-sig") as table:
            assert float(list(csv.DictReader(table))[-1][column]) == pytest.approx(value, rel=0.05)


def zoom(model, path):
    image = read_image(path)
    return Conversion.of(Outline.of(image), corrected(model.traits, image)).zoom


def test_only_an_old_model_takes_web_mercators_metres_for_its_own(tmp_path, files):
    write_mask(tmp_path / "truth.png", TRUTH, read_image(files["mercator"]), {}, {})
    true_to_scale = gdal(tmp_path / "utm.tif", discs(60, 150, np.uint8))
    write_model(tmp_path / "new.tbmodel", train_model([true_to_scale], [tmp_path / "truth.png"], tune=False))
    assert zoom(read_model(tmp_path / "new.tbmodel"), files["mercator"]) == pytest.approx((0.5, 0.5), rel=0.01)
    assert zoom(read_model(tmp_path / "mercator.tbmodel"), files["mercator"]) == (1, 1)
    coarser = gdal(tmp_path / "coarser.tif", discs(60, 150, np.uint8), "EPSG:4326", (3e-4, 0, 10, 0, -3e-4, 60))
    assert zoom(read_model(tmp_path / "degrees.tbmodel"), coarser) == pytest.approx((3, 3))


def test_calibrated_images_fit_plain_ones_of_their_kind(tmp_path):
    grey, ct = discs(60, 150, np.uint8), discs(-1000, 400, np.int16)
    plain, dense = imagej(tmp_path / "a.tif", grey, 20), imagej(tmp_path / "b.tif", grey, 21)
    write_mask(truth := tmp_path / "truth.png", TRUTH, read_image(plain), {}, {})
    shutil.copy(truth, tmp_path / "again.png")
    model = train_model([dense, plain], [truth, tmp_path / "again.png"], tune=False)
    assert np.mean(predict(model, read_image(dense)) == TRUTH) > 0.99
    model = train_model([signed(tmp_path / "ct.tif", ct)], [truth], tune=False)
    assert np.mean(predict(model, ct) == TRUTH) > 0.99


@pytest.mark.parametrize("name", ["companion", "world file"])
def test_an_image_inside_a_project_brings_the_files_that_describe_it(tmp_path, files, name):
    (entry,) = (project := load_project(tmp_path / "companion.treebrush")).images
    entry = replace(entry, options={}, path=files["named"] if name == "world file" else entry.path)
    files["named"].with_suffix(".tfw").write_text("2\n0\n0\n-2\n1\n1\n")
    before = open_source(entry)
    save_project(replace(project, images=(entry,)), tmp_path / "whole.treebrush", embed=True)
    shutil.rmtree(tmp_path / "images")
    after = open_source(load_project(tmp_path / "whole.treebrush").images[0])
    assert before.geo or before.pixel_size
    assert (after.geo, after.pixel_size, after.stack_shape) == (before.geo, before.pixel_size, before.stack_shape)
