"""Puts Treebrush into the user's menu of applications, on desktops that follow freedesktop.org."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from treebrush import resources
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import replacing

RESOURCES = Path(resources.__file__).parent
STRING_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})


def install_launcher() -> list[Path]:
    """The entry starts this Python, which need not be on the PATH. Returns the files that were written."""
    if sys.platform in ("win32", "darwin"):
        raise InputError("The launcher is for Linux desktops. Here, make a shortcut to the treebrush command.")
    home = Path(os.environ.get("XDG_DATA_HOME", ""))
    home = home if home.is_absolute() else Path.home() / ".local/share"  # the standard ignores a relative one
    command = exec_value([sys.executable, "-P", "-m", "treebrush.main"])
    entry = (RESOURCES / "treebrush.desktop").read_text("utf-8").replace("Exec=treebrush", f"Exec={command}")
    contents = {
        home / "icons/hicolor/scalable/apps/treebrush.svg": (RESOURCES / "icons/treebrush.svg").read_bytes(),
        home / "applications/treebrush.desktop": os.fsencode(entry),
    }
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    return list(contents)


def exec_value(words: Sequence[str]) -> str:
    """The Desktop Entry Specification quotes each word, and then escapes the whole line as any other string."""
    # GLib looks for the program before it turns %% back into %, so such a path has to be an argument of env.
    words = ["env", *words] if "%" in words[0] else words
    quoted = ('"' + re.sub(r'["`$\\]', r"\\\g<0>", word) + '"' for word in words)
    return " ".join(quoted).replace("%", "%%").translate(STRING_ESCAPES)
