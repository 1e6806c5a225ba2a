"""Sets Treebrush up in .venv, once, and runs it. It needs only Python 3.11 or later.

python3 scripts/run.py [ARGUMENTS]         the application, with the arguments of `treebrush`
python3 scripts/run.py test [ARGUMENTS]    the tests, with those of pytest
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
WARM_UP = "from treebrush.algorithms.segmenter import warm_up; warm_up()"
ON_ALL_CORES = "--numprocesses=logical", "--maxprocesses=4", "--dist=worksteal"  # each process takes up to 2 GB

# What Qt's wheels expect of a Linux system, and the Debian package that holds each.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_libraries() -> None:
    missing = {library: package for library, package in QT_LIBRARIES.items() if not loads(library)}
    if not missing:
        return
    print("The window needs these system libraries:", *missing, file=sys.stderr)
    as_root = ["sudo"] if os.geteuid() else []
    if not all(map(shutil.which, ["apt-get", *as_root])):
        print("Install them with your package manager. The commands work without them.", file=sys.stderr)
        return
    subprocess.call([*as_root, "apt-get", "update", "-qq"])
    subprocess.call([*as_root, "apt-get", "install", "-y", "-qq", *missing.values()])


def install(extras: str) -> None:
    """Again only when pyproject.toml has changed, or this folder has moved: the installation points at it."""
    wanted, done = bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed{extras}"
    if PYTHON.exists() and done.exists() and done.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; this takes a few minutes, once.", file=sys.stderr)
    if sys.platform == "linux":
        install_system_libraries()
    if not (PYTHON.exists() and any(PYTHON.parent.glob("pip*"))):
        # If the Python that it was made with is gone, nothing in it is of use.
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt", clear=not PYTHON.exists())
    # Where the newest OpenCV or Numba has no wheel, as on many Macs, pip would compile it and not take an older one.
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--prefer-binary"]
    if subprocess.call([*pip, "--editable", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    done.write_bytes(wanted)
    print("Compiling the kernels, so that the first stroke need not wait.", file=sys.stderr)
    if subprocess.call([PYTHON, "-P", "-c", WARM_UP], cwd=ROOT, stderr=subprocess.DEVNULL):
        print("That failed, so they will be compiled when they are first needed.", file=sys.stderr)


def hand_over(module: str, arguments: list[str]) -> int:
    """Ctrl+C and other signals must reach the program itself, which then clears away its unfinished files."""
    command = [str(PYTHON), "-P", "-m", module, *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no true exec, and sends Ctrl+C to both. Interrupted, `call` would kill the program.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Treebrush needs Python 3.11 or later.")
    if sys.argv[1:2] == ["test"]:
        install("[test]")
        os.chdir(ROOT)
        return hand_over("pytest", [*ON_ALL_CORES, *sys.argv[2:]])
    install("")
    return hand_over("treebrush.main", sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
