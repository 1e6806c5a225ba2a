import json
import shutil
import threading
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import roifile
import tifffile
from batch_runs import rows
from particles import DISCS, EXAMPLES, KINDS, NEEDLES, PARTICLE, RING, SPECK, box, changed, painted_project, particles
from skimage import measure

from treebrush.algorithms.compute.threads import Cancelled, cancellable, check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.tiles import tiling
from treebrush.project.entry import ImageEntry, ObjectExample
from treebrush.project.results import exports as exporting
from treebrush.project.results import finishing, masking, writing
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.exports import Exports
from treebrush.project.results.masking import Masks
from treebrush.project.workbench import Workbench

MICRONS = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}


def exports(project, index=0, plane=0, progress=lambda share: None):
    bench, entry = Workbench(), project.images[index]
    return Exports(Analyser(Masks(bench, progress)), project, entry, plane, (entry.path,))


def grey(pixels):
    return pixels.repeat(3, axis=2)


@pytest.fixture
def finishing_project(tmp_path):
    project = replace(painted_project(tmp_path, **MICRONS), clean_up=CleanUp(min_pixels=80, fill=(PARTICLE,)))
    return changed(project, excluded=box(150, 0, 160, 300), touch_ups={0: box(120, 10, 155, 12, PARTICLE)})


@pytest.fixture
def large(monkeypatch):
    """Every image counts as too large to hold."""
    monkeypatch.setattr(tiling, "WHOLE_BYTES", 1)
    monkeypatch.setattr(tiling, "LONGEST_SIDE", 256)
    monkeypatch.setattr(masking, "HELD_PIXELS", 1)
    monkeypatch.setattr(writing, "HELD_PIXELS", 1)
    monkeypatch.setattr(writing, "HELD_BYTES", 1)


def test_every_export_holds_the_same_finished_mask(tmp_path, finishing_project):
    shapely = pytest.importorskip("shapely.geometry")
    to = exports(finishing_project)
    to.mask(tmp_path / "mask.tif")
    mask = tifffile.imread(tmp_path / "mask.tif")
    assert (mask[RING], mask[SPECK], mask[125, 10]) == (2, 1, 2) and not mask[150:].any()
    assert np.mean(mask[:110] == particles()[1][:110]) > 0.995
    for number, path in enumerate(to.class_masks(tmp_path / "class.png"), 1):
        assert np.array_equal(np.asarray(PIL.Image.open(path)) > 0, mask == number)
    to.tables(tmp_path)
    labels = measure.label(mask == PARTICLE)
    areas = np.bincount(labels.ravel())[1:]
    assert np.array_equal(tifffile.imread(tmp_path / "particles.objects.tif"), labels)
    assert [float(row["area"]) for row in rows(tmp_path / "objects.csv")] == pytest.approx(areas / 4)
    assert float(rows(tmp_path / "classes.csv")[1]["area_fraction"]) == pytest.approx(np.mean(mask[:150] == 2))
    to.outlines(path := tmp_path / "outlines.geojson", "qupath")
    assert [shapely.shape(each["geometry"]).area for each in json.loads(path.read_text())["features"]] == list(areas)
    to.outlines(tmp_path / "rois.zip", "imagej")
    assert len(roifile.roiread(tmp_path / "rois.zip")) == len(areas)
    to.posteriors(tmp_path / "p.tif")
    posteriors = tifffile.imread(tmp_path / "p.tif")
    assert posteriors[(1, *SPECK)] > 0.5 and not posteriors[:, 150:].any()
    to.overlay(tmp_path / "overlay.png", grey)
    picture = np.asarray(PIL.Image.open(tmp_path / "overlay.png")).astype(int)
    assert picture[2 * RING[0], 2 * RING[1], 2] > picture[2 * RING[0], 2 * RING[1], 0] and np.ptp(picture[310, 9]) == 0


