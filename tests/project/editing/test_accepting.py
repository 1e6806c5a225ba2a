from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_projects import SHAPE, box, painted

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.options import CleanUp
from treebrush.project.drift import Drift
from treebrush.project.editing.accepting import (
    Acceptance,
    acceptance,
    check_acceptable,
    read_results,
    released,
    with_accepted,
)
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source
from treebrush.project.images.standardised import StandardisedImages
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.masking import Masks
from treebrush.project.storing.project_file import load_project, save_project
from treebrush.project.workbench import Workbench

LEFT, RIGHT = box(1, 10, 10), box(2, 10, 120)


def halves(path, seed=0):
    pixels = np.where(np.arange(SHAPE[1]) < 75, 70, 170) + np.random.default_rng(seed).normal(0, 10, SHAPE)
    PIL.Image.fromarray(pixels.astype(np.uint8)).save(path)
    return ImageEntry(path)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_layers_combine_as_their_arrays_do(seed):
    random = np.random.default_rng(seed)
    below, above = (
        random.integers(0, 3, SHAPE) * box(1, *random.integers(0, 140, 2), random.integers(1, 150)) for _ in range(2)
    )
    first, second = Strokes.from_array(below), Strokes.from_array(above)
    assert first.overlaid(second) == Strokes.from_array(np.where(above > 0, above, below))
    assert first.under(second) == Strokes.from_array(below * (above > 0))


def test_an_accepted_area_outlasts_strokes_settings_and_clean_up(tmp_path):
    labels = box(1, 60, 60, 40)
    labels[70, 65] = labels[80, 95] = 2  # specks that smoothing and clean-up would remove
    entry = with_accepted(halves(tmp_path / "a.png"), 0, Acceptance(painted(labels)))
    entry = replace(
        entry, strokes={0: painted(LEFT, RIGHT, box(2, 55, 55, 20))}, touch_ups={0: painted(box(2, 90, 60))}
    )
    project = replace(Project().with_images([entry]), clean_up=CleanUp(50)).with_settings_by_hand(smoothing=20)
    masks = Masks(Workbench())
    assert np.array_equal(masks.whole(project, entry)[60:100, 60:100], labels[60:100, 60:100])
    assert np.array_equal(masks.part(project, entry, 0, Region(60, 60, 100, 100))[0], labels[60:100, 60:100])
    again = with_accepted(entry, 0, Acceptance(painted(box(2, 0, 0, 200))))
    assert np.array_equal(again.accepted[0].read(), np.where(labels > 0, labels, 2))

    hidden = replace(entry, excluded=painted(box(1, 60, 60, 5)))
    assert not masks.whole(project.with_images([hidden]), hidden)[60:65, 60:65].any()
    free = released(entry, 0)
    assert masks.whole(project.with_images([free]), free)[[62, 92], [62, 62]].tolist() == [2, 2]


def test_the_learner_gets_accepted_labels_and_knows_which_the_user_drew(tmp_path):
    entry = replace(
        halves(tmp_path / "a.png"), strokes={0: painted(LEFT, RIGHT)}, touch_ups={0: painted(box(1, 30, 5))}
    )
    entry = with_accepted(entry, 0, Acceptance(painted(box(1, 0, 0, 50))))
    other = with_accepted(halves(tmp_path / "b.png"), 0, Acceptance(painted(box(2, 0, 100, 20))))
    project = Project().with_images([entry, other])
    first, second = StandardisedImages(open_source).slices(project)
    assert (first.strokes, first.accepted) == (painted(box(1, 0, 0, 50), RIGHT), painted(box(1, 0, 0, 50)))
    assert first.corrected == painted(LEFT, box(1, 30, 5))
    assert second.strokes == second.accepted and not second.corrected.tiles
    assert project.painted == {1: 2500, 2: 481}


