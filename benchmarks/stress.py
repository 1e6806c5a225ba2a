"""Uses the window at random: python benchmarks/stress.py [--actions 10000] [--seed 0] [--kills N]

The user of tests/random_use.py checks the work after each action and the results now and then. The run also fails on
an exception, a warning, a hang, a thread that outlives the window, or memory that grows over its second half.

With --kills, that many windows are killed in the middle of such use. Each must leave work that was on its screen,
and no older than the last that it had called safe.
"""

import argparse
import ctypes
import faulthandler
import gc
import hashlib
import itertools
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from treebrush.gui.actions.recovery import Autosave
from treebrush.gui.app import set_up_process
from treebrush.project.project import Project
from treebrush.project.storing.project_file import load_project
from treebrush.project.storing.records import Choices, ImageRecord
from treebrush.project.storing.recovery import leftovers

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from driving import User, keep_settings_in
from random_use import RandomUse

HANG_SECONDS = 300
SAMPLES = 20
MOST_GROWTH = 0.05  # from the third quarter of the run to the last; libraries and caches fill before that
LIBRARY_MODULES = 50  # a rare action may import a library late; growth beside so many new modules is not counted


def megabytes_in_use() -> float:
    """The resident size, less what glibc has been given back but keeps for threads to come."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().memory_info().rss / 2**20


def stress(user: User, patch: pytest.MonkeyPatch, actions: int, seed: int) -> None:
    sizes: list[float] = []
    size, modules, imported = 0.0, 0, 0.0
    sys.excepthook = lambda kind, error, trace: (user.problems.append(error), sys.__excepthook__(kind, error, trace))
    threading.excepthook = lambda failure: user.problems.append(failure.exc_value)
    use = RandomUse(user, patch, seed)
    for count in range(1, actions + 1):
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        use.act()
        if count % 25 == 0:
            gc.collect(1)  # as the application does
        if count % max(1, actions // SAMPLES) == 0:
            before, size = size, megabytes_in_use()
            if sizes and len(sys.modules) > modules + LIBRARY_MODULES:
                imported += size - before
            modules = len(sys.modules)
            sizes.append(size - imported)
            print(
                f"{count}: {size:.0f} MiB, {sys.getallocatedblocks()} blocks, {modules} modules, "
                f"{len(QApplication.allWidgets())} widgets, {threading.active_count()} threads",
                flush=True,
            )
    use.finish()
    user.window.close_unasked()
    faulthandler.cancel_dump_traceback_later()
    print(", ".join(f"{name} {count}" for name, count in use.done.most_common()))
    assert not user.threads(), "threads outlive the window"
    *_, earlier, later = map(np.median, np.array_split(sizes, 4))
    assert later <= earlier * (1 + MOST_GROWTH), f"memory grew from {earlier:.0f} to {later:.0f} MiB"
    print("Passed")


def digest(project: Project) -> str:
    records = [Choices.of(project), *(ImageRecord.of(entry, "", None) for entry in project.images)]
    text = re.sub(r"\.0\b", "", repr((records, project.settings)))  # 255 is read back as 255.0
    paint = b"".join(each.read().tobytes() for entry in project.images for each in entry.paint.values())
    return hashlib.sha256(text.encode() + paint).hexdigest()


def await_the_kill(user: User, patch: pytest.MonkeyPatch, seed: int) -> None:
    """Print each state of the work, and "safe" whenever nothing of it waits to be written."""
    use = RandomUse(user, patch, seed, without=("close", "reopen", "crash"))
    session, autosave = user.session, user.window.findChild(Autosave)
    session.project_changed.connect(lambda: print(digest(session.project), flush=True))
    print(digest(session.project), flush=True)
    while True:
        use.act()
        if not autosave.timer.isActive() and autosave.executor.idle:
            print("safe", flush=True)


def kill_windows(kills: int, seed: int) -> None:
    for number, lines in enumerate(np.random.default_rng(seed).integers(20, 150, kills)):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, __file__, "--seed", str(seed + number), "--victim", folder]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as window:
                said = "".join(itertools.islice(window.stdout, lines))
                time.sleep(lines % 7 / 10)
                assert window.poll() is None, "the window ended by itself"
                window.kill()
                earlier, _, later = (said + window.stdout.read()).rpartition("safe")
            states = earlier.replace("safe", "").split()[-1:] + later.split()
            found = leftovers(Path(folder, "recovery"))
            left = digest(found[0].read().project if found else load_project(Path(folder, "work.treebrush")))
            assert left in states, f"seed {seed + number} left work that was not on screen, or is too old"
            print(f"{'Recovered' if found else 'Saved'}, {states[::-1].index(left)} changes behind", flush=True)
    print("Passed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kills", type=int)
    parser.add_argument("--victim", help=argparse.SUPPRESS)  # the folder of a window that is to be killed
    args = parser.parse_args()
    if args.kills:
        kill_windows(args.kills, args.seed)
        return
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    faulthandler.enable()
    warnings.simplefilter("error")
    qt_api.set_qt_api("pyside6")
    set_up_process()
    with nullcontext(args.victim) if args.victim else tempfile.TemporaryDirectory() as folder:
        keep_settings_in(Path(folder, "settings"))
        user = User(QtBot(None), Path(folder), patch := pytest.MonkeyPatch())
        try:
            if args.victim:
                await_the_kill(user, patch, args.seed)
            stress(user, patch, args.actions, args.seed)
        finally:
            user.window.close_unasked()


if __name__ == "__main__":
    main()