def test_the_tables_call_a_set_of_files_what_a_batch_calls_it(tmp_path):
    project = painted_project(tmp_path)
    for channel in (1, 2):
        shutil.copy(project.images[0].path, tmp_path / f"well_w{channel}.tif")
    exports(changed(project, path=tmp_path / "well_w1.tif", options={"pattern": "*_w{c}.tif"})).tables(tmp_path)
    assert {row["file"] for row in rows(tmp_path / "classes.csv")} == {"well.tif"}


def test_an_own_region_limits_the_tables_but_not_the_mask(tmp_path):
    to = exports(changed(painted_project(tmp_path), measured=box(0, 0, 55, 300)))
    to.tables(tmp_path)
    to.mask(tmp_path / "mask.tif")
    assert [row["objects"] for row in rows(tmp_path / "classes.csv")] == ["0", str(len(DISCS))]
    assert tifffile.imread(tmp_path / "mask.tif").all()


@pytest.mark.parametrize("cleans", [False, True])
def test_a_large_image_is_streamed_to_the_same_pixels(tmp_path, finishing_project, request, cleans):
    project = finishing_project if cleans else replace(finishing_project, clean_up=CleanUp())
    for name in ("whole", "tiled"):
        shares = []
        to = exports(project, progress=shares.append)
        to.mask(tmp_path / f"{name}.tif")
        to.posteriors(tmp_path / f"{name}-p.tif")
        request.getfixturevalue("large")
    with tifffile.TiffFile(tmp_path / "tiled.tif") as file:
        assert file.pages[0].is_tiled and 0.5 in shares
        assert np.mean(file.asarray() != tifffile.imread(tmp_path / "whole.tif")) < 1e-3
        assert file.asarray()[RING] == 1 + cleans and file.asarray()[125, 10] == 2
    assert np.abs(tifffile.imread(tmp_path / "tiled-p.tif") - tifffile.imread(tmp_path / "whole-p.tif")).mean() < 0.01


