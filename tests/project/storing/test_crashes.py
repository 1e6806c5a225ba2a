"""Real processes, really killed. TREEBRUSH_KILLS sets how many."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from sample_projects import many_images, version_of_all

from treebrush.algorithms.data.errors import InputError
from treebrush.project.storing.project_file import Document, load_project, save_project
from treebrush.project.storing.recovery import Recovery, leftovers

KILLS = int(os.environ.get("TREEBRUSH_KILLS", 5))
IMAGES = 20
WRITER = """
import itertools, sys
from pathlib import Path
from sample_projects import version_of_all
from treebrush.project.storing.recovery import Recovery
from treebrush.project.storing.project_file import Document, save_project

folder = Path(sys.argv[1])
recovery, versions = Recovery(folder), [version_of_all(folder, number) for number in range(1, 6)]
for project in itertools.cycle(versions):
    {write}
    print(*project.painted, flush=True)
"""


def killed_while(write, folder, delay):
    """The last version that it finished, and the one that it may have finished without saying so."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", WRITER.format(write=write), folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        said = process.stdout.readline()
        assert not leftovers(folder), "a running window's work was offered"
        with suppress(subprocess.TimeoutExpired):
            process.wait(delay)
        assert process.poll() is None
        process.kill()
        last = int((said + process.stdout.read()).split()[-1])
    return [version_of_all(folder, number) for number in (last, last % 5 + 1)]


def test_a_killed_save_leaves_the_old_file_or_the_new(tmp_path):
    for delay in np.random.default_rng(0).uniform(0, 0.06, KILLS):
        either = killed_while("save_project(project, folder / 'p.treebrush')", tmp_path, delay)
        assert load_project(tmp_path / "p.treebrush") in either
    assert list(tmp_path.glob(".*.part.*")), "no kill fell in the middle of a write"


def test_a_killed_window_leaves_all_that_it_had_written(tmp_path):
    for delay in np.random.default_rng(1).uniform(0, 0.06, KILLS):
        either = killed_while("recovery.write(project, None, Document())", tmp_path, delay)
        (leftover,) = leftovers(tmp_path)
        assert leftover.read().project in either
        leftover.discard()
        assert not list(tmp_path.iterdir())


@contextmanager
def room_for(size):
    """The system itself refuses to let any file grow further."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_running_out_of_room_at_any_point_leaves_the_old_file(tmp_path):
    old, new, path = many_images(tmp_path, 2), many_images(tmp_path, IMAGES, 2), tmp_path / "p.treebrush"
    save_project(new, path)
    needed = path.stat().st_size
    save_project(old, path)
    for size in np.linspace(0, needed - 1, 40).astype(int).tolist():
        with pytest.raises(InputError, match=r"p\.treebrush was not written"), room_for(size):
            save_project(new, path)
        assert load_project(path) == old and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("room", [0, 5000, 60_000])
def test_recovery_catches_up_once_there_is_room_again(tmp_path, room):
    recovery, project = Recovery(tmp_path), many_images(tmp_path, 200, 2)
    if room > 10_000:
        recovery.write(many_images(tmp_path, 2), None, Document())
    with pytest.raises(Exception, match="disk"), room_for(room):
        recovery.write(project, None, Document())
    recovery.write(project, None, Document())
    recovery.close()
    assert leftovers(tmp_path)[0].read().project == project
