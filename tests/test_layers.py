"""The shape of the source: imports point down the layers, and every package is installed."""

import ast
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = "resources", "algorithms", "formats", "project", "gui", "cli"
SOURCES = [ROOT / "main.py", *(path for layer in LAYERS for path in (ROOT / layer).rglob("*.py"))]
# In each folder, a part imports only itself and what stands before its last "<". "*" is all the rest, as one part.
ORDERS = {
    "": "resources < algorithms < formats < project < gui, cli < main",
    "algorithms": "data < compute < field, labels, matching < features < tiles, classifier, objects"
    " < position, inference, sorting < task, pipeline < sections < preparing < driver < tuning < quality, segmenter"
    " < clustering < studies",
    "formats": "* < images < strokes < masks < pictures < tables",
    "project": "entry, study < project < images, storing < results < editing < workbench, batches < models < drift",
    "gui": "errors, event_loop, events, child_process, theme, words < tasks, requests < worker < state"
    " < session, widgets.controls < dialogs < widgets, canvas < views, menus, tools < window < actions < batch, panels"
    " < plugins < app",
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def place(words, order):
    """The rank and name of the part that holds a module."""
    ranks = {part: rank for rank, parts in enumerate(order.split(" < ")) for part in parts.split(", ")}
    part = next((name for name in (".".join(words[:2]), words[0], "*") if name in ranks), None)
    assert part, f"{words[0]} has no place in ORDERS"
    return ranks[part], part


@pytest.mark.parametrize("folder", ORDERS)
def test_imports_point_down(folder):
    package = ["treebrush", *folder.split()]
    for path in SOURCES:
        if path.is_relative_to(ROOT / folder) and path != ROOT / folder / "__init__.py":
            own = place(path.relative_to(ROOT / folder).with_suffix("").parts, ORDERS[folder])
            for words in imports(path):
                if words[: len(package)] == package:
                    other = place(words[len(package) :], ORDERS[folder])
                    assert other == own or other[0] < own[0], f"{path} imports {other[1]}"


def test_no_class_name_is_defined_twice():
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes())))
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert {name for name, count in counts.items() if count > 1} == set()


def test_only_the_window_imports_qt():
    for path in SOURCES:
        if not path.is_relative_to(ROOT / "gui"):
            assert not {words[0] for words in imports(path)} & {"PySide6", "pyqtgraph"}, path


def test_the_windows_state_loads_without_qt():
    check = "import sys, treebrush.gui.session, treebrush.gui.batch.run; sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("treebrush", *path.parent.relative_to(ROOT).parts)) for path in SOURCES}
