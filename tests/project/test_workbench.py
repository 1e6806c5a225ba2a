from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenes import phases
from scipy import ndimage
from specimens import blobs, entry_for, photographed, project_of, scribbled, wrong

from treebrush.algorithms import InputError, Segmenter, preparing
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.tiles import tiling
from treebrush.algorithms.tuning.plan import DEFAULT_PLAN
from treebrush.formats.image import Image, PixelSize
from treebrush.project.entry import ImageEntry
from treebrush.project.models import predict
from treebrush.project.workbench import Workbench

SHAPE = 96, 128


class Shelf(dict):
    """Images by name, and the names that were opened."""

    def __init__(self):
        self.opened = []

    def __call__(self, entry):
        self.opened.append(entry.path.name)
        return self[entry.path.name]

    def add(self, name, pixels, strokes=None, **options):
        self[name] = Image.from_array(pixels, **options)
        return entry_for(name, {} if strokes is None else {0: strokes})

    def drawn(self, seed, shape=SHAPE, painted=True, **options):
        truth = blobs(shape, seed)
        return self.add(f"{seed}.png", photographed(truth, seed), scribbled(truth) if painted else None, **options)


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def small_tiles(monkeypatch):
    def shrink():
        monkeypatch.setattr(tiling, "WHOLE_BYTES", 40 << 20)
        monkeypatch.setattr(tiling, "LONGEST_SIDE", 256)

    return shrink


def test_one_image_gives_the_segmenters_mask_and_settings(shelf):
    entry = shelf.drawn(0)
    project, segmenter = project_of(entry), Segmenter(shelf["0.png"].read())
    assert_array_equal(Workbench(shelf).final(project, entry).mask, segmenter.segment(entry.strokes[0]).mask)
    assert list(Workbench(shelf).tuning(project, DEFAULT_PLAN))[-1].settings == segmenter.tune(entry.strokes[0])


def test_classes_painted_on_different_images_of_different_sizes_meet_in_one_model(shelf):
    truths = [blobs(shape, seed) for seed, shape in enumerate([(96, 128), (150, 70), (80, 80)])]
    entries = [shelf.add(f"{k}", photographed(t, k), scribbled(t) * (t == k + 1)) for k, t in enumerate(truths)]
    assert wrong(Workbench(shelf).final(project_of(*entries), entries[2]).mask, truths[2]) < 0.08


def test_the_result_does_not_depend_on_what_was_asked_before(shelf):
    first, second, other = shelf.drawn(0), shelf.drawn(1), shelf.drawn(2, painted=False)
    used, project = Workbench(shelf), project_of(first, second, other)
    used.prepare(project_of(other), other)
    used.final(project_of(replace(first, strokes={}), second, other), second)
    used.preview(project, first, 0, Region(0, 0, 50, 50))
    for entry in project.images:
        assert_array_equal(used.final(project, entry).posteriors, Workbench(shelf).final(project, entry).posteriors)


def test_a_stroke_among_a_thousand_images_opens_and_computes_nothing_again(shelf, monkeypatch):
    painted = [shelf.drawn(seed, (48, 48)) for seed in range(preparing.OVERVIEWS + 14)]
    project = project_of(*painted, *(entry_for(f"unseen-{number}") for number in range(1000)))
    workbench, entry = Workbench(shelf), painted[-1]
    assert wrong(workbench.final(project, entry).mask, blobs((48, 48), len(painted) - 1)) < 0.1
    shelf.opened.clear()
    monkeypatch.setattr(preparing.FeatureWindow, "features", lambda *_: pytest.fail("features were computed again"))
    project = project.with_strokes(entry.id, 0, entry.strokes[0].edited(Region(0, 0, 2, 2), np.full((2, 2), 3)))
    assert workbench.final(project, project.image(entry.id)).mask[0, 0] == 3
    assert not shelf.opened


