"""The three packages give the manual's names, and the longer paths of release 0.1.0 give the same objects."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

PACKAGES = "treebrush.algorithms", "treebrush.formats", "treebrush.project"
RELEASED_PATHS = {
    "algorithms.clustering.suggestion": "suggest_classes",
    "algorithms.compute.threads": "cancellable limit_threads",
    "algorithms.matching.collection": "Collection",
    "algorithms.matching.library": "Library",
    "algorithms.matching.thumbnails": "thumbnail",
    "algorithms.objects.measuring": "measure",
    "algorithms.objects.options": "CleanUp",
    "algorithms.sorting.described": "Describer Example",
    "algorithms.sorting.selection": "Selection",
    "algorithms.sorting.sorter": "Sorter",
    "algorithms.sorting.training": "Trainer",
    "algorithms.tuning.plan": "Plan",
    "formats.images": "read_image",
    "formats.masks": "write_mask",
    "formats.strokes": "read_strokes",
    "project.batches.batch": "Batch",
    "project.models": "Options apply_model predict read_model train_model write_model",
    "project.storing.project_file": "load_project save_project",
}


@pytest.mark.parametrize("path", RELEASED_PATHS)
def test_a_released_path_and_its_package_give_the_same_objects(path):
    module, package = (import_module(f"treebrush.{each}") for each in (path, path.split(".")[0]))
    for name in RELEASED_PATHS[path].split():
        assert getattr(package, name) is getattr(module, name)


@pytest.mark.parametrize("name", PACKAGES)
def test_every_public_name_can_be_imported(name):
    package = import_module(name)
    assert [getattr(package, each).__name__ for each in package.__all__] == package.__all__


def test_the_manual_needs_no_other_path():
    manual = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")
    assert set(re.findall(r"treebrush(?:\.\w+)+", manual)) == set(PACKAGES)


def test_importing_the_packages_loads_no_library():
    check = f"import sys, {', '.join(PACKAGES)}; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
