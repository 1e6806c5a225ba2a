import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

from treebrush.algorithms import InputError, Segmenter
from treebrush.algorithms.objects import separating
from treebrush.algorithms.objects.background import recognise_background
from treebrush.algorithms.objects.counting import Counting, ObjectEdit
from treebrush.algorithms.objects.editing import cuts, deletions, merges
from treebrush.algorithms.objects.finding import Clues, find_objects
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp

APART, WHOLE = Counting(background=1), Counting(background=1, whole=None)


def balls(shape, centres, radius, spacing=1):
    """Each pixel's nearest ball, from 1, and 0 outside all."""
    gaps = np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1)[..., None, :] - centres) * spacing, axis=-1)
    return (gaps.argmin(axis=-1) + 1) * (gaps.min(axis=-1) < radius)


def objects(inside, counting=APART, spacing=(), **clues):
    mask = inside.astype(np.uint8) + 1
    numbers = find_objects(mask, counting, Clues(**clues), spacing=spacing)
    return measure(mask, without_objects=[1], objects=numbers).number_image


def agreement(found, truth):
    """The least overlap, as IoU, of a true object with its match; 0 if their counts differ."""
    if len(np.unique(found)) != len(np.unique(truth)):
        return 0
    pairs = [(truth == at, found == np.bincount(found[truth == at]).argmax()) for at in np.unique(truth)[1:]]
    return min((a & b).sum() / (a | b).sum() for a, b in pairs)


CLUMP = balls((80, 120), [(25, 25), (25, 47), (45, 36), (60, 95)], 13)


def test_touching_discs_and_balls_come_apart_at_their_true_size():
    assert agreement(objects(CLUMP > 0), CLUMP) > 0.93 and np.array_equal(objects(CLUMP > 0) > 0, CLUMP > 0)
    spacing = np.array([2.5, 1, 1])
    truth = balls((24, 50, 60), [(7, 20, 18), (7, 20, 38), (15, 22, 20)], 12, spacing)
    assert agreement(objects(truth > 0, spacing=tuple(spacing)), truth) > 0.88
    assert objects(CLUMP > 0, WHOLE).max() == 2


@pytest.mark.parametrize("clue", ["image", "dark image", "certainty"])
def test_a_seam_parts_what_has_no_neck(clue):
    truth = np.zeros((60, 90), int)
    truth[draw.ellipse(30, 45, 16, 30)] = 1
    truth[:, 45:] *= 2
    seam = np.isin(np.indices(truth.shape)[1], range(43, 47)) & (truth > 0)
    image = ((truth > 0) - 0.9 * seam + np.random.default_rng(0).normal(0, 0.05, truth.shape))[..., None]
    clues = {"image": {"image": image}, "dark image": {"image": 9 - image}}
    given = clues.get(clue, {"certainty": np.where(seam, 150, 255).astype(np.uint8)})
    assert objects(truth > 0).max() == 1 and agreement(objects(truth > 0, **given), truth) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_cracks_fibres_and_networks_are_never_cut(seed):
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(200, 200)), 8)
    cracks = abs(field) < 0.004 + 0.02 * ndimage.gaussian_filter(random.normal(size=field.shape), 2)
    fibres = np.zeros(field.shape, bool)
    for ends in random.integers(200, size=(12, 4)):
        fibres[draw.line(*ends)] = True
    pores = ndimage.gaussian_filter(random.normal(size=(40, 40, 40)), 2.5) > 0.01
    for inside in (cracks, ndimage.binary_dilation(fibres, iterations=2), pores):
        assert np.array_equal(objects(inside), objects(inside, WHOLE))


def test_grains_that_are_to_grow_are_cut_through_the_gaps_in_their_boundaries():
    rows, columns = np.indices((120, 120))
    mask = 2 - ((rows % 40 == 39) & (abs(columns % 40 - 20) > 5) | (columns % 40 == 39)).astype(np.uint8)
    assert len(np.unique(find_objects(mask, APART, Clues(), CleanUp(grow=(2,))))) - 1 == 9


def test_a_small_object_counts_unless_it_is_doubtful_or_ragged():
    inside, certainty = CLUMP > 0, np.full(CLUMP.shape, 254, np.uint8)
    inside[70:73, 10:13] = inside[70:73, 30:33] = inside[70, 45:57] = True
    certainty[70:73, 30:33] = 140
    found = objects(inside, certainty=certainty)
    assert found.max() == 5 and found[71, 11] and not found[71, 31]
    certainty[70, 50] = 255
    assert objects(inside, certainty=certainty)[70, 56], "the user drew on it"


def test_a_large_mask_gives_the_same_objects_block_by_block(monkeypatch):
    inside, counting = np.tile(CLUMP > 0, (3, 2)), Counting(1, radii=((2, 10.0),))
    whole = objects(inside, counting)
    monkeypatch.setattr(separating, "BLOCK_PIXELS", 70**2)
    assert whole.max() == 24 and np.array_equal(objects(inside, counting), whole)


