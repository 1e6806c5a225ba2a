import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import map_coordinates

from treebrush.algorithms.compute.simd import LANES
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.sorting import patches
from treebrush.algorithms.sorting.catalogue import (
    FIRST_INTENSITY,
    FIRST_SIZE,
    TRIPLES,
    Family,
    families,
    feature_count,
    feature_name,
)
from treebrush.algorithms.sorting.features import KNEE, compute_features
from treebrush.algorithms.sorting.functionals import ANGLES, SIDE, CircusFunctional, ShapeFunctional, TextureFunctional
from treebrush.algorithms.sorting.specimens import Specimens
from treebrush.algorithms.sorting.trace import PATCH, triple_features

FAMILY = families(np.arange(feature_count(1)))


def features_of(mask, image=None, spacing=None, **options):
    return compute_features(Specimens.of(measure(mask, spacing), image, **options))


def blob(seed, angle=0.0, radius=45, centre=(110, 110), squash=1):
    """A random outline and texture, both given by formulas, so that any pose can be drawn without resampling."""
    random = np.random.default_rng(seed)
    y, x = (
        np.indices((220 // squash, 220)) * np.reshape([squash, 1], (2, 1, 1)) - np.reshape(centre, (2, 1, 1))
    ) / radius
    y, x = y * np.cos(angle) - x * np.sin(angle), y * np.sin(angle) + x * np.cos(angle)
    rim = 1 + sum(random.uniform(0, 0.12) * np.cos(n * np.arctan2(y, x) + random.uniform(0, 7)) for n in range(2, 6))
    waves = random.normal(0, random.uniform(4, 9), (12, 3))
    return np.hypot(y, x) < rim, sum(np.cos(a * y + b * x + c) for a, b, c in waves)


def along(code, f, w):
    """Each T or P over the last axis, straight from its definition."""
    t = np.arange(SIDE) - (SIDE - 1) / 2

    def mean(values, weights=w):
        return (values * weights).sum(-1) / (weights.sum(-1) + 0.05)

    if isinstance(code, ShapeFunctional):
        level = np.minimum(np.maximum.accumulate(f, -1), np.maximum.accumulate(f[..., ::-1], -1)[..., ::-1])
        return {
            "INTEGRAL": f.mean(-1),
            "PEAK": f.max(-1),
            "VARIATION": abs(f[..., 2:] - f[..., :-2]).sum(-1) / 4,
            "BENDING": abs(f[..., 8:] - 2 * f[..., 4:-4] + f[..., :-8]).sum(-1) / 16,
            "GAPS": 4 * (level - f).mean(-1),
            "MOMENT": 12 * (f * (t / SIDE) ** 2).mean(-1),
            "SPREAD": np.sqrt(np.maximum(0, mean(t**2, f) - mean(t, f) ** 2)) / 16,
            "CORE": f[..., 24:40].mean(-1),
            "ASYMMETRY": abs(f - f[..., ::-1]).mean(-1),
            "OVERLAP": np.minimum(f[..., 16:], f[..., :-16]).sum(-1) / 32,
        }[code.name]
    name, _, lag = code.name.partition("_")
    if not lag:
        spread = np.sqrt(np.maximum(0, mean(f**2) - mean(f) ** 2))
        bright, dark = mean(np.maximum(f, 0) ** 3), mean(np.maximum(-f, 0) ** 3)
        return {"MEAN": mean(f), "DEVIATION": spread, "MAGNITUDE": mean(abs(f)), "BRIGHT": bright, "DARK": dark}[name]
    n = int(lag)
    if name in ("SLOPE", "STEEPNESS"):
        power = 1 if name == "SLOPE" else 2
        return mean(abs(f[..., n:] - f[..., :-n]) ** power, np.minimum(w[..., n:], w[..., :-n])) ** (1 / power)
    f = f if name == "RIDGE" else -f
    heights = np.maximum(0, f[..., n:-n] - np.maximum(f[..., 2 * n :], f[..., : -2 * n]))
    return mean(heights, np.min([w[..., n:-n], w[..., 2 * n :], w[..., : -2 * n]], axis=0))


def around(f):
    """Every Θ."""
    relative = [np.ptp(f), f.std(), abs(f - np.roll(f, 1)).sum() / 4, *(abs(np.fft.rfft(f))[1:7] / 16)]
    return [f.mean(), f.min(), f.max(), *np.divide(relative, abs(f).mean() + 0.01)]


@pytest.mark.parametrize("view", [Family.SHAPE, Family.TEXTURE])
def test_every_triple_feature_equals_its_definition(view):
    random = np.random.default_rng(0)
    cover = random.uniform(0.1, 1, (PATCH, PATCH, LANES)).astype(np.float32)
    tones = cover * random.standard_normal(cover.shape, np.float32) if view == Family.TEXTURE else None
    triples = TRIPLES[TRIPLES[:, 0] == view, 1:]
    found = triple_features(cover, tones, triples)[5]

    line = np.arange(SIDE) - (SIDE - 1) / 2
    angle, offset, t = np.meshgrid(np.arange(ANGLES) * np.pi / ANGLES, line, line, indexing="ij")
    places = (t + 1j * offset) * np.exp(1j * angle) + (1 + 1j) * (PATCH - 1) / 2
    inside = np.hypot(t, offset) <= SIDE / 2
    w = map_coordinates(cover[..., 5], [places.imag, places.real], order=1, mode="nearest")
    f = w if tones is None else map_coordinates(tones[..., 5], [places.imag, places.real], order=1) / w
    f, w, kind = f * inside, w * inside, ShapeFunctional if tones is None else TextureFunctional
    traces = {code: along(code, f, w) for code in kind}
    expected = [around(along(kind(p), traces[t], w.sum(-1))) for t, p, _ in triples[:: len(CircusFunctional)]]
    assert_allclose(found, np.ravel(expected), rtol=2e-3, atol=2e-3)


def test_there_are_thousands_of_features_and_all_differ():
    values = np.vstack([features_of(*blob(seed)) for seed in range(4)])
    assert len({feature_name(number) for number in range(values.shape[1])}) == values.shape[1]
    assert np.unique(values[:, :FIRST_SIZE], axis=1).shape[1] > 3000


def test_a_ring_has_the_area_and_the_hole_that_geometry_gives():
    distance = np.hypot(*(np.indices((301, 301)) - 150))
    values = np.sinh(features_of((distance < 140) & (distance > 70))[0, :FIRST_SIZE]) * KNEE
    value_of = {feature_name(number): value for number, value in enumerate(values)}
    disc = np.pi * patches.FILLED_RADIUS**2 / SIDE**2
    assert value_of["shape: T integral, P integral, Θ mean"] == pytest.approx(disc * 3 / 4, rel=0.02)
    assert value_of["shape: T gaps, P integral, Θ mean"] == pytest.approx(4 * disc / 4, rel=0.03)
    assert value_of["shape: T integral, P peak, Θ range"] < 0.02


def test_a_shift_changes_no_feature():
    assert_allclose(features_of(*blob(1, centre=(80, 131))), features_of(*blob(1)), atol=2e-3)


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.transpose])
def test_quarter_turns_and_mirrors_change_no_feature(move):
    assert_allclose(features_of(*map(move, blob(2))), features_of(*blob(2)), atol=2e-3)


