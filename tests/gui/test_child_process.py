import os
import subprocess
import sys
import threading

import pytest

from treebrush.algorithms.compute.threads import Cancelled, cancellable
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.features import weights
from treebrush.gui.child_process import ChildProcess

TOKENS = """
import sys
import numpy as np
from treebrush.algorithms.features import dino, weights
from treebrush.gui.child_process import ChildProcess

picture = np.random.default_rng(0).normal(size=(28, 42, 3)).astype(np.float32)
dino.run_by(ChildProcess().call)
apart = dino.tokens(picture)
assert "torch" not in sys.modules
assert np.array_equal(apart, dino._forward(weights.locate(), picture, dino.thread_count()))
"""


@pytest.fixture
def apart():
    yield (apart := ChildProcess())
    apart.close()


def test_answers_and_errors_come_from_one_other_process(apart):
    first = apart.call(os.getpid)
    with pytest.raises(ZeroDivisionError):
        apart.call(divmod, 1, 0)
    assert apart.call(os.getpid) == first != os.getpid()


def test_a_cancelled_call_does_not_answer_the_next(apart):
    (cancelled := threading.Event()).set()
    with cancellable(cancelled), pytest.raises(Cancelled):
        apart.call(abs, -1)
    assert apart.call(abs, -2) == 2


def test_a_crash_is_reported_and_the_next_call_starts_afresh(apart):
    with pytest.raises(InputError, match="ended"):
        apart.call(os._exit, 1)
    assert apart.call(abs, -2) == 2


def test_the_network_gives_the_same_tokens_without_pytorch_in_this_process():
    if not (weights.installed() and weights.locate(download=False)):
        pytest.skip("needs the deep extra and its weights")
    subprocess.run([sys.executable, "-c", TOKENS], check=True)
