import pytest
from batch_runs import SHAPE
from specimens import blobs, photographed, saved, scribbled

from treebrush.project.models import train_model


@pytest.fixture(autouse=True)
def quick_histogram(monkeypatch):
    """Drawing it takes most of a small batch's time. The tests of `measure` look at the real one."""
    monkeypatch.setattr("treebrush.formats.tables.report_files.write_histogram", lambda path, *_: path.write_text("-"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    folder, truths = tmp_path_factory.mktemp("training"), [blobs(SHAPE, seed) for seed in range(2)]
    images = [saved(folder / f"{k}.png", photographed(truth, k)) for k, truth in enumerate(truths)]
    return train_model(images, [saved(folder / f"{k}.strokes.png", scribbled(t)) for k, t in enumerate(truths)])