@pytest.mark.parametrize(
    ("pose", "invariant"),
    [
        ({"centre": (100.4, 117.7)}, (Family.SHAPE, Family.TEXTURE, Family.GRAIN, Family.SIZE)),
        ({"angle": 0.6}, (Family.SHAPE, Family.TEXTURE, Family.GRAIN, Family.SIZE)),
        ({"radius": 70}, (Family.SHAPE, Family.TEXTURE)),
        ({"radius": 30, "angle": 2.2}, (Family.SHAPE, Family.TEXTURE)),
    ],
)
def test_a_new_pose_changes_features_far_less_than_a_new_object(pose, invariant):
    before, after = (np.vstack([features_of(*blob(seed, **how)) for seed in range(10)]) for how in ({}, pose))
    changes = np.sqrt(np.square(after - before).mean(axis=0) / (2 * before.var(axis=0) + 1e-6))
    for family in invariant:
        assert np.median(changes[family == FAMILY]) < 0.2


def test_the_pixel_size_factor_undoes_a_change_of_magnification():
    near, far = features_of(*blob(3, radius=70)), features_of(*blob(3, radius=35), pixel_size=2)
    unscaled = features_of(*blob(3, radius=35))
    assert_allclose(far[0, FAMILY == Family.SIZE], near[0, FAMILY == Family.SIZE], atol=0.02)
    assert (
        np.median(abs(far - near)[0, FAMILY == Family.GRAIN])
        < np.median(abs(unscaled - near)[0, FAMILY == Family.GRAIN]) / 3
    )


