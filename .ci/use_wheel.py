"""Uses an installed Treebrush as a user would: every module imports, and the command segments a sample."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

import treebrush

for module in pkgutil.walk_packages(treebrush.__path__, "treebrush."):
    import_module(module.name)

assert (Path(treebrush.__path__[0]) / "docs" / "first-segmentation.md").is_file(), "Help would find no manual"
samples = Path(treebrush.__path__[0]) / "resources" / "samples"
image, strokes = samples / "textures.png", samples / "textures.strokes.png"
command = Path(sys.executable).with_name("treebrush")
subprocess.run([command, "segment", image, "--strokes", strokes, "-o", "mask.png"], check=True)
mask, painted = np.array(Image.open("mask.png")), np.array(Image.open(strokes))
assert mask.all() and np.array_equal(mask[painted > 0], painted[painted > 0])
print("The installed wheel segmented a sample into classes", np.unique(mask))