def test_as_batch_and_unpainted_images_give_the_batchs_mask(shelf):
    truth = blobs(SHAPE)
    strokes = scribbled(truth)
    strokes[0, 0] = 3 - truth[0, 0]
    entry, other = shelf.add("a", photographed(truth), strokes), shelf.drawn(1, painted=False)
    project, workbench = project_of(entry, other).with_settings_by_hand(position=2.0), Workbench(shelf)
    model = workbench.model(project)
    assert_array_equal(workbench.final(project, other).mask, predict(model, shelf["1.png"]))
    assert_array_equal(workbench.final(project, entry, as_batch=True).mask, predict(model, shelf["a"]))
    assert workbench.final(project, entry).mask[0, 0] != predict(model, shelf["a"])[0, 0]


@pytest.mark.parametrize("factor", [0.5, 2, 3])
def test_another_magnification_is_resampled_for_results_and_for_training(shelf, factor):
    def drawn(seed):
        """Two textures of one brightness and contrast, told apart by their grain alone."""
        truth, (y, x) = blobs((192, 192), seed, 24), np.mgrid[:192, :192]
        return truth, (np.sin(x / (1.2 * truth**1.5)) * np.sin(y / (1.2 * truth**1.5))).astype(np.float32)

    (truth, pixels), (other_truth, other_pixels) = drawn(0), drawn(1)
    other_truth, other_pixels = ndimage.zoom(other_truth, factor, order=0), ndimage.zoom(other_pixels, factor)
    first = shelf.add("a", pixels, scribbled(truth), pixel_size=PixelSize(1, 1, "µm", "test"))
    other = shelf.add("b", other_pixels, pixel_size=PixelSize(1000 / factor, 1000 / factor, "nm", "test"))
    project, workbench = project_of(first, other), Workbench(shelf)
    mask, model = workbench.final(project, other).mask, workbench.model(project)
    assert wrong(mask, other_truth) < min(0.1, wrong(predict(model, other_pixels), other_truth) / 1.5)
    assert_array_equal(mask, predict(model, shelf["b"]))
    strokes = scribbled(other_truth)
    project = project.with_strokes(other.id, 0, Strokes.from_array(strokes))
    mask = workbench.final(project, project.image(other.id)).mask
    assert wrong(mask, other_truth) < 0.1
    assert_array_equal(mask[strokes > 0], strokes[strokes > 0])
    preview = workbench.preview(project, project.image(other.id), 0, Region(10, 20, 90, 80))
    assert wrong(preview.mask, mask[preview.region.slices]) < 0.1


def test_tiles_equal_the_whole(shelf, small_tiles):
    project = project_of(shelf.drawn(0))
    model, pixels = Workbench(shelf).model(project), photographed(blobs((700, 901), 5, 14), noise=60)
    whole = predict(model, pixels)
    small_tiles()
    assert wrong(predict(model, pixels), whole) <= 0.0005


def test_a_large_image_fills_in_its_view_with_the_pixels_of_its_export(shelf, small_tiles):
    small_tiles()
    truth = blobs((700, 900))
    strokes = scribbled(truth) * (np.arange(900) > 500)
    entry = shelf.add("large", photographed(truth), strokes)
    project, workbench, export = project_of(entry), Workbench(shelf), np.zeros_like(truth)
    assert workbench.is_tiled(project, entry)
    count, pieces = workbench.pieces(project, entry)
    for piece, _ in pieces:
        export[piece.region.slices] = piece.mask
    assert count == 12
    assert wrong(export, truth) < 0.05
    assert_array_equal(export[strokes > 0], strokes[strokes > 0])
    view = Region(101, 203, 400, 600, 3)
    steps = list(workbench.refining(project, entry, 0, view))
    assert [share for _, share in steps] == pytest.approx(np.arange(1, 7) / 6)
    assert not steps[0][0].mask.all()
    assert_array_equal(steps[-1][0].mask, export[view.slices])
    preview = workbench.preview(project, entry, 0, Region(400, 500, 650, 880))
    assert wrong(preview.mask, export[preview.region.slices]) < 0.02
    assert list(workbench.tuning(project, DEFAULT_PLAN, (entry, 0, Strokes.from_array(truth))))[-1].on_truth


