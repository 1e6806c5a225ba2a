import os
import unicodedata
from pathlib import Path

import pytest

from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing import links
from treebrush.project.storing.links import BLOCK, Fingerprint


@pytest.mark.parametrize("size", [1, BLOCK, BLOCK + 1, 3 * BLOCK - 5])
def test_any_changed_byte_is_noticed_but_a_new_time_is_not(tmp_path, size):
    (path := tmp_path / "a.tif").write_bytes(bytes(size))
    seen = {path: Fingerprint.of(path)}
    os.utime(path, (5, 5))
    assert list(links.inspect([path], seen).sound) == [path]
    for at in {0, size // 2, size - 1}:
        path.write_bytes(bytes(at) + b"x" + bytes(size - at - 1))
        os.utime(path, (9, 9))
        assert list(links.inspect([path], seen).changed) == [path]
    path.unlink()
    assert links.inspect([path], seen).missing == {path}


def test_an_untouched_file_is_not_read_and_a_huge_one_only_in_part(tmp_path, monkeypatch):
    (path := tmp_path / "a.tif").write_bytes(bytes(100 * BLOCK))
    blocks = []
    monkeypatch.setattr(links, "MOST_BLOCKS", 10)
    monkeypatch.setattr(links, "check_cancelled", lambda: blocks.append(1))
    seen = Fingerprint.of(path)
    assert Fingerprint.of(path, seen) is seen and len(blocks) == 11


def test_relinking_one_image_finds_the_others_but_never_guesses_between_namesakes(tmp_path):
    names = ["a/1.png", "a/2.png", "b/1.png", "c/3.png", "d/4.png", "e/4.png", "a/5.png"]
    project = Project(images=tuple(ImageEntry(tmp_path / "old" / name) for name in names))
    for name in ["a/1.png", "a/2.png", "b/1.png", "a/3.png", "a/4.png"]:
        (tmp_path / "new" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "new" / name).touch()
    moves = links.moves_like(project.images[0].path, tmp_path / "new/a/1.png", project)
    found = [entry.path.relative_to(tmp_path) for entry in links.relinked(project, moves).images]
    moved = ["new/a/1.png", "new/a/2.png", "new/b/1.png", "new/a/3.png"]
    assert found == list(map(Path, [*moved, "old/d/4.png", "old/e/4.png", "old/a/5.png"]))


@pytest.mark.parametrize(("saved", "found"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_link_holds_however_a_copy_has_stored_the_accents(tmp_path, saved, found):
    (path := tmp_path / unicodedata.normalize(found, "Gefüge/é.png")).parent.mkdir()
    path.touch()
    assert links.follow(unicodedata.normalize(saved, "Gefüge/é.png"), tmp_path, "C:/Users/x").samefile(path)
