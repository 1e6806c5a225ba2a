"""A batch reports only what is so."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from batch_runs import PIXELS, SHAPE, TRUTH, record_in, rows, statuses
from numpy.testing import assert_array_equal
from specimens import entry_for, loaded, photographed, project_of, saved, scribbled, wrong

from treebrush.algorithms import InputError
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.model_file import Exclusion
from treebrush.main import main
from treebrush.project.batches.batch import Batch
from treebrush.project.entry import ImageEntry
from treebrush.project.images.conversion import Conversion, Outline
from treebrush.project.models import Options, apply_model, load_model, predict, read_model, train_model, write_model
from treebrush.project.storing.project_file import save_project

STAINS = {"DAPI": PIXELS, "Actin": photographed(3 - TRUTH), "GFP": photographed(np.ones_like(TRUTH))}
SPOT = Strokes.from_array(np.pad(np.ones((6, 8)), ((0, 90), (0, 120))))
HALF_MICRON = PixelSize(0.5, 0.5, "µm", "typed")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def stained(path, stains, names=None):
    metadata = {"axes": "CYX", "Channel": {"Name": (names or stains).split()}}
    pixels = np.stack([STAINS[name] for name in stains.split()])
    tifffile.imwrite(path, pixels, photometric="minisblack", ome=True, metadata=metadata)
    return path


def total_areas(folder):
    table = rows(Path(folder, "classes.csv"))
    return {
        row["file"]: (sum(float(r["area"]) for r in table if r["file"] == row["file"]), row["unit"]) for row in table
    }


def test_channels_go_by_name_and_a_doubt_is_never_silent():
    model = train_model([stained("a.tif", "DAPI Actin")], [saved(Path("s.png"), scribbled(TRUTH))], tune=False)
    write_model("m", model)
    stained("in/1.tif", "Actin DAPI", "actin DAPI"), stained("in/2.tif", "GFP Actin DAPI")
    stained("in/3.tif", "DAPI Actin", "DAPI Phalloidin"), stained("in/4.tif", "Actin DAPI", "Phalloidin DAPI")
    swapped, more, renamed, both = apply_model("m", ["in"], "out")
    assert all(wrong(tifffile.imread(each.mask), TRUTH) < 0.05 for each in (swapped, more, renamed))
    assert not swapped.messages + more.messages and "(DAPI, Phalloidin) are read" in renamed.messages[0]
    assert both.status == "failed" and "has the channels Phalloidin, DAPI" in both.messages[0]
    unnamed = replace(model, traits=replace(model.traits, channel_names=()))
    batch = Batch(unnamed, [ImageEntry(Path("a.tif")), ImageEntry(Path(stained("b.tif", "Actin DAPI")))], "old")
    list(batch.steps())
    assert "different orders" in batch.remarks[0]


@pytest.mark.parametrize(
    ("own", "models", "zoom"),
    [((4, "°"), (1, "°"), 4), ((4, "map unit"), (2, "map unit"), 2), ((4, "m"), (1, "°"), None)],
)
def test_sizes_in_one_unit_are_compared_whatever_it_is(own, models, zoom):
    image, standard = (Outline.of(Image.from_array(PIXELS), PixelSize(x, x, unit, "")) for x, unit in (own, models))
    conversion = Conversion.of(image, standard.traits)
    assert conversion.zoom == (zoom or 1,) * 2 and bool(conversion.warnings) == (zoom is None)


def test_an_image_without_a_size_is_reported_in_pixels_apart_from_the_others(model, capsys):
    write_model("m", replace(model, traits=replace(model.traits, pixel_size=HALF_MICRON)))
    tifffile.imwrite("in/a.tif", PIXELS, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    saved(Path("in/b.png"), PIXELS)
    assert main(["apply", "m", "in", "-o", "out"]) == 0 and "leave out b.png" in capsys.readouterr().err
    assert total_areas("out") == {"a.tif": (TRUTH.size / 4, "µm")}
    assert total_areas("out/tables-2d-px") == {"b.png": (TRUTH.size, "px")}
    assert [(each["unit"], each["tables"]) for each in record_in(Path("out"))["files"]] == [
        ("µm", "."),
        ("px", "tables-2d-px"),
    ]
    assert main(["measure", "out/b.png", "-o", "again"]) == 0 and total_areas("again")["b.png"][1] == "px"


@pytest.mark.parametrize("shared", [False, True])
def test_a_projects_size_and_region_hold_for_their_own_image_and_the_record_says_which_travel(shared, capsys):
    painted = entry_for(saved(Path("in/a.png"), PIXELS), {0: scribbled(TRUTH)}, pixel_size=HALF_MICRON, excluded=SPOT)
    save_project(project_of(replace(painted, shares_excluded=shared)), "p.treebrush")
    saved(Path("in/b.png"), PIXELS)
    assert main(["apply", "p.treebrush", "in", "-o", "out"]) == 0
    assert ("holds on no other image" in capsys.readouterr().err) != shared
    assert statuses(apply_model("p.treebrush", ["in"], "out")) == ["kept"] * 2
    assert total_areas("out") == {"a.png": ((TRUTH.size - 48) / 4, "µm")}
    assert_array_equal(loaded("out/b.png") == 0, SPOT.read() * shared)
    record = record_in(Path("out"))
    assert record["excluded_on_all_images"] == [{"width": 128, "height": 96, "pixels": 48}] * shared
    assert [each["excluded_pixels"] for each in record["files"]] == [48, 48 * shared]


def test_what_the_first_release_stored_unasked_is_used_only_when_asked_for(model):
    old = replace(model, exclusions=(Exclusion.of(SPOT),), exclusions_chosen=False, matching="found")
    saved(Path("in/a.png"), PIXELS)
    for options, excluded, messages in (
        (Options(), 0, 2),
        (Options(exclusion=False), 0, 1),
        (Options(False, True, None, True), 48, 0),
    ):
        (outcome,) = apply_model(old, ["in"], "out", options)
        assert (np.sum(loaded(outcome.mask) == 0), len(outcome.messages)) == (excluded, messages)
        assert record_in(Path("out"))["brightness_matching"] == ("asked" if options.match_brightness else "off")


def test_the_record_gives_the_checksum_of_an_earlier_releases_file():
    path = Path(__file__).parents[1] / "storing/fixtures/version-1.tbmodel"
    assert read_model(path).digest == hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_painted_image_that_was_overwritten_teaches_nothing(capsys):
    save_project(project_of(entry_for(path := saved(Path("in/a.png"), PIXELS), {0: scribbled(TRUTH)})), "p.treebrush")
    saved(path, PIXELS[::-1])
    for command in ("train p.treebrush -o m", "apply p.treebrush in -o out"):
        assert main(command.split()) == 1 and "a.png has changed since it was painted" in capsys.readouterr().err
    with pytest.raises(InputError, match="has changed"):
        load_model("p.treebrush")
    saved(path, PIXELS)
    assert wrong(predict(load_model("p.treebrush"), PIXELS), TRUTH) < 0.05


def test_every_file_of_a_folder_is_segmented_failed_or_named_as_left_out(model):
    for name in ("a.tif", "a.lsm", "b"):
        tifffile.imwrite("made.tif", PIXELS), Path("made.tif").rename(Path("in", name))
    Path("in/c.unknown").write_bytes(bytes(range(99))), Path("in/plan.xlsx").write_bytes(bytes(range(99)))
    Path("in/notes").write_text("Tuesday", "utf-16"), Path("in/more").mkdir()
    for status in ("done", "kept"):
        outcomes = apply_model(model, ["in"], "in/out")
        assert statuses(outcomes) == [status] * 3 + ["failed"]
        assert [each.mask.name for each in outcomes[:3]] == ["a.tif", "a_2.tif", "b.tif"]
        assert record_in(Path("in/out"))["left_out"] == ["more", "notes", "plan.xlsx"]


def test_a_multi_file_image_counts_once_and_is_redone_when_any_file_changes(model):
    count, data = (
        12,
        '<TiffData FirstZ="{0}" PlaneCount="1"><UUID FileName="z{0}.ome.tif">urn:uuid:{0}</UUID></TiffData>',
    )
    text = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">'
        f'<Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="128" SizeY="96" SizeC="1" SizeT="1" '
        f'SizeZ="{count}">{"".join(map(data.format, range(count)))}</Pixels></Image></OME>'
    )
    for z in range(count):
        tifffile.imwrite(f"in/z{z}.ome.tif", PIXELS, description=text.format(z), metadata=None)
    apply_model(model, ["in/z1.ome.tif"], "out")
    assert statuses(apply_model(model, ["in"], "out")) + statuses(apply_model(model, ["in"], "out")) == ["done", "kept"]
    assert sum(int(row["pixels"]) for row in rows(Path("out/classes.csv"))) == count * TRUTH.size
    assert len(record_in(Path("out"))["files"][0]["other_files"]) == count - 1
    tifffile.imwrite("in/z5.ome.tif", PIXELS[::-1], description=text.format(5), metadata=None)
    assert statuses(apply_model(model, ["in"], "out")) == ["done"]
    for z in range(count):
        tifffile.imwrite(f"in/z{z}.ome.tif", TRUTH, description=text.format(z), metadata=None)
    assert main(["measure", "in", "-o", "tables"]) == 0
    assert sum(int(row["pixels"]) for row in rows(Path("tables/classes.csv"))) == count * TRUTH.size


def test_two_images_of_one_file_are_both_reported(model):
    with h5py.File("in/a.h5", "w") as file:
        file["left"], file["right"] = PIXELS, PIXELS[:, ::-1]
    for status in ("done", "kept"):
        batch = Batch(model, [ImageEntry(Path("in/a.h5"), {"dataset": name}) for name in ("left", "right")], "out")
        list(batch.steps())
        assert statuses(batch.outcomes) == [status] * 2 and list(total_areas("out")) == ["a.h5 (left)", "a.h5 (right)"]
        assert wrong(loaded(batch.outcomes[1].mask), TRUTH[:, ::-1]) < 0.05


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (0, r"Blank in frame 4\."),
        (90, r"Blank in frame 4\."),
        (np.nan, r"Blank in frame 4\."),
        (
            np.random.default_rng(0).poisson(3, SHAPE),
            r"Unlike the training images in frame 4\. Likely cause: .*",
        ),
    ],
    ids=["black", "a class's tone", "no data", "closed shutter"],
)
def test_one_bad_frame_of_a_long_film_is_flagged_by_number(model, frame, words):
    film = np.stack([PIXELS] * 12).astype(np.float32)
    film[3] = frame
    tifffile.imwrite("in/film.tif", film, imagej=True, metadata={"axes": "TYX"})
    ((message,),) = (each.messages for each in apply_model(model, ["in"], "out"))
    assert re.fullmatch(words, message)


def test_neither_the_record_nor_the_tables_say_where_the_files_lie(model, tmp_path):
    write_model(tmp_path / "m.tbmodel", model)
    inputs = [saved(tmp_path / name, PIXELS) for name in ("in/mon/a.png", "in/tue/a.png", "in/bad.png", "in/own.png")]
    inputs[2].write_text("no image"), saved(tmp_path / "out/own.png", PIXELS)
    apply_model(tmp_path / "m.tbmodel", [*inputs, tmp_path / "in/gone.png"], out := tmp_path / "out")
    assert [each["source"] for each in record_in(out)["files"]] == [
        "mon/a.png",
        "tue/a.png",
        "bad.png",
        "own.png",
        "gone.png",
    ]
    for path in (out / "record.json", *out.glob("*.csv")):
        assert tmp_path.name not in path.read_text("utf-8") and tmp_path.parent.name not in path.read_text("utf-8")
