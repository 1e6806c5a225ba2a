from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import tifffile
from batch_runs import rows
from particles import DISCS, MATRIX, NEEDLES, PARTICLE, SHAPE, box, changed, painted_project, particles
from skimage import draw

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.objects.counting import PLAIN_COUNTING, Counting, ObjectEdit
from treebrush.algorithms.objects.measures import GROUPS, Marker, Measures
from treebrush.formats.image import Image
from treebrush.formats.strokes.regions import read_objects
from treebrush.main import main
from treebrush.project import Options, apply_model, save_project
from treebrush.project.editing.objects import classes_for, with_objects
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.exports import Exports
from treebrush.project.results.masking import Masks
from treebrush.project.workbench import Workbench

PAIR = (130, 40), (130, 60)
MICRONS = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}


@pytest.fixture
def project(tmp_path):
    pixels = particles()[0]
    for centre in PAIR:
        pixels[draw.disk(centre, 12)] = 180
    return painted_project(tmp_path, pixels, **MICRONS)


def analysed(project):
    return Analyser(Masks(Workbench())).measured(project, project.images[0], 0)


def test_the_background_has_no_objects_and_touching_ones_come_apart_unless_the_work_is_old(project):
    new, old, chosen = (analysed(replace(project, counting=each)) for each in (Counting(), PLAIN_COUNTING, Counting(2)))
    assert new.background == MATRIX and new.report.classes.objects.tolist() == [0, 16]
    assert old.report.classes.objects.tolist() == [2, 15]
    assert chosen.report.classes.objects.tolist() == [2, 0]


def test_a_batch_gives_the_window_s_objects_and_tables_and_notices_a_further_edit(project, tmp_path):
    imported = np.zeros((30, 40), np.uint16)
    imported[5:15, 5:15], imported[5:15, 15:30] = 1, 2
    classes = classes_for(imported, PARTICLE, MATRIX, None)
    entry = with_objects(project.images[0], SHAPE, 0, Region(120, 90, 150, 130), imported, classes)
    edits = ObjectEdit("merge", 0, PAIR), ObjectEdit("delete", 0, (DISCS[0],))
    project = changed(project.with_images([entry]), edits=edits, regions=box(0, 0, 160, 128), region_names=("=Left",))
    project = replace(project, measures=Measures(tuple(GROUPS), markers=(Marker("Long", "aspect_ratio", 3),)))
    save_project(project, path := tmp_path / "work.treebrush")
    (window := tmp_path / "window").mkdir()
    Exports(Analyser(Masks(Workbench())), project, project.images[0]).tables(window)
    apply_model(path, [project.images[0].path], batch := tmp_path / "batch", Options(objects=True))
    numbers = tifffile.imread(batch / "particles.objects.tif")
    assert numbers.max() == 16 and numbers[PAIR[0]] == numbers[PAIR[1]] and not numbers[DISCS[0]]
    assert np.array_equal(numbers[120:150, 90:130] - (numbers[130, 100] - 1) * (imported > 0), imported)
    assert np.mean(numbers == tifffile.imread(window / "particles.objects.tif")) > 0.999
    for name in ("objects.csv", "figures.csv", "thickness.csv"):
        assert rows(batch / name)[0].keys() == rows(window / name)[0].keys()
    counts = [(row["region"], row["objects"], row["Long_positive"]) for row in rows(batch / "figures.csv")]
    assert counts == [("All", "16", "6"), ("Elsewhere", "8", "3"), ("'=Left", "8", "3")]
    assert tifffile.imread(window / "particles.thickness.tif")[NEEDLES[0]] == pytest.approx(3.5, abs=0.6)
    save_project(changed(project, edits=edits[:1]), path)
    (outcome,) = apply_model(path, [project.images[0].path], batch, Options(objects=True))
    assert outcome.status == "done" and tifffile.imread(batch / "particles.objects.tif").max() == 17


def test_a_marker_s_threshold_keeps_its_unit_and_names_a_missing_column(project):
    def positives(*marker):
        report = analysed(replace(project, measures=Measures(markers=(Marker("Big", *marker),)))).report
        return report.object_columns()["Big_positive"], report.objects.areas

    flags, areas = positives("area", 70e6, "nm")
    assert np.array_equal(flags, areas >= 70) and 0 < flags.sum() < len(flags)
    with pytest.raises(InputError, match="is in px, but"):
        positives("area", 70, "px")
    with pytest.raises(InputError, match="needs the column solidity"):
        positives("solidity", 0.5)


def test_label_images_are_read_whatever_their_numbers(tmp_path):
    image, labels = Image.from_array(np.zeros((4, 6), np.uint8)), np.zeros((4, 6), np.int32)
    labels[0, :2], labels[0, 2:4], labels[3] = 5, 2_000_000, 70_000
    tifffile.imwrite(tmp_path / "stardist.tif", labels)
    PIL.Image.fromarray(labels > 0).save(tmp_path / "binary.png")
    assert read_objects(tmp_path / "stardist.tif", image)[0, [0, 0, 3, 1], [0, 2, 0, 0]].tolist() == [1, 3, 2, 0]
    assert read_objects(tmp_path / "binary.png", image)[0, [0, 0, 3, 1], [0, 2, 0, 0]].tolist() == [1, 1, 2, 0]
    for wrong, cause in ((labels * 0, "holds no objects"), (labels.T, "4 x 6")):
        tifffile.imwrite(tmp_path / "wrong.tif", wrong)
        with pytest.raises(InputError, match=cause):
            read_objects(tmp_path / "wrong.tif", image)


def test_the_command_counts_each_object_in_one_region(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIL.Image.fromarray(particles()[1] == PARTICLE).save("mask.png")
    PIL.Image.fromarray(box(0, 0, 160, 128, 3).read().astype(np.uint8) + 1).save("zones.png")
    options = "--count-in zones.png --count-in Top=0,0,300,32 --columns shape thickness --marker Round circularity 0.9"
    assert not main(f"measure mask.png -o out --pixel-size 2 --unit um {options}".split())
    figures = {row["region"]: row for row in rows(tmp_path / "out" / "figures.csv")}
    assert {name: row["objects"] for name, row in figures.items()} == {
        "All": "14",
        "Region 1": "5",
        "Region 4": "3",
        "Top": "6",
    }
    assert float(figures["Top"]["density"]) == pytest.approx(6 / (4 * 300 * 32))
    assert float(figures["All"]["Round_percent_positive"]) == pytest.approx(100 * 7 / 14)
    assert float(figures["Top"]["d50"]) == pytest.approx(44, abs=1)
    assert tifffile.imread("out/mask.thickness.tif")[DISCS[0]] == pytest.approx(40, abs=3)