def test_the_background_frames_the_image_or_surrounds_the_objects():
    rows, columns = np.indices((120, 120))
    membranes = (rows % 20 == 10) | (columns % 20 == 10)
    assert recognise_background(np.where(CLUMP > 0, 1, 3)) == 3
    assert recognise_background(1 + membranes) == 2
    assert recognise_background(1 + (abs(rows - columns) < 3)) == 1
    assert recognise_background(1 + (columns > 50)) == recognise_background(1 + rows // 40 * 3 + columns // 40) == 0
    specks = (rows % 20 < 5) & (abs(columns - 30) < 3)
    assert recognise_background(1 + ((columns > 50) | specks)) == 0


def edited(tool, path, inside, counting, later=None):
    edits = tool(objects(inside, counting), inside.view(np.uint8), 0, path)
    return objects(inside if later is None else later, counting, edits=edits)


@pytest.mark.parametrize("path", [[(25, 36)], [(10, 36), (25, 37), (40, 36)]])
def test_a_cut_stays_when_its_object_grows(path):
    centres = [(25, 25), (25, 47)]
    truth, grown = balls((60, 80), centres, 13), balls((60, 80), centres, 20)
    assert agreement(edited(cuts, path, truth > 0, WHOLE), truth) > 0.93
    assert agreement(edited(cuts, path, truth > 0, WHOLE, grown > 0), grown) > 0.93


def test_a_cut_that_is_made_already_or_misses_changes_nothing():
    inside = balls((60, 80), [(25, 25), (25, 47)], 13) > 0
    numbers, mask = objects(inside, WHOLE), inside.view(np.uint8)
    assert np.array_equal(objects(inside, edits=cuts(numbers, mask, 0, [(25, 36)])), objects(inside))
    assert cuts(numbers, mask, 0, [(5, 25), (25, 25)]) == cuts(numbers, mask, 0, [(-9, 200)]) == []


def test_a_click_merges_the_nearest_neighbour_and_a_drag_all_that_it_crosses():
    found = edited(merges, [(33, 28)], CLUMP > 0, APART)
    assert found[25, 25] == found[45, 36] != found[25, 47]
    found = edited(merges, [(25, 47), (60, 95)], CLUMP > 0, APART)
    assert found[25, 47] == found[60, 95] != found[25, 25]
    assert merges(objects(CLUMP > 0), (CLUMP > 0).view(np.uint8), 0, [(60, 95)]) == []


def test_a_deleted_object_stays_away_and_its_neighbours_do_not_grow_over_it():
    assert np.array_equal(edited(deletions, [(60, 105)], CLUMP > 0, APART) > 0, np.isin(CLUMP, (1, 2, 3)))
    mask = (CLUMP > 0).astype(np.uint8) + 1
    numbers = find_objects(mask, APART, Clues(edits=[ObjectEdit("delete", 0, ((60, 95),))]))
    grown = measure(mask, clean_up=CleanUp(grow=(2,)), without_objects=[1], objects=numbers).number_image
    assert grown[0, 0] and not grown[60:, 95:].any()


def test_an_edit_on_one_slice_holds_for_the_whole_object():
    truth = balls((30, 40, 60), [(15, 20, 20), (15, 20, 40)], 12)
    slice_ = objects(truth > 0, WHOLE)[12]
    edits = cuts(slice_, (slice_ > 0).view(np.uint8), 42, [(20, 30)])
    assert agreement(objects(truth > 0, WHOLE, edits=edits, first_plane=30), truth) > 0.9
    assert objects(truth > 0, WHOLE, edits=edits).max() == 1, "it is another frame's"


def test_given_objects_keep_their_outlines_and_take_in_what_is_added_to_them():
    given = balls((80, 120), [(25, 25), (25, 47), (45, 36)], 12)
    assert agreement(objects(CLUMP > 0, WHOLE, given=given), CLUMP) > 0.95


def test_a_segmenter_parts_balls_in_a_volume():
    truth = balls((14, 40, 64), [(7, 20, 21), (7, 20, 42)], 12, (2, 1, 1))
    image = 60 + 100 * (truth > 0) + np.random.default_rng(2).normal(0, 6, truth.shape)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[7, 3], strokes[7, :, 3], strokes[7, 12:28, 21] = 1, 1, 2
    assert agreement(Segmenter(image, spacing=2).objects(strokes, of=2), truth) > 0.7


def test_a_segmenter_gives_one_class_s_objects():
    image = 60 + 100 * (CLUMP > 0) + np.random.default_rng(1).normal(0, 6, CLUMP.shape)
    strokes = np.zeros(CLUMP.shape, np.uint8)
    strokes[5, :], strokes[70:, 40], strokes[60, 86:104], strokes[25, 16:30] = 1, 1, 2, 2
    found = (segmenter := Segmenter(image)).objects(strokes, of=2)
    assert found.max() == 4 and agreement(found, CLUMP) > 0.8
    for number in (3, 0, "2"):
        with pytest.raises(InputError, match="is not painted"):
            segmenter.objects(strokes, of=number)


def test_where_an_object_has_only_grown_to_is_not_cut_off_and_never_names_a_neighbour():
    numbers, mask = np.ones((20, 20), np.int32), np.ones((20, 20), np.uint8)
    numbers[12:, 12:], mask[:, :4], mask[12:, 12:] = 2, 0, 0
    assert cuts(numbers, mask, 0, [(0, 2), (19, 2)]) == []
    (deletion,) = deletions(numbers, mask, 0, [(15, 15)])
    assert numbers[deletion.pixels[0]] == 2
