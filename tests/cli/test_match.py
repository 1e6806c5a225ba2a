import argparse
import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.studies.mosaics import look_alikes
from treebrush.cli import match, study


def run(*arguments, command=match):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    command.run(parser.parse_args(arguments))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for at, (image, label) in enumerate(zip(*look_alikes(2, 4, 6), strict=True)):
        path = Path(f"library/{label}/{at}.png" if at % 6 else f"queries/{label}, new.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    Path("library/empty").mkdir()
    Path("library/pattern 1/notes.txt").write_text("not an image")
    Path("library/pattern 1/._1.png").write_text("a Mac's litter")


@pytest.mark.parametrize("options", ["", "--measure intersection --reduce", "--search directed"])
def test_each_query_gets_a_row(options, capsys):
    run("library", "queries", *options.split())
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert list(rows[0]) == ["query", "label", "distance", "checked"]
    assert [Path(row["query"]).name for row in rows] == [f"pattern {k}, new.png" for k in range(1, 5)]
    assert [row["label"] for row in rows] == [f"pattern {k}" for k in range(1, 5)]
    assert all(row["checked"] == "20" for row in rows) == (not options)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(("closing", "lines"), [(">&-", 0), ("2>&-", 5)])
def test_a_closed_stream_drops_only_its_own_text(closing, lines):
    command = ["sh", "-c", f'"$0" -m treebrush.main match library queries {closing}', sys.executable]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, b"", lines)


def test_it_says_when_nothing_is_close(capsys):
    Image.fromarray(np.zeros((20, 20), np.uint8)).save("black.png")
    run("library", "black.png", "library/pattern 2/7.png")
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 3
    (warning,) = printed.err.splitlines()
    assert "nothing is close to black.png" in warning


def test_loose_images_are_their_own_labels(capsys):
    run("queries", "library/pattern 3/13.png")
    assert '"pattern 3, new"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["library/empty", "queries"], "empty holds no images"),
        (["nowhere", "queries"], "nowhere is not a folder"),
        (["library", "library/empty"], "empty holds no images"),
        (["library", "queries", "lost.png"], "lost.png"),
        (["library", "library/pattern 1/notes.txt"], "notes.txt is not a"),
        (["library", "queries", "--threshold", "-1"], "threshold"),
        (["library", "queries", "--batch", "0"], "at least one"),
    ],
)
def test_a_refusal_prints_no_rows(arguments, message, capsys):
    with pytest.raises(InputError, match=message):
        run(*arguments)
    assert not capsys.readouterr().out


def test_the_study_reads_a_folder_of_references():
    run("matching", "--data", "library", "-o", "out", command=study)
    rows = list(csv.DictReader(Path("out/matching-searches.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["kept"] == "12"
    with pytest.raises(InputError, match="No label has two images"):
        run("matching", "--data", "queries", "-o", "out", command=study)
    with pytest.raises(InputError, match="makes its own images"):
        run("q", "--data", "library", "-o", "out", command=study)
