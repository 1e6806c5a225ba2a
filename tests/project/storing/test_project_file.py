import hashlib
import io
import json
import os
import shutil
import zipfile
from dataclasses import MISSING, fields, replace
from pathlib import Path

import numpy as np
import pytest
from sample_projects import before_objects, box, full_project, many_images, painted, write_image

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import TILE
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source
from treebrush.project.project import Project
from treebrush.project.storing import project_file
from treebrush.project.storing.project_file import (
    ChangedOnDisk,
    Document,
    load_project,
    read_document,
    save_project,
    write_document,
)
from treebrush.project.study import NO_STUDY

FIXTURE = Path(__file__).parent / "fixtures" / "version-1.treebrush"


@pytest.fixture
def project(tmp_path):
    return full_project(write_image(tmp_path / "work" / "images ü" / "ядро 1.png"))


@pytest.fixture
def path(tmp_path, project):
    save_project(project, path := tmp_path / "work" / "p.treebrush")
    return path


def rewrite(path, change=None, **members):
    """`change` edits the contents in place."""
    with zipfile.ZipFile(path) as archive:
        old = {name: archive.read(name) for name in archive.namelist()}
    if change:
        change(contents := json.loads(old["contents.json"]))
        old["contents.json"] = json.dumps(contents)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (old | members).items():
            archive.writestr(name, data)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_every_field_comes_back(project, path):
    for value in (project, project.images[0]):
        for field in fields(value):
            default = field.default if field.default_factory is MISSING else field.default_factory()
            assert getattr(value, field.name) != default, f"give {field.name} a value here, and store it"
    assert load_project(path) == project
    save_project(Project(), path)
    assert load_project(path) == Project()


def test_the_version_1_file_opens_for_good():
    """Never write this file again. A field that comes later must take its default here."""
    assert hashlib.sha256(FIXTURE.read_bytes()).hexdigest().startswith("c9e2110806f60d64")
    project = load_project(FIXTURE)
    expected = before_objects(full_project(project.images[0].path))
    expected = replace(expected, study=NO_STUDY).with_images(
        [replace(expected.images[0], points=None, shares_excluded=False, accepted={}, frame_interval=None)]
    )
    then = {"edge_sensitivity": 7, "repetitions": 3, "evidence": 0.05}  # the defaults when it was written
    assert project == replace(expected, settings=replace(expected.settings, **then))
    assert open_source(project.images[0]).read()[0, [0, -1], 0].tolist() == [40, 200]


def test_the_version_2_file_opens():
    project = load_project(FIXTURE.with_stem("version-2"))
    expected = before_objects(full_project(project.images[0].path))
    assert project == replace(expected, study=NO_STUDY).with_images(
        [replace(expected.images[0], points=None, accepted={}, frame_interval=None)]
    )


def test_numpy_and_json_alone_can_read_the_strokes(project, path):
    with np.load(path) as arrays:
        image = json.loads(arrays["contents.json"])["images"][0]
        labels = np.zeros((2 * TILE, 2 * TILE), int)
        for top, left, number in arrays["places"][: image["paint"][0]["tiles"]]:
            labels[top : top + TILE, left : left + TILE] = arrays["tiles"][number]
    assert image["link"] == "images ü/ядро 1.png"
    assert np.array_equal(labels[:140, :150], project.images[0].strokes[0].read())


def test_a_region_that_images_share_is_stored_and_loaded_once(tmp_path):
    region = painted(box(1, 0, 0))
    entries = tuple(ImageEntry(tmp_path / f"{n}.png", excluded=region) for n in range(3))
    save_project(Project(images=entries), path := tmp_path / "p.treebrush")
    assert len({entry.excluded.tiles[0, 0] for entry in load_project(path).images}) == 1


def test_links_survive_moving_the_folder_the_project_alone_or_the_image_beside_it(tmp_path, project, path):
    image = project.images[0].path
    (tmp_path / "far" / "away").mkdir(parents=True)
    alone = Path(shutil.copy(path, tmp_path / "far" / "away"))
    (stranger := alone.parent / image.parent.name / image.name).parent.mkdir()
    stranger.write_bytes(b"another file of the same name")
    assert load_project(alone).images[0].path == image
    moved = (tmp_path / "work").rename(tmp_path / "renamed")
    found = load_project(moved / path.name).images[0].path
    assert found == moved / image.parent.name / image.name
    beside = found.rename(moved / image.name)
    assert load_project(moved / path.name).images[0].path == beside


def test_a_missing_image_keeps_its_strokes_and_fingerprint_through_another_save(project, path):
    project.images[0].path.unlink()
    loaded, document = read_document(path)
    write_document(loaded, document, path)
    again, later = read_document(path)
    assert again == project and later.seen == document.seen != {}


def test_opening_reads_no_image(tmp_path, monkeypatch):
    project = many_images(tmp_path, 30)
    for entry in project.images:
        entry.path.write_bytes(b"pixels")
    save_project(project, path := tmp_path / "p.treebrush")
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda self, *more: opened.append(self) or real(self, *more))
    assert load_project(path) == project and set(opened) == {path}


