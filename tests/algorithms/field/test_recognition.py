from dataclasses import replace

import numpy as np
import pytest

from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field.recognition import count_errors, thesis_settings, until_settled
from treebrush.algorithms.studies.gallery import settled_labels
from treebrush.algorithms.studies.images import model_image

IMAGE = model_image(0, 48, 5)


def test_lanes_count_what_the_product_recognises():
    random = np.random.default_rng(0)
    candidates = [
        replace(thesis_settings(q, 3), weights=random.random(5), smoothing_offsets=random.uniform(0, 1, 5))
        for q in np.linspace(0.34, 0.99, 17)
    ]
    candidates += [thesis_settings(0.9, 3, "spiral"), *(replace(candidates[3], repetitions=n) for n in (0, 1, 2))]
    posteriors, truth = IMAGE.posteriors[:40], IMAGE.truth[:40]
    counts = count_errors(posteriors, truth, candidates)
    assert len({len(each) for each in counts}) > 4
    for candidate, each in zip(candidates, counts, strict=True):
        expected = [np.count_nonzero(labels != truth) for labels in settled_labels(posteriors, candidate)]
        assert each == pytest.approx(expected, abs=1)


def test_counts_do_not_depend_on_the_other_lanes():
    candidates = [thesis_settings(0.9, 3, "step tree"), thesis_settings(0.4, 3), thesis_settings(0.7, 3, "spiral")]
    alone = [count_errors(IMAGE.posteriors, IMAGE.truth, [candidate])[0] for candidate in candidates]
    assert count_errors(IMAGE.posteriors, IMAGE.truth, candidates) == alone


def test_without_settling_every_repetition_runs():
    candidate = replace(thesis_settings(0.95, 3, "spiral"), repetitions=25)
    (settled,), (whole,) = (count_errors(IMAGE.posteriors, IMAGE.truth, [candidate], s) for s in (True, False))
    assert len(settled) < len(whole) == 26
    assert whole[: len(settled)] == settled


def test_labels_settle_when_a_thousandth_changes():
    def frames(*flipped):
        return [np.eye(2)[(np.arange(2000) < count).astype(int)].T[None] for count in flipped]

    assert len(list(until_settled(frames(0, 100, 103, 105, 200)))) == 4
    assert len(list(until_settled(frames(0, 100, 200, 300), most=2))) == 3


def test_other_settings_are_refused():
    with pytest.raises(ValueError, match="thesis"):
        count_errors(IMAGE.posteriors, IMAGE.truth, [Settings("trees")])
