import argparse
import csv

import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.studies import STUDIES
from treebrush.cli import study


def run(*arguments):
    parser = argparse.ArgumentParser()
    study.configure(parser)
    study.run(parser.parse_args(map(str, arguments)))


def test_a_study_writes_its_tables_and_plots_into_a_new_folder(tmp_path, capsys):
    folder = tmp_path / "new" / "résultats 1.5"
    run("weight", "--quick", "-o", folder)
    names = [f"weight-{kind}.{suffix}" for kind in ("multiple", "single") for suffix in ("csv", "png")]
    assert sorted(path.name for path in folder.iterdir()) == names
    assert sorted(capsys.readouterr().out.splitlines()) == [str(folder / name) for name in names]
    rows = list(csv.DictReader((folder / names[0]).read_text("utf-8-sig").splitlines()))
    assert [float(row["weight"]) for row in rows] == pytest.approx([tenths / 10 for tenths in range(11)])
    assert all(0 < float(row["spiral: error (%)"]) < 15 for row in rows)


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "notes").write_text("kept")
    with pytest.raises(InputError, match="notes is a file"):
        run("q", "-o", tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "kept"


def test_an_unknown_name_lists_the_studies(tmp_path, capsys):
    with pytest.raises(SystemExit):
        run("everything", "-o", tmp_path / "out")
    message = capsys.readouterr().err
    assert all(name in message for name in STUDIES)
    assert not (tmp_path / "out").exists()
