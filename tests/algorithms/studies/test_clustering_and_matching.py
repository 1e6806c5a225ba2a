import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from treebrush.algorithms.studies import STUDIES
from treebrush.algorithms.studies.examples import LabelledImages
from treebrush.algorithms.studies.fisenko import adjusted_rand


def outputs(name, examples=None):
    return {each.name: each for each in STUDIES[name].run(True, examples) if each}


def test_the_adjusted_rand_index_is_scikit_learns():
    truth, noise = np.random.default_rng(0).integers(4, size=(2, 30, 30))
    mask = np.where(noise, truth, 5)
    assert adjusted_rand(truth, mask) == pytest.approx(adjusted_rand_score(truth[truth > 0], mask[truth > 0]))


def test_no_pass_raises_the_error_and_the_first_lowers_it_most():
    noise = np.random.default_rng(0).normal(120, 9, (60, 60, 3)).astype(np.uint8)
    drops = -np.diff(outputs("colour-steps", LabelledImages([noise], ["noise"]))["passes"].series[0].values)
    assert drops.min() >= -1e-6
    assert drops[0] > drops[1:].max()


def test_the_seeded_colour_studies():
    counts = {step: mean for step, mean, _ in outputs("colour-steps")["clusters"].rows}
    assert counts["1 hue"] < counts["6 merged"] == 3 <= counts["3 split"]
    stop = outputs("colour-stop")["separation"]
    assert stop.series[0].values[stop.x.index(1.8)] > 0.95


def test_only_texture_parts_grey_mosaics():
    scores = {series.label: np.mean(series.values) for series in outputs("clustering")["grey"].series}
    assert scores["auto"] > 0.6 > 0.1 > scores["colour"]


def test_directed_enumeration_checks_fewer_than_a_random_order():
    checked = {row[:4]: row[-1] for row in outputs("matching")["searches"].rows}
    assert checked["kl", "ours", "all", "directed"] < checked["kl", "ours", "all", "random"] < 100
    assert checked["kl", "paper's own ρ0", "all", "directed"] == 100
