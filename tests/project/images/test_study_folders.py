"""A folder of folders stands for the images below it."""

import PIL.Image
import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.project.images.sources import OWN_FOLDER, inputs_below


def test_only_a_folder_without_images_stands_for_its_sub_folders(tmp_path):
    wanted = [tmp_path / name for name in ("day2/a.png", "day10/left/a.png", "day10/right/a.png")]
    for path in (*wanted, *(tmp_path / name / "a.png" for name in ("day2/masks", "results", ".hidden"))):
        path.parent.mkdir(parents=True)
        PIL.Image.new("L", (4, 4)).save(path)
    for name in (f"results/{OWN_FOLDER}", "empty"):
        (tmp_path / name).mkdir()
    assert inputs_below(tmp_path) == wanted
    assert inputs_below(wanted[0]) == wanted[:1]
    with pytest.raises(InputError, match="holds no images"):
        inputs_below(tmp_path / "empty")
