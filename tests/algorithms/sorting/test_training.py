import io
import json
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from treebrush.algorithms.compute.threads import Cancelled, cancellable
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.sorting import described, features
from treebrush.algorithms.sorting.catalogue import FIRST_SIZE
from treebrush.algorithms.sorting.described import Describer, Example
from treebrush.algorithms.sorting.selection import METHODS, Selection
from treebrush.algorithms.sorting.sorter import Sorter
from treebrush.algorithms.sorting.training import Trainer
from treebrush.algorithms.studies.synthetic_objects import synthetic_shapes, synthetic_textures

NAMES = ("globule", "needle", "crescent")
every_method = pytest.mark.parametrize("method", METHODS)


def trainer_of(*sheets):
    return Trainer([Describer(sheet.image).describe(sheet.measurements) for sheet in sheets])


def sort(mask, clicks, image=None, method="sum", classes=None):
    return Trainer([Describer(image).describe(measure(mask), classes)]).sort([clicks], Selection(method))


def discs(radii):
    """A row of discs, and a function that makes a click on one."""
    distance = np.hypot(*(np.indices((60, 60)) - 30))
    return np.hstack([distance < radius for radius in radii]), lambda index, kind: (30, 30 + 60 * index, kind)


def left_to_right(kinds, mask):
    return kinds[np.argsort(measure(mask).objects.centroids[:, 1])].tolist()


@pytest.fixture(scope="module")
def sheet():
    return synthetic_shapes(1, 12, NAMES)


@pytest.fixture(scope="module")
def sorter(sheet):
    return trainer_of(sheet).sort([sheet.clicks(3)]).sorter


@every_method
@pytest.mark.parametrize("make", [synthetic_shapes, synthetic_textures])
def test_five_examples_sort_this_image_and_the_next(make, method):
    first, second = make(2, 14), make(3, 7)
    sorting = trainer_of(first).sort([first.clicks(5)], Selection(method))
    most = 12 if method == "karhunen-loeve" else 4
    assert first.error(sorting.kinds[0], 5) < most
    assert second.error(sorting.sorter.apply(second.measurements, second.image), 0) < most
    assert_array_equal(sorting.sorter.apply(first.measurements, first.image), sorting.kinds[0])


def test_size_alone_sorts_at_any_magnification():
    radii = np.array([9, 20, 10, 22, 11, 24, 9.5, 21, 10.5, 23])
    mask, click = discs(radii)
    sorting = sort(mask, [click(index, 1 + index % 2) for index in range(6)])
    assert left_to_right(sorting.kinds[0], mask) == [1, 2] * 5
    halved = discs(radii / 2)[0]
    assert left_to_right(sorting.sorter.apply(measure(halved), pixel_size=2), halved) == [1, 2] * 5
    assert left_to_right(sorting.sorter.apply(measure(halved)), halved) == [1] * 10


@pytest.mark.parametrize("method", ["sum", "product"])
def test_one_dim_channel_sorts_even_beside_a_missing_one(method):
    mask, click = discs([15] * 10)
    image = np.random.default_rng(0).normal(1000, 100, (*mask.shape, 4))
    image[..., 1], image[..., 2] = np.nan, np.arange(600) // 60 % 2 * 1e-3
    sorting = sort(mask, [click(index, 4 + index % 2 * 3) for index in range(6)], image, method)
    assert sorting.kinds[0].tolist() == [4, 7] * 5


