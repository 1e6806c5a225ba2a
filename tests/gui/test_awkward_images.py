import numpy as np
import pytest

NOISE = np.random.default_rng(0).random((40, 60, 9))
IMAGES = {
    "one row": NOISE[:1, :, 0],
    "constant": np.full((40, 60), 5, np.int16),
    "gaps": np.where(NOISE[..., 1] > 0.9, np.nan, NOISE[..., 0]).astype(np.float32),
    "huge values": NOISE[..., 0] * 1e30,
    "nine bands": (NOISE * 4000).astype(np.uint16),
}


@pytest.mark.parametrize("name", IMAGES)
def test_every_tool_and_view_copes(user, name):
    user.open(IMAGES[name], "image.npy")
    user.drag((0, 5), (0, 12))
    user.key("2")
    user.drag((0, 45), (0, 52))
    user.choose("Fill")
    user.drag((0, 30))
    for view in ("Outlines", "Probability", "Uncertainty", "Effect of smoothing", "Mask"):
        user.choose(view)
        assert user.canvas.result_layer.shown.view.name == view
        user.window.grab()
    mask, labels = user.session.results.final.segmentation.mask, user.session.strokes.read()
    known = np.isfinite(np.atleast_3d(IMAGES[name])).all(axis=2)
    assert np.array_equal(mask > 0, known) and np.array_equal(mask[known & (labels > 0)], labels[known & (labels > 0)])
