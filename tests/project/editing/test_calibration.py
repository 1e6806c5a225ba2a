import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.project.editing.calibration import size_from_bar


@pytest.mark.parametrize("text", ["1.000", " 2.500 nm", "1,000"])
def test_a_bar_whose_length_depends_on_the_language_is_refused(text):
    with pytest.raises(InputError, match="two ways"):
        size_from_bar((0, 0), (0, 100), text, "nm", None)


@pytest.mark.parametrize(("text", "length"), [("1000", 1000), ("2,5", 2.5), ("2.5", 2.5), ("0.500", 0.5)])
def test_either_decimal_sign_is_read(text, length):
    assert size_from_bar((0, 0), (0, 100), text, "nm", None).x == length / 100