def test_oblong_pixels_are_made_square_and_units_do_not_matter():
    square = features_of(*blob(4, radius=70))
    assert_allclose(features_of(*blob(4, radius=70), spacing=(0.3, 0.3)), square, atol=2e-3)
    oblong = features_of(*blob(4, radius=70, squash=2), spacing=(2, 1), pixel_size=2**0.5)
    assert np.median(abs(oblong - square)) < 0.03
    assert_allclose(oblong[0, FAMILY == Family.SIZE], square[0, FAMILY == Family.SIZE], atol=0.02)


def test_texture_is_blind_to_brightness_contrast_and_the_surroundings():
    mask, image = blob(5)
    changed = features_of(mask, np.where(mask, 300 * image + 9000, np.nan))
    assert_allclose(changed[:, :FIRST_INTENSITY], features_of(mask, image)[:, :FIRST_INTENSITY], atol=2e-3)


@pytest.mark.parametrize("channels", [1, 2, 3, 40])
def test_intensities_leave_out_missing_values(channels):
    random = np.random.default_rng(channels)
    mask, image = blob(6)[0], random.normal(5, 2, (220, 220, channels))
    image[random.random(image.shape) < 0.2] = np.nan
    expected = np.column_stack([np.nanmean(image[mask], axis=0), np.nanstd(image[mask], axis=0)])
    image[np.isnan(image) & (random.random(image.shape) < 0.5)] = random.choice([np.inf, -3.4e38])
    values = features_of(mask, image)[0]
    assert np.isfinite(values).all()
    assert_allclose(values[FIRST_INTENSITY:], expected.ravel(), rtol=1e-5)


@pytest.mark.parametrize("dtype", [bool, np.uint8, ">u2", np.int64, np.float16])
def test_specks_lines_and_flat_tones_have_finite_features(dtype):
    mask = np.zeros((9, 4000), bool)
    mask[0, 0] = mask[2, :2] = mask[8] = True
    values = features_of(mask, np.ones(mask.shape, dtype))
    assert np.isfinite(values).all()
    assert not values[:, np.isin(FAMILY, [Family.TEXTURE, Family.GRAIN])].any()


def test_a_huge_object_is_drawn_in_portions_with_the_same_result(monkeypatch):
    whole = features_of(*blob(7))
    monkeypatch.setattr(patches, "VALUES_AT_ONCE", 50)
    assert_array_equal(features_of(*blob(7)), whole)


def test_chosen_features_of_chosen_objects_equal_those_of_the_full_pass():
    random = np.random.default_rng(8)
    specimens = Specimens.of(measure(random.random((30, 30)) < 0.25), random.random((30, 30, 2)))
    everything = compute_features(specimens)
    for features in ([0], [1500], [3000], [FIRST_SIZE], [FIRST_INTENSITY + 3], random.permutation(3224)[:99]):
        members = random.permutation(len(specimens))[:21]
        assert_allclose(
            compute_features(specimens, np.array(features), members), everything[members][:, features], 1e-6
        )


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((2, 3, 3), {}, "volumes"),
        ((3, 3), {"image": np.ones((3, 4))}, "must match"),
        ((3, 3), {"image": np.ones((3, 3), complex)}, "real numbers"),
        ((3, 3), {"pixel_size": np.nan}, "above 0"),
    ],
)
def test_what_cannot_be_sorted_gets_a_message(shape, options, message):
    with pytest.raises(InputError, match=message):
        features_of(np.ones(shape, bool), **options)
