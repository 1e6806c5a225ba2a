"""A batch is really killed just before it changes a file. It takes a while, so TREEBRUSH_KILLS must say how often."""

import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from batch_runs import PIXELS, statuses
from specimens import saved

from treebrush.project.models import Options, apply_model, write_model

KILLS = int(os.environ.get("TREEBRUSH_KILLS", 0))
# For each line, a fork runs the batch, and is killed at that change. It answers with its exit status.
RUNNER = """
import itertools, os, signal, sys
from treebrush.algorithms.compute.threads import limit_threads
from treebrush.formats.tables import report_files
from treebrush.project.models import Options, apply_model

report_files.write_histogram = lambda path, *_: path.write_text("-")
limit_threads(1)
changes, fatal = itertools.count(1), 0

def watch(event, details):
    if event in ("os.rename", "os.remove", "os.rmdir") or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
        if next(changes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

def run(folder):
    apply_model("m.tbmodel", ["in"], folder, Options(posteriors=True))

run("first")
sys.addaudithook(watch)
run("whole")
print(next(changes) - 1, flush=True)
for line in sys.stdin:
    if not os.fork():
        changes, fatal = itertools.count(1), int(line)
        run("killed")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def results_in(folder):
    """Without the hidden files, and the two that tell the time."""
    files = (path for path in folder.glob("[!.]*") if path.name not in ("record.json", "report.html"))
    return {path.name: path.read_bytes() for path in files}


@pytest.mark.skipif(not KILLS or sys.platform != "linux", reason="needs TREEBRUSH_KILLS, and forks")
def test_a_killed_batch_leaves_only_whole_files_and_the_next_run_ends_as_if_nothing_had_happened(model, tmp_path):
    old, inputs, killed = (tmp_path / name for name in ("old", "in", "killed"))
    inputs.mkdir()
    write_model(path := tmp_path / "m.tbmodel", model)
    apply_model(path, [saved(inputs / "a.png", PIXELS)], old)  # so one result is replaced, and one is new
    saved(inputs / "b.png", PIXELS[::-1])
    shutil.copytree(old, tmp_path / "whole")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUNNER], cwd=tmp_path, **pipes) as runner:
        changes = int(runner.stdout.readline())
        before, after = results_in(old), results_in(tmp_path / "whole")
        for fatal in np.random.default_rng(0).permutation(changes)[:KILLS] + 1:
            shutil.copytree(old, killed)
            print(fatal, file=runner.stdin, flush=True)
            assert int(runner.stdout.readline()) == -signal.SIGKILL
            assert all(data in (before.get(name), after[name]) for name, data in results_in(killed).items()), fatal
            assert set(statuses(apply_model(path, [inputs], killed, Options(posteriors=True)))) <= {"done", "kept"}
            assert results_in(killed) == after, fatal
            shutil.rmtree(killed)
