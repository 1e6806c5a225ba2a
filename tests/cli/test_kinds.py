from dataclasses import replace

import numpy as np
import pytest
import tifffile
from batch_runs import rows
from particles import DISCS, EXAMPLES, KINDS, NEEDLES, changed, painted_project, particles

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.options import CleanUp
from treebrush.formats.model_file import read_model, write_model
from treebrush.main import main
from treebrush.project.models import apply_model
from treebrush.project.storing.project_file import save_project
from treebrush.project.workbench import Workbench


@pytest.fixture
def project(tmp_path):
    sorting = replace(painted_project(tmp_path), kinds=KINDS, clean_up=CleanUp(min_pixels=80, split=(2,)))
    return changed(sorting, examples=EXAMPLES)


def test_kinds_travel_with_a_model_to_batches_and_to_measure(tmp_path, project):
    write_model(model := tmp_path / "steel.tbmodel", Workbench().model(project))
    save_project(project, saved := tmp_path / "steel.treebrush")
    (tmp_path / "in").mkdir()
    tifffile.imwrite(image := tmp_path / "in" / "wide.tif", particles()[0][:, ::-1].astype(np.uint16) * 257)
    out = tmp_path / "out"
    for status in ("done", "kept"):
        assert [outcome.status for outcome in apply_model(model, [image], out)] == [status]
        table = rows(out / "objects.csv")
        for points, name in ((DISCS, "'=1+1"), (NEEDLES, "<b>")):
            level = [row for row in table if abs(float(row["centroid_y"]) - points[0][0]) < 2]
            assert [row["kind_name"] for row in level] == [name] * len(points)
    for source in (model, saved):
        arguments = ["measure", out / "wide.tif", "--images", image, "--model", source, "-o", tmp_path / "tables"]
        assert not main(list(map(str, arguments)))
        assert rows(tmp_path / "tables" / "objects.csv") == table


def test_a_model_without_kinds_or_with_a_damaged_sorter_is_refused_by_name(tmp_path, project, capsys):
    saved, path, image = Workbench().model(project), tmp_path / "steel.tbmodel", str(project.images[0].path)
    arrays = {**saved.sorter.arrays, "features": saved.sorter.arrays["features"] + 10**6}
    for damage in ({"arrays": arrays}, {"description": "{"}):
        write_model(path, replace(saved, sorter=replace(saved.sorter, **damage)))
        with pytest.raises(InputError, match=r"steel\.tbmodel"):
            read_model(path)
    write_model(path, replace(saved, sorter=None))
    for more, words in (([], "--images"), (["--images", image], "no types")):
        assert main(["measure", image, "--model", str(path), "-o", str(tmp_path / "tables"), *more])
        assert words in capsys.readouterr().err and not (tmp_path / "tables").exists()