def test_a_gigapixel_image_is_read_only_where_it_is_needed(shelf):
    truth, side, read = blobs((512, 512)), 30_000, []
    pixels = photographed(truth)

    def reader(region, plane):
        read.append(region.size)
        return pixels[np.ix_(*(np.arange(each.start, each.stop, each.step) % 512 for each in region.slices))][..., None]

    shelf["huge"] = replace(Image.from_array(pixels), shape=(side, side), readers={1: reader})
    view = Region(20_480, 20_480, 20_992, 20_992)
    entry = replace(entry_for("huge"), strokes={0: Strokes((side, side)).edited(view, scribbled(truth))})
    preview = Workbench(shelf).preview(project_of(entry), entry, 0, view)
    assert wrong(preview.mask, truth[preview.region.relative_to(view).slices]) < 0.06
    assert sum(read) < 2_000_000


def test_brightness_matching_and_the_excluded_region_are_the_same_in_the_window_and_a_batch(shelf):
    truth, bar = blobs(SHAPE, 3), np.zeros(SHAPE, np.uint8)
    bar[80:] = 1
    dim = shelf.add("dim", photographed(truth) // 3)
    plain, workbench = (
        project_of(replace(shelf.drawn(0), excluded=Strokes.from_array(bar), shares_excluded=True), dim),
        Workbench(shelf),
    )
    assert_array_equal(workbench.final(plain, dim).mask, predict(workbench.model(plain), shelf["dim"]))
    project = replace(plain, match_brightness=True)
    assert not workbench.is_strange(project, dim)
    mask = workbench.final(project, dim).mask
    assert wrong(mask, truth * (1 - bar)) < 0.05
    assert_array_equal(mask, predict(workbench.model(project), shelf["dim"]))


def test_a_darker_painted_image_does_not_make_rare_pores_common(shelf):
    def porous(seed, share, gain=1.0):
        field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(192, 192)), 5)
        truth = 1 + (field > np.quantile(field, share)).astype(np.uint8)
        shading = 15 * np.sin(np.arange(192) / 15)
        pixels = ((truth * 120.0 - 80 + shading + np.random.default_rng(seed).normal(0, 8, truth.shape)) * gain).clip(0)
        return shelf.add(f"{seed}", pixels.astype(np.uint8), scribbled(truth, 12))

    model = Workbench(shelf).model(project_of(porous(0, 0.3), porous(1, 0.3, 0.5)))
    porous(2, 0.01)
    assert model.matching == "off"
    for each in (model, replace(model, matching="found")):
        assert np.mean(predict(each, shelf["2"]) == 1) == pytest.approx(0.01, abs=0.005)


def test_a_region_is_excluded_on_other_images_only_if_it_is_shared(shelf):
    spot, strip = np.zeros((2, *SHAPE), np.uint8)
    spot[70:85, 10:20] = strip[80:] = 1
    spotted, bare = replace(shelf.drawn(0), excluded=Strokes.from_array(spot)), shelf.drawn(1, painted=False)
    captioned, workbench = replace(shelf.drawn(2), excluded=Strokes.from_array(strip)), Workbench(shelf)
    for shared in (False, True):
        project = project_of(spotted, bare, replace(captioned, shares_excluded=shared), shelf.drawn(3))
        gaps = [workbench.final(project, entry).mask == 0 for entry in project.images]
        assert_array_equal(gaps, [spot | strip * shared, strip * shared, strip, strip * shared])
        assert_array_equal(predict(workbench.model(project), shelf["1.png"]) == 0, strip * shared)


def test_an_image_is_measured_only_in_a_size_that_its_file_or_the_user_gave(shelf):
    stated, other = PixelSize(1, 1, "µm", "file"), PixelSize(2, 2, "µm", "file")
    images = [shelf.drawn(at, painted=False, pixel_size=size) for at, size in enumerate((None, stated, other), 1)]
    painted, workbench = shelf.drawn(0, pixel_size=stated), Workbench(shelf)
    for typed, alike in ((PixelSize(0.5, 0.5, "µm", "typed"), None), (PixelSize(1e3, 1e3, "nm", "typed"), stated)):
        project = project_of(replace(painted, pixel_size=typed), *images)
        assert [workbench.pixel_size(project, entry) for entry in project.images] == [typed, None, alike, other]
        assert [workbench.source(project, entry).zoom for entry in project.images[:3]] == [(1, 1)] * 3