@every_method
def test_an_object_without_values_is_sorted_by_its_outline(method):
    mask, click = discs([8, 20, 8, 20, 8, 20])
    image = np.where(np.arange(360) // 60 % 5, np.ones(mask.shape), np.nan)
    sorting = sort(mask, [click(index, 1 + index % 2) for index in range(4)], image, method)
    assert left_to_right(sorting.kinds[0], mask) == [1, 2] * 3


@every_method
@pytest.mark.parametrize("each", [1, 2])
def test_single_pixels_are_told_from_squares(method, each):
    mask = np.zeros((20, 200), bool)
    mask[0, ::10], mask[10:16] = True, np.arange(200) % 10 < 6
    clicks = [(row, 10 * index, kind) for index in range(each) for row, kind in ((0, 1), (10, 2))]
    assert sort(mask, clicks, method=method).kinds[0].tolist() == [1] * 20 + [2] * 20


@every_method
@pytest.mark.parametrize("count", [1, 3])
def test_one_kind_takes_all_and_needs_no_feature(method, count):
    mask, click = discs([1, 5, 9, 20])
    sorting = sort(mask, [click(index, 3) for index in range(count)], mask * 1.0, method)
    assert sorting.kinds[0].tolist() == sorting.sorter.apply(measure(mask)).tolist() == [3] * 4
    assert not len(Sorter.from_plain(*sorting.sorter.to_plain()).features)


@every_method
def test_twins_of_different_kinds_keep_them(method):
    mask, click = discs([9] * 4)
    assert sort(mask, [click(0, 2), click(1, 1), click(2, 1)], method=method).kinds[0][:3].tolist() == [2, 1, 1]
    assert sort(np.ones((1, 1), bool), [(0, 0, 5)], method=method).kinds[0].tolist() == [5]


def test_without_objects_or_examples_nothing_is_sorted(sorter):
    empty = np.zeros((5, 5), np.uint8)
    sorting = sort(empty, [(1, 1, 1), (-1, 9, 2)], empty)
    assert (sorting.sorter, len(sorting.kinds[0]), sorting.missed) == (None, 0, [[(1, 1, 1), (-1, 9, 2)]])
    assert sort(discs([4, 5])[0], []).kinds[0].tolist() == [0, 0]
    assert not len(sorter.apply(measure(empty), empty))


def test_only_the_chosen_classes_are_sorted():
    mask, click = discs([8, 20, 8, 20])
    mask = mask + 1
    sorting = sort(mask, [click(0, 1), click(1, 1), click(1, 2), (0, 0, 3)], classes=[2])
    assert sorting.kinds[0].tolist() == sorting.sorter.apply(measure(mask)).tolist() == [0, 2, 2, 1, 1]
    assert sorting.missed == [[Example(0, 0, 3)]]
    with pytest.raises(InputError, match="kind"):
        sort(mask, [click(0, 0)])


def test_examples_come_from_several_images(sheet):
    other = synthetic_shapes(2, 5, NAMES)
    here, there = [c for c in sheet.clicks(4) if c[2] == 1], [c for c in other.clicks(4) if c[2] > 1]
    sorting = trainer_of(sheet, other, sheet).sort([here, there, []])
    assert_array_equal(np.concatenate(sorting.kinds), np.concatenate([sheet.kinds, other.kinds, sheet.kinds]))
    with pytest.raises(InputError, match="same channels"):
        Trainer([Describer(image).describe(other.measurements) for image in (None, other.image)])


@pytest.mark.parametrize("examples", [[(1, 2, 1)], [(1, 2, 1)] * 2, [[(1, 2)]], [[(np.nan, 2, 1)]], [[(1, 2, "rod")]]])
def test_examples_of_the_wrong_form_are_explained(examples):
    with pytest.raises(InputError, match="list of"):
        Trainer([Describer().describe(measure(discs([9])[0]))]).sort(examples)


def test_the_gaps_of_a_masked_image_count_as_nan(sheet):
    masked = np.ma.masked_greater(sheet.image, 1.2)
    ours, theirs = (Describer(each).describe(sheet.measurements).values for each in (masked, masked.filled(np.nan)))
    assert_array_equal(ours, theirs)


def test_painting_recomputes_only_what_changed_and_examples_survive(sheet, monkeypatch):
    describer, drawn, draw = Describer(sheet.image), [], features.draw
    describer.describe(sheet.measurements)
    mask = sheet.measurements.mask.copy()
    mask[0, 0], mask[tuple(sheet.points[-1])] = True, False  # the new object renumbers all the others
    fresh = Describer(sheet.image).describe(measure(mask))
    monkeypatch.setattr(features, "draw", lambda *args: drawn.extend(args[1]) or draw(*args))
    again = describer.describe(measure(mask))
    assert len(drawn) == 2
    np.testing.assert_allclose(again.values, fresh.values, atol=1e-6)
    assert_array_equal(Trainer([again]).sort([sheet.clicks(3)]).kinds[0][1:], sheet.kinds)
    describer.describe(measure(mask, (1, 2)))
    assert len(drawn) == 2 + len(again.values)


@every_method
def test_k_and_the_count_limit_what_is_kept(sheet, method):
    trainer, clicks = trainer_of(sheet), [sheet.clicks(5)]
    for share in (0.5, 0.95):
        sorting = trainer.sort(clicks, Selection(method, share))
        curve = np.append(0, sorting.variance_curve)
        assert curve[sorting.components - 1] < share <= curve[sorting.components]
    few = trainer.sort(clicks, Selection(method, 1, 6))
    assert few.components == 6
    assert len(few.sorter.features) > 3000 if method == "karhunen-loeve" else len(few.sorter.features) == 6


def test_a_sorter_computes_only_its_features(sheet, monkeypatch):
    sorter = trainer_of(sheet).sort([sheet.clicks(3)], Selection(keep=9)).sorter
    asked, compute = [], features.triple_features
    monkeypatch.setattr(features, "triple_features", lambda *args: asked.extend(args[2]) or compute(*args))
    sorter.apply(measure(np.ones((4, 4), bool)), np.ones((4, 4)))
    assert len(asked) == np.count_nonzero(sorter.features < FIRST_SIZE) > 0


def test_a_sorter_survives_a_file(sheet, sorter):
    arrays, values = sorter.to_plain()
    file = io.BytesIO()
    np.savez(file, **arrays)
    read = Sorter.from_plain(np.load(io.BytesIO(file.getvalue())), json.loads(json.dumps(values)))
    assert_array_equal(read.apply(sheet.measurements, sheet.image), sheet.kinds)


@pytest.mark.parametrize("name", ["features", "centres", "weights", "offsets", "kinds"])
def test_a_damaged_array_is_refused(sorter, name):
    arrays, values = sorter.to_plain()
    good = arrays[name]
    out_of_range = [good - 10**6, good + 2**40] if good.dtype.kind == "i" else [good + np.inf]
    for bad in (None, good[1:], good[None], good * np.nan, good.astype(str), *out_of_range):
        with pytest.raises(InputError, match="damaged"):
            Sorter.from_plain(arrays | {name: bad}, values)


def test_a_damaged_description_is_refused(sorter):
    arrays, values = sorter.to_plain()
    changes = [{"version": 99}, {"classes": 1}, {"classes": ["1"]}, {"channels": -1}, {"channels": 1.5}]
    for bad in (None, {}, *(values | change for change in changes)):
        with pytest.raises(InputError, match="Save it again"):
            Sorter.from_plain(arrays, bad)


def test_a_sorter_of_textures_needs_an_image_like_its_own():
    sheet = synthetic_textures(0, 3)
    sorter = trainer_of(sheet).sort([sheet.clicks(2)]).sorter
    for image, message in ((None, "no image"), (np.dstack([sheet.image] * 3), "has 3")):
        with pytest.raises(InputError, match=message):
            sorter.apply(sheet.measurements, image)


def test_describing_can_be_cancelled_and_has_a_limit(sheet, monkeypatch):
    event = threading.Event()
    event.set()
    with cancellable(event), pytest.raises(Cancelled):
        Describer().describe(sheet.measurements)
    monkeypatch.setattr(described, "MOST_OBJECTS", 10)
    with pytest.raises(InputError, match="36 objects"):
        Describer().describe(sheet.measurements)
