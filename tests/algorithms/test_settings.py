import json

import numpy as np
import pytest

from treebrush.algorithms import InputError, Settings
from treebrush.algorithms.data.settings import q_of, smoothing_of


@pytest.mark.parametrize(
    "values",
    [
        {"smoothing": float("nan")},
        {"repetitions": 1.5},
        {"weights": [1, 2]},
        {"weights": [0] * 4},
        {"graphs": []},
        {"q": 1},
        {"channels": [0.5]},
        {"channels": [float("inf")]},
        {"blend": True},
        {"evidence": None},
    ],
)
def test_bad_settings_are_refused_by_name(values):
    with pytest.raises(InputError, match=next(iter(values))):
        Settings.from_dict(values)


def test_q_and_smoothing_convert_both_ways():
    assert smoothing_of(1 / 3, 3) == pytest.approx(0)
    assert q_of(smoothing_of(0.95, 4), 4) == pytest.approx(0.95)


def test_numbers_of_any_type_are_stored_as_json_writes_them():
    given = Settings(smoothing=np.float32(4), repetitions=3.0, blend=1, channels=np.array([2.0, 0.0]))
    text = json.dumps(given.to_dict())
    assert '"smoothing": 4.0' in text and '"repetitions": 3,' in text and '"channels": [2, 0]' in text
    assert Settings.from_dict(json.loads(text)) == given
