import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.formats import atomic
from treebrush.formats.atomic import replacing


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / ("画" * 80 + ".txt")
    path.write_text("old")
    path.chmod(0o640)
    mode = path.stat().st_mode
    with replacing(path) as draft:
        draft.write_text("new")
        assert (path.read_text(), draft.suffix) == ("old", ".txt")
    assert (path.read_text(), path.stat().st_mode, list(tmp_path.iterdir())) == ("new", mode, [path])


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "ours"):
        pass
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "full"), InputError, "a.txt.*disk is full"),
        (OSError("Not enough free space to write 99 bytes after offset 8"), InputError, "a.txt.*disk is full"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised, message):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(raised, match=message), replacing(tmp_path / "a.txt") as draft:
        draft.write_text("ne")
        raise failure
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_protected_under_any_name(tmp_path, link):
    (tmp_path / "input").write_text("mine")
    link(tmp_path / "input", tmp_path / "other")
    with pytest.raises(InputError, match="inputs"), replacing(tmp_path / "other", [None, tmp_path / "input"]):
        pass
    assert (tmp_path / "input").read_text() == "mine"


def test_a_file_that_windows_holds_open_is_kept_and_the_cause_is_named(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))

    (path := tmp_path / "classes.csv").write_text("old")
    monkeypatch.setattr(type(path), "replace", refuse)
    with pytest.raises(InputError, match=r"classes\.csv.*has it open"), replacing(path) as draft:
        draft.write_text("new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_numpys_short_write_is_a_full_disk(tmp_path):
    with pytest.raises(InputError, match=r"a\.tif.*disk is full"), replacing(tmp_path / "a.tif"):
        np.zeros(100_000).tofile("/dev/full")


def test_a_draft_that_is_itself_replaced_is_never_named(tmp_path):
    with pytest.raises(InputError) as caught, replacing(tmp_path / "a.tif") as draft, replacing(draft):
        raise OSError(errno.ENOSPC, "full")
    assert str(caught.value).startswith(f"{tmp_path / 'a.tif'} was not") and not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows opens no folder.")
@pytest.mark.parametrize(("platform", "steps"), [("linux", ["fsync"]), ("darwin", ["fsync", "full"])])
def test_the_file_is_synced_before_the_rename_and_its_folder_after(tmp_path, monkeypatch, platform, steps):
    path, calls = tmp_path / "a.txt", []

    def note(descriptor, step="fsync"):
        calls.append((step, os.fstat(descriptor).st_ino, path.exists()))
        if step == steps[-1] and path.exists():
            raise OSError(errno.EINVAL, "as on a network disk")

    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=note, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", note)
    with replacing(path):
        pass
    assert calls == [(step, each.stat().st_ino, each is tmp_path) for each in (path, tmp_path) for step in steps]