def grains(path, seed):
    """Noisy discs that touch, and specks. Returns the entry, and strokes for it."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices((200, 200))
    middles = random.integers(10, 190, (110, 2))
    away = np.hypot(rows[..., None] - middles[:, 0], columns[..., None] - middles[:, 1])
    depth = (np.append(np.full(50, 7.0), random.uniform(1, 3, 60)) - away).max(axis=2)
    pixels = 70 + 90 / (1 + np.exp(-depth)) + random.normal(0, 12, depth.shape)
    PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return ImageEntry(path), np.select([depth > 4, depth < -4], [1, 2]) * (rows % 40 < 4)


@pytest.mark.parametrize("from_a_batch", [False, True])
def test_what_is_accepted_keeps_its_objects_whatever_is_learnt_later(tmp_path, from_a_batch):
    (first, strokes), (second, _) = (grains(tmp_path / f"{n}.png", n) for n in range(2))
    project = Project().with_images([first.with_strokes({0: painted(strokes)}), second])
    analyser = Analyser(masks := Masks(Workbench()))

    def objects(project):
        return analyser.measured(project, project.images[1], 0).measurements.number_image

    seen, new = objects(project), acceptance(masks, project, second, 0, None)
    if from_a_batch:
        PIL.Image.fromarray(masks.whole(project, second)).save(path := tmp_path / "mask.png")
        new = read_results(masks, project, [(second, path)], lambda share: None)[0][0]
    accepted = project.with_images([with_accepted(second, 0, new)])
    assert np.array_equal(objects(accepted), seen)
    repainted = accepted.with_strokes(
        first.id, 0, painted(np.where(np.arange(200) < 90, strokes, strokes * (strokes == 2)))
    )
    save_project(repainted, tmp_path / "p.treebrush")
    later = load_project(tmp_path / "p.treebrush")
    assert analyser.counting(later).radii != new.radii and np.array_equal(objects(later), seen)
    assert not np.array_equal(objects(project.with_images([with_accepted(second, 0, Acceptance(new.labels))])), seen)
    assert released(later.images[1], 0) == second


def test_accepting_the_painted_image_leaves_the_size_of_the_painted_objects(tmp_path):
    entry, strokes = grains(tmp_path / "a.png", 0)
    project = Project().with_images([entry := entry.with_strokes({0: painted(strokes)})])
    analyser = Analyser(masks := Masks(Workbench()))
    accepted = project.with_images([with_accepted(entry, 0, acceptance(masks, project, entry, 0, None))])
    assert dict(analyser.counting(accepted).radii) == pytest.approx(dict(analyser.counting(project).radii), rel=0.1)


def test_a_merged_class_stays_accepted_and_a_deleted_one_is_released(tmp_path):
    new = Acceptance(painted(LEFT, RIGHT), painted(LEFT, RIGHT), ((1, 3.0), (2, 4.0)))
    project = Project().with_images([with_accepted(ImageEntry(tmp_path), 0, new)])
    assert project.without_class(2, 1).images[0].accepted[0].counts == {1: 162}
    (rest,) = project.without_class(2).images
    assert rest.accepted == rest.accepted_certainty == {0: painted(LEFT)} and rest.accepted_radii == {0: ((1, 3.0),)}


def test_a_plane_too_large_to_hold_is_refused():
    check_acceptable((10_000, 10_000))
    with pytest.raises(InputError, match="Draw round"):
        check_acceptable((10_001, 10_000))


def test_drift_is_counted_from_the_last_look_and_not_where_accepted(tmp_path):
    first, second, third = (halves(tmp_path / f"{n}.png", n) for n in range(3))
    third = with_accepted(third, 0, Acceptance(painted(box(1, 0, 0, 200))))
    entries = [first, second, third, ImageEntry(tmp_path / "missing.png")]
    good, swapped = (
        Workbench().model(Project().with_images([first.with_strokes({0: painted(box(a, 10, 10), box(b, 10, 120))})]))
        for a, b in ((1, 2), (2, 1))
    )
    drift = Drift()
    assert list(drift.changed(good, entries, first.id).values()) == [0, 0, 0]
    assert list(drift.changed(swapped, entries, first.id).values()) == pytest.approx([0, 1, 0], abs=0.03)
    assert drift.changed(good, entries, first.id)[second.id] == 0
