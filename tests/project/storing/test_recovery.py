import os
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np
import pytest
from sample_projects import box, full_project, many_images, painted, write_image

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.project.entry import LAYERS, ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing import recovery as module
from treebrush.project.storing.project_file import Document, read_document, write_document
from treebrush.project.storing.recovery import Recovery, leftovers


@pytest.fixture
def recovery(tmp_path):
    yield (recovery := Recovery(tmp_path / "recovery ü#%20"))
    recovery.close()


def after_a_crash(recovery):
    recovery.close()
    return [each.read() for each in leftovers(recovery.path.parent)]


def dotted(project, image_id):
    strokes = project.image(image_id).strokes[0].edited(Region(139, 0, 140, 1), np.full((1, 1), 2))
    return project.with_strokes(image_id, 0, strokes)


def test_every_field_and_the_document_come_back(tmp_path, recovery):
    project = full_project(write_image(tmp_path / "a.png"))
    document = write_document(project, Document(embed=True, tuned=False), tmp_path / "p.treebrush")
    recovery.write(changed := dotted(project, "first"), project, document)
    assert not leftovers(recovery.path.parent), "its window still runs"
    (found,) = after_a_crash(recovery)
    assert (found.project, found.document, found.lost) == (changed, document, 0)


@pytest.mark.parametrize("seed", range(8))
def test_any_series_of_edits_and_undos_comes_back(tmp_path, recovery, seed):
    random, past = np.random.default_rng(seed), [many_images(tmp_path, 4)]
    for _ in range(25):
        project = past[-1]
        entry, paint = random.choice(project.images), painted(box(*random.integers((0, 0, 0), (4, 135, 145))))
        edits = [
            project.with_images([replace(entry, **{random.choice(LAYERS): {int(random.integers(3)): paint}})]),
            project.with_images([replace(entry, excluded=paint)]),
            replace(project, images=tuple(each for each in project.images if each.id != entry.id)).with_images(
                [ImageEntry(entry.path, strokes={0: paint})]
            ),
            project.without_class(2, int(random.integers(2))),
            replace(project, images=project.images[::-1]),
            random.choice(past),
        ]
        past.append(random.choice(edits))
        recovery.write(past[-1], None, Document())
    assert after_a_crash(recovery)[0].project == past[-1]


def test_saved_or_untouched_work_is_not_offered(tmp_path, recovery):
    recovery.write(Project(images=(ImageEntry(tmp_path / "a.png"),)), Project(), Document())
    assert not recovery.path.exists()
    recovery.write(project := many_images(tmp_path, 2), None, Document())
    recovery.write(project, project, Document())
    assert not after_a_crash(recovery) and not recovery.path.exists()


def test_a_stroke_among_a_thousand_painted_images_costs_its_own_tiles(tmp_path, recovery, monkeypatch):
    saved = many_images(tmp_path, 1000)
    document = write_document(saved, Document(), path := tmp_path / "p.treebrush")
    written, real = [], zlib.compress
    monkeypatch.setattr(zlib, "compress", lambda *data: written.append(1) or real(*data))
    project = dotted(saved, "990")
    assert not recovery.write(project, saved, document) and len(written) < module.SPARE_ROWS
    assert after_a_crash(recovery)[0].project == project

    # Without the project's file, only what was copied can come back; given time, that is everything.
    path.unlink()
    (found,) = after_a_crash(recovery)
    assert found.lost > 0 and found.project.image("990") == project.image("990")
    recovery.discard()
    while not recovery.write(project, saved, document):
        pass
    written.clear()
    recovery.write(project := dotted(project, "500"), saved, document)
    assert len(written) == 1 and after_a_crash(recovery)[0].project == project


def test_a_damaged_or_newer_file_hides_no_other_and_is_left_alone(tmp_path, recovery, monkeypatch):
    recovery.write(project := many_images(tmp_path, 1), None, Document())
    (junk := recovery.path.with_name("junk.recovery")).write_bytes(b"junk" * 999)
    with monkeypatch.context() as patch:
        patch.setattr(module, "VERSION", module.VERSION + 1)
        (newer := Recovery(junk.parent)).write(many_images(tmp_path, 2), None, Document())
        newer.close()
    assert [each.project for each in after_a_crash(recovery)] == [project] and junk.exists() and newer.path.exists()


def test_embedded_images_come_back_after_the_temporary_folder_was_emptied(tmp_path, recovery):
    original = write_image(tmp_path / "a.png")
    write_document(full_project(original), Document(embed=True), tmp_path / "p.treebrush")
    saved, document = read_document(tmp_path / "p.treebrush")
    recovery.write(project := dotted(saved, "first"), saved, document)
    saved.images[0].path.unlink()
    (entry,) = after_a_crash(recovery)[0].project.images
    assert entry.strokes == project.images[0].strokes and entry.path.read_bytes() == original.read_bytes()


def test_sqlite_is_given_a_network_path_whole_and_not_as_a_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if os.name == "nt":
        pytest.skip("Here the name would lead to a server.")
    path = PureWindowsPath(r"\\server\profiles\a.recovery")
    with closing(module._connect(path, "rwc")) as database:
        database.executescript(module.SCHEMA)
    assert [each.name for each in tmp_path.iterdir()] == [str(path)]


def test_work_that_would_not_open_once_saved_is_not_recovered(tmp_path, recovery):
    project = full_project(tmp_path / "a.png")
    recovery.write(project.with_images([replace(project.images[0], frame_interval=-1.0)]), None, Document())
    with pytest.raises(InputError, match="damaged"):
        after_a_crash(recovery)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE tiles SET x = x + 7",
        "DELETE FROM tiles WHERE y = 0 AND x = 0",
        """UPDATE parts SET data = '{"evidence": 5}' WHERE name = 'settings'""",
    ],
)
def test_misplaced_tiles_or_impossible_settings_are_not_passed_off_as_the_work(tmp_path, recovery, damage):
    recovery.write(full_project(write_image(tmp_path / "a.png")), None, Document())
    recovery.close()
    with closing(module._connect(recovery.path)) as database, database:
        database.execute(damage)
    with pytest.raises(InputError, match="damaged"):
        after_a_crash(recovery)
