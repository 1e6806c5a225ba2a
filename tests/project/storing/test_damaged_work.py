"""Damaged work is refused with an InputError, or can be used. TREEBRUSH_DAMAGE multiplies the number of tries."""

import pytest
from damaging import refusals
from stored_work import STORED


@pytest.mark.parametrize("write", STORED)
def test_damaged_work_is_refused_or_can_be_used(tmp_path, write, monkeypatch):
    monkeypatch.setattr("treebrush.formats.tables.report_files.write_histogram", lambda path, *_: path.write_text("-"))
    files, use = write(tmp_path)

    def use_without_a_surprise():
        """A batch reports even an unforeseen error as one file's failure."""
        for outcome in use() or ():
            assert not any(" failed: " in message for message in outcome.messages), outcome.messages

    refusals(files, use_without_a_surprise, 4)