def test_beyond_memory_what_needs_whole_objects_is_refused(tmp_path, finishing_project, large, monkeypatch):
    for module in (finishing, exporting):
        monkeypatch.setattr(module, "WHOLE_PIXELS", 1000)
    monkeypatch.setattr(exporting, "OVERLAY_PIXELS", 10_000)
    (folder := tmp_path / "out").mkdir()
    to = exports(finishing_project)
    for export in (
        lambda: to.mask(folder / "m.tif"),
        lambda: to.tables(folder),
        lambda: to.class_masks(folder / "c.tif"),
    ):
        with pytest.raises(InputError, match=r"particles\.tif has .* limit"):
            export()
    assert not list(folder.iterdir())
    plain = exports(replace(finishing_project, clean_up=CleanUp()))
    plain.mask(folder / "m.tif")
    plain.overlay(folder / "o.png", grey)
    red, _, blue = PIL.Image.open(folder / "o.png").getpixel((DISCS[-1][1] // 3 * 5, DISCS[-1][0] // 3 * 5))
    assert blue > red


def test_a_cancelled_export_leaves_nothing(tmp_path, large):
    project, stop = painted_project(tmp_path), threading.Event()
    to = exports(project, progress=lambda share: (stop.set() if share else None, check_cancelled()))
    with pytest.raises(Cancelled), cancellable(stop):
        to.mask(tmp_path / "mask.tif")
    assert list(tmp_path.iterdir()) == [project.images[0].path]


@pytest.mark.parametrize(("axes", "shape"), [("ZYX", (4,)), ("TYX", (3,)), ("TZYX", (2, 3))])
def test_a_stack_keeps_its_axes_and_a_volume_is_measured_in_3d(tmp_path, axes, shape):
    pixels = np.broadcast_to(particles()[0], (*shape, *particles()[0].shape))
    project = painted_project(tmp_path, pixels, axes=axes, PhysicalSizeZ=2.0, **MICRONS)
    to = exports(changed(project, touch_ups={1: box(140, 10, 143, 13, PARTICLE)}), plane=1)
    to.mask(tmp_path / "mask.tif")
    to.posteriors(tmp_path / "p.tif")
    to.tables(tmp_path)
    to.outlines(tmp_path / "slice.zip", "imagej")
    to.outlines(path := tmp_path / "slice.geojson", "qupath")
    plane = {"ZYX": {"z": 1}, "TYX": {"t": 1}, "TZYX": {"t": 0, "z": 1}}[axes]
    assert json.loads(path.read_text())["features"][0]["geometry"]["plane"] == plane
    with tifffile.TiffFile(tmp_path / "mask.tif") as file:
        mask = file.asarray()
        assert (file.series[0].axes, mask.shape) == (axes, pixels.shape)
    assert tifffile.imread(tmp_path / "p.tif").shape == (*shape, 2, *pixels.shape[-2:])
    assert np.flatnonzero(mask[..., 141, 11] == PARTICLE).tolist() == [1]
    frames, size = mask if "T" in axes else [mask], "volume" if "Z" in axes else "area"
    counts = np.concatenate([np.bincount(measure.label(frame == PARTICLE).ravel())[1:] for frame in frames])
    assert [float(row[size]) for row in rows(tmp_path / "objects.csv")] == pytest.approx(
        counts / 4 * (1 + ("Z" in axes))
    )
    assert (
        len(roifile.roiread(tmp_path / "slice.zip"))
        == measure.label(mask.reshape(-1, *mask.shape[-2:])[1] == PARTICLE).max()
    )


def test_kinds_reach_every_export_and_other_images(tmp_path):
    project = changed(replace(painted_project(tmp_path), kinds=KINDS), examples=EXAMPLES)
    PIL.Image.fromarray(particles()[0].T).save(turned := tmp_path / "turned.png")
    project = project.with_images([ImageEntry(turned)])
    for index, order in ((1, -1), (0, 1)):
        to = exports(project, index)
        to.kinds(tmp_path / "kinds.png")
        kinds = np.asarray(PIL.Image.open(tmp_path / "kinds.png"))
        assert [kinds[at[::order]] for at in (*DISCS, *NEEDLES, (1, 1))] == [1] * 6 + [2] * 6 + [0]
    to.tables(tmp_path)
    assert {(row["kind"], row["kind_name"]) for row in rows(tmp_path / "objects.csv")} == {
        ("1", "'=1+1"),
        ("2", "<b>"),
    }
    to.outlines(path := tmp_path / "o.geojson", "qupath")
    names = {each["properties"]["classification"]["name"] for each in json.loads(path.read_text())["features"]}
    assert names == {"Class 2: =1+1", "Class 2: <b>"}
    to.outlines(tmp_path / "o.zip", "imagej")
    assert roifile.roiread(tmp_path / "o.zip")[0].name == "01 Class 2 =1+1"


def test_an_example_left_on_the_background_is_set_aside(tmp_path):
    project = changed(replace(painted_project(tmp_path), kinds=KINDS), examples=EXAMPLES)
    project = changed(project, touch_ups={0: box(10, 10, 50, 50, 1)})
    analyser, entry = exports(project).analyser, project.images[0]
    analysis = analyser.sorted(project, entry, analyser.measured(project, entry, 0))
    assert analysis.missed == {ObjectExample(0, *DISCS[0], 1)} and analysis.kind_image()[DISCS[0]] == 0
    assert analysis.kind_image()[NEEDLES[-1]] == 2


def test_no_export_replaces_an_input_or_takes_a_wrong_name(tmp_path):
    project = painted_project(tmp_path)
    to, image = exports(project), project.images[0].path
    before = image.read_bytes()
    (tmp_path / "objects.csv").hardlink_to(image)
    for export in (to.mask, to.posteriors, to.kinds, lambda p: to.overlay(p, grey), lambda p: to.outlines(p, "qupath")):
        with pytest.raises(InputError, match="inputs"):
            export(image)
    with pytest.raises(InputError, match="inputs"):
        to.tables(tmp_path)
    with pytest.raises(InputError, match="GeoJSON"):
        to.outlines(tmp_path / "work.treebrush", "qupath")
    with pytest.raises(InputError, match="map"):
        to.outlines(tmp_path / "map.geojson", "map")
    assert image.read_bytes() == before and len(list(tmp_path.iterdir())) == 2
