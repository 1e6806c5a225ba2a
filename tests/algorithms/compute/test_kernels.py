import os
import subprocess
import sys

import pytest

from treebrush.algorithms.compute.kernels import checksum

OVERHANG = """
import numba, numpy
from treebrush.algorithms.compute.simd import load, total
summed, values = numba.njit(lambda array, at: total(load(array, at))), numpy.ones(20, numpy.float32)
assert summed(values, 4) == 16
for at in (-1, 5):
    try:
        summed(values, at)
    except IndexError:
        print("refused")
"""


def test_the_checksum_of_a_module_that_has_moved_is_an_error():
    assert checksum("treebrush.algorithms.compute.simd") != checksum("treebrush.algorithms.compute.padded")
    with pytest.raises(FileNotFoundError):
        checksum("treebrush.algorithms.simd")


def test_the_checked_mode_refuses_lanes_outside_the_array():
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    printed = subprocess.check_output([sys.executable, "-P", "-c", OVERHANG], env=checked, text=True)
    assert printed.split() == ["refused"] * 2