def test_painted_images_whose_channels_lie_in_another_order_teach_the_same(shelf):
    def stained(seed, order):
        truth = blobs(SHAPE, seed)
        stains = {"DAPI": photographed(truth, seed), "Actin": photographed(3 - truth, seed + 9)}
        return shelf.add(
            order, np.dstack([stains[n] for n in order.split()]), scribbled(truth), channel_names=order.split()
        )

    project = project_of(stained(0, "DAPI Actin"), stained(1, "Actin DAPI"))
    for seed, entry in enumerate(project.images):
        assert wrong(Workbench(shelf).final(project, entry, as_batch=True).mask, blobs(SHAPE, seed)) < 0.05


def test_a_volumes_slice_is_the_batchs(shelf):
    truth = blobs((9, 64, 64), size=5)
    shelf["volume"] = Image.from_array(photographed(truth, noise=80), stack_axes="Z")
    entry = entry_for("volume", {1: scribbled(truth[1], 8)})
    project, workbench = project_of(entry), Workbench(shelf)
    batch = predict(workbench.model(project), shelf["volume"])
    assert_array_equal(workbench.final(project, entry, 3, as_batch=True).mask, batch[3])
    assert_array_equal(workbench.final(project, entry, 7).mask, batch[7])


def test_an_image_that_changed_size_is_refused_by_name(shelf):
    entry = shelf.drawn(0)
    shelf.drawn(0, (50, 50))
    with pytest.raises(InputError, match=r"0\.png is 50 x 50, but was painted at 128 x 96"):
        Workbench(shelf).final(project_of(entry), entry)


@pytest.mark.parametrize("bands", [1, 3])
def test_what_lies_in_the_excluded_region_changes_nothing_outside_it(bands):
    image, strokes, _ = phases(0, [(90,) * 3, (130, 110, 90), (10,) * 3], noise=6, side=160, grains=60)
    strip, masks = np.zeros(strokes.shape, np.uint8), []
    strip[140:] = 1
    for caption in (0, 255):
        pixels = np.where(strip[..., None], caption, image[..., :bands]).clip(0, 255).astype(np.uint8)
        entry = ImageEntry(Path("a.png"), strokes={0: Strokes.from_array(strokes)}, excluded=Strokes.from_array(strip))
        entry = replace(entry, shares_excluded=True)
        project, bench = project_of(entry), Workbench(lambda _, pixels=pixels: Image.from_array(pixels))
        masks.append((bench.final(project, entry).mask, predict(bench.model(project), pixels)))
    assert_array_equal(*masks)
    assert np.all(np.array(masks)[..., :140, :]) and not np.any(np.array(masks)[..., 140:, :])


def test_a_thinned_preview_at_another_magnification_leaves_out_the_excluded_region(shelf):
    truth, excluded = blobs(SHAPE, 0, 24), np.zeros((1500, 1500), np.uint16)
    excluded[:, ::37] = 1
    first = shelf.add("a", truth.astype(np.float32), scribbled(truth), pixel_size=PixelSize(1, 1, "µm", "test"))
    other = shelf.add("b", np.ones(excluded.shape, np.float32), pixel_size=PixelSize(1.3, 1.3, "µm", "test"))
    other = replace(other, excluded=Strokes.from_array(excluded))
    preview = Workbench(shelf).preview(project_of(first, other), other, 0, Region(0, 0, *excluded.shape))
    assert preview.region.step > 1 and preview.mask.any()
    assert not preview.mask[excluded[preview.region.slices] > 0].any()


def test_right_strokes_of_one_class_take_no_ground_from_the_others(shelf):
    truths = [blobs(SHAPE, seed) for seed in range(2)]
    noisy = [np.random.default_rng(seed).normal(truth, 5) for seed, truth in enumerate(truths)]
    inside = ndimage.binary_erosion(truths[1] == 1, iterations=6) * (np.arange(SHAPE[0])[:, None] % 12 < 2)
    other = shelf.add("b", noisy[1], inside.astype(np.uint8))
    project, workbench = project_of(shelf.add("a", noisy[0], scribbled(truths[0])), other), Workbench(shelf)
    own, unpainted = (np.mean(workbench.final(project, other, as_batch=each).mask == 2) for each in (False, True))
    assert own > 0.92 * unpainted > 0.1
