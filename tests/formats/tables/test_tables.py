import csv
import io

import numpy as np
import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.tables.csv_file import print_table, write_table


def test_text_survives_and_is_marked_as_utf8(tmp_path):
    row = ["µm", "細胞", 'a,"b"\nc', "<b>"]
    write_table(tmp_path / "t.csv", row, [row])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf\xc2\xb5m,")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [row, row]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", " =1", "\n=1"])
def test_formulas_stay_text(text):
    stream = io.StringIO()
    print_table(stream, [text], [[text]])
    assert list(csv.reader(io.StringIO(stream.getvalue()))) == [["'" + text]] * 2


def test_numbers_stay_numbers():
    stream = io.StringIO()
    row = [-3, np.int8(-4), -1.5, np.float32(0.1), 0.1 + 0.2, -0.0, 2e-15, np.nan, None, np.True_, "a\udcff"]
    print_table(stream, ["h"], [row])
    assert stream.getvalue() == "h\n-3,-4,-1.5,0.1,0.3,0,2e-15,,,TRUE,a?\n"


def test_a_failure_or_an_input_leaves_the_old_file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["h"], ([1 / n] for n in (1, 0)))
    with pytest.raises(InputError, match="inputs"):
        write_table(path, ["h"], [], protect=[path])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
