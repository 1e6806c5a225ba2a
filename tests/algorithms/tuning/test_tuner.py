from dataclasses import replace

import numpy as np
import pytest
from scenes import discs, textures
from scipy import ndimage

from treebrush.algorithms import InputError, Segmenter, Settings
from treebrush.algorithms.classifier.training_set import Overview, TrainingSet
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.tuning.curves import verdict
from treebrush.algorithms.tuning.folds import folds
from treebrush.algorithms.tuning.plan import Plan
from treebrush.algorithms.tuning.schemes import SCHEMES


def error(segmenter, strokes, settings, truth):
    return (segmenter.segment(strokes, settings).mask != truth).mean()


def training_set(image, labels):
    features, strokes = Segmenter(image).features(), Strokes.from_array(labels)
    return replace(TrainingSet.of(features, strokes), overview=Overview.of(features, Overview.region_for(strokes)))


def faint_bands(seed):
    """So noisy that nothing but smoothing gets them right."""
    _, strokes, truth = textures(seed, side=240, strokes_each=6)
    return truth + np.random.default_rng(seed).normal(0, 7, truth.shape), strokes, truth


def test_strokes_are_held_out_whole_once_and_never_a_class_s_only_one():
    image, strokes, _ = textures(0, strokes_each=4)
    strokes[48:][strokes[48:] == 3] = 0
    pieces, count = ndimage.label(strokes)
    held_times = np.zeros(strokes.shape, int)
    for fold in folds([training_set(image, strokes)]):
        held, samples = fold.held[fold.pieces], fold.sets[0].samples
        assert set(ndimage.mean(held, pieces, range(1, count + 1))) == {0, 1}
        assert not held[samples.rows, samples.columns].any()
        assert set(samples.numbers) == {1, 2, 3}
        held_times += held
    assert (held_times == np.isin(strokes, (1, 2))).all()


def test_several_images_are_held_out_whole():
    cases = [textures(seed, side=96) for seed in range(2)]
    sets = [training_set(image, strokes) for image, strokes, _ in cases]
    assert [[len(each.fine) > 0 for each in fold.sets] for fold in folds(sets)] == [
        [False, True],
        [True, False],
    ]


def test_defaults_stay_without_clear_evidence():
    for image, strokes, _ in (textures(1, strokes_each=3), discs(1), textures(2, strokes_each=1)):
        assert Segmenter(image).tune(strokes) == Settings()


def test_strokes_that_each_show_another_look_of_their_class_move_nothing():
    tones, owners = np.array([0, 10, 1, 11, 2, 12.0]), np.array([1, 2, 2, 1, 1, 2])
    bands = np.arange(240) // 40
    image = tones[bands] + np.random.default_rng(0).normal(0, 0.2, (120, 240))
    strokes = owners[bands] * (abs(np.arange(240) % 40 - 20) < 2) * np.ones((120, 1), int)
    steps = list(Segmenter(image).tuning(strokes))
    assert steps[0].error > 0.6 and steps[-1].settings == Settings()


def test_held_out_strokes_mend_a_bad_start():
    image, strokes, truth = faint_bands(3)
    segmenter, start = Segmenter(image), Settings(blend=0, position=0, repetitions=0)
    steps = list(segmenter.tuning(strokes, Plan(start)))
    assert [step.error for step in steps] == sorted((step.error for step in steps), reverse=True)
    assert error(segmenter, strokes, steps[-1].settings, truth) < 0.7 * error(segmenter, strokes, start, truth)
    assert Segmenter(image).tune(strokes, Plan(start)) == steps[-1].settings


@pytest.mark.parametrize("graphs", ["lines", "trees"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_against_truth_the_reported_error_is_the_true_one(scheme, graphs):
    image, strokes, truth = (each[:96] for each in faint_bands(4))
    segmenter = Segmenter(image)
    first, *_, last = segmenter.tuning(strokes, Plan(Settings(graphs=graphs, smoothing=2), scheme=scheme), truth)
    wrong = segmenter.segment(strokes, last.settings).mask != truth
    assert last.error == pytest.approx(wrong[strokes == 0].mean(), abs=0.003)
    assert last.error < first.error


def test_what_the_user_set_stays_and_earlier_tuning_leaves_no_trace():
    image, strokes, truth = faint_bands(5)
    plan = Plan.keeping(Settings(smoothing=1, repetitions=9, edge_sensitivity=2), locked={"smoothing"})
    assert plan.start == replace(Settings(), smoothing=1, edge_sensitivity=2)
    tuned = Segmenter(image).tune(strokes, plan, truth)
    assert (tuned.smoothing, tuned.edge_sensitivity) == (1, 2) and tuned != plan.start


def test_each_curve_says_what_was_chosen():
    image, strokes, truth = (each[:96] for each in faint_bands(4))
    steps = list(Segmenter(image).tuning(strokes, Plan(Settings(smoothing=0.1), frozenset({"repetitions"})), truth))
    assert verdict(steps, "smoothing") == f"chose {steps[-1].settings.smoothing:g}: fewer errors"
    assert verdict(steps, "repetitions") == ""
    image, strokes, _ = discs(1)
    assert verdict(list(Segmenter(image).tuning(strokes)), "smoothing") == "kept 18: none is better"


def test_a_truth_mask_of_another_size_is_refused():
    image, strokes, truth = textures(6, side=96)
    with pytest.raises(InputError, match="truth mask is 96 x 90"):
        Segmenter(image).tune(strokes, truth=truth[:90])