def test_embedded_images_and_folders_of_slices_need_nothing_else(tmp_path, project, path):
    slices = [write_image(tmp_path / "work" / "stack" / f"z{n}.png", n) for n in (1, 2)]
    project = project.with_images([ImageEntry(slices[0].parent), ImageEntry(project.images[0].path)])
    save_project(project, sent := tmp_path / "sent.treebrush", embed=True)
    pixels = project.images[0].path.read_bytes()
    shutil.rmtree(tmp_path / "work")
    save_project(load_project(sent), sent)  # no link could reach them, so they stay inside
    first, stack, twin = load_project(sent).images
    assert first.path.read_bytes() == pixels and first.path.name == "ядро 1.png" and twin.path == first.path
    assert open_source(stack).read(plane=1)[0, 0, 0] == 42


def test_an_embedded_image_outlives_its_original_in_the_same_sitting(project, path):
    document = write_document(project, Document(embed=True), path)
    pixels = project.images[0].path.read_bytes()
    project.images[0].path.unlink()
    write_document(project, replace(document, embed=False), path)
    assert load_project(path).images[0].path.read_bytes() == pixels


def test_a_save_never_replaces_an_image_or_the_save_of_another(project, path, monkeypatch):
    with pytest.raises(InputError, match="inputs"):
        save_project(project, project.images[0].path)
    _, document = read_document(path)
    os.utime(path, (0, 0))  # as a backup program might
    document = write_document(project, document, path)
    theirs, real = replace(project, auto_tune=True), project_file.settings_text

    def save_meanwhile(project):
        monkeypatch.setattr(project_file, "settings_text", real)
        save_project(theirs, path)
        return real(project)

    monkeypatch.setattr(project_file, "settings_text", save_meanwhile)
    for _ in ("during ours", "before ours"):
        with pytest.raises(ChangedOnDisk):
            write_document(project, document, path)
        assert load_project(path) == theirs


def test_a_newer_version_is_refused_and_left_alone(path):
    rewrite(path, lambda contents: contents.update(version=99, images="in a way that we do not know"))
    before = path.read_bytes(), path.stat().st_mtime_ns, set(path.parent.iterdir())
    with pytest.raises(InputError, match="newer Treebrush"):
        load_project(path)
    assert (path.read_bytes(), path.stat().st_mtime_ns, set(path.parent.iterdir())) == before


def test_a_cut_or_corrupted_file_is_refused_by_name_or_loads_unchanged(project, path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for at in random.integers(len(whole), size=150):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert load_project(path) == project
            except InputError as error:
                assert path.name in str(error)


@pytest.mark.parametrize(
    "change",
    [
        lambda contents: contents["choices"]["classes"][0].update(colour="red; x"),
        lambda contents: contents["choices"]["classes"][0].update(number=0),
        lambda contents: contents["choices"].update(set_by_hand=["nothing"]),
        lambda contents: contents["choices"]["sorting"].update(method="guessing"),
        lambda contents: contents["images"][0].update(options={"run": "this"}),
        lambda contents: contents["images"][0]["pixel_size"].update(z=-1),
        lambda contents: contents["images"][0]["paint"][0].update(shape=[130, 130]),
        lambda contents: contents["images"][0]["paint"][0].update(layer="path"),
        lambda contents: contents["images"][0]["paint"][0].update(tiles=10**12),
        lambda contents: contents["images"][0].update(embedded=["images/../../outside.png"]),
    ],
)
def test_impossible_contents_are_refused(path, change):
    rewrite(path, change, **{"images/../../outside.png": b"x"})
    with pytest.raises(InputError, match=r"p\.treebrush is cut off or damaged"):
        load_project(path)


@pytest.mark.parametrize(
    ("member", "data", "words"),
    [
        ("contents.json", b" " * 2_000_000, "unpacks to more"),
        ("images/1/a.png", bytes(2_000_000), "times its size"),
        ("tiles.npy", npy(np.ones((500, TILE, TILE), np.uint8)), "strokes"),
        ("places.npy", npy(np.array([{}], object)), "damaged"),
    ],
    ids=["text", "image", "tiles", "pickle"],
)
def test_bombs_and_pickles_are_refused(path, monkeypatch, member, data, words):
    monkeypatch.setattr(project_file, "MOST_TEXT_BYTES", 1 << 20)
    rewrite(path, **{member: data})
    with pytest.raises(InputError, match=words):
        load_project(path)


def test_other_files_are_called_no_project(tmp_path, project):
    np.savez(other := tmp_path / "other.npz", a=[1])
    for path in (other, project.images[0].path):
        with pytest.raises(InputError, match="not a Treebrush project"):
            load_project(path)


def test_old_drafts_of_killed_saves_are_cleared_away(project, path):
    old, fresh = (path.with_name(f".{digit * 8}.part.{path.name}") for digit in "01")
    old.touch(), fresh.touch(), os.utime(old, (0, 0))
    save_project(project, path)
    assert not old.exists() and fresh.exists()
