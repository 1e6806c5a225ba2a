import numpy as np
import PIL.Image
import pytest

from treebrush.formats import FigureStyle, Legend, PixelSize, write_print_figure


@pytest.mark.parametrize(("outlines", "suffix"), [(False, "png"), (True, "tif")])
def test_a_figure_has_its_print_size_and_a_true_scale_bar(tmp_path, outlines, suffix):
    mask, grey = np.ones((50, 100), np.uint8), np.full((50, 100, 3), 100, np.uint8)
    mask[:, 50:] = 2
    legend, size = Legend({}, {1: "#ff0000", 2: "#0000ff"}), PixelSize(0.5, 1, "µm", "typed")
    write_print_figure(path := tmp_path / f"f.{suffix}", grey, mask, legend, size, FigureStyle(127, 200, outlines))
    with PIL.Image.open(path) as picture:
        assert picture.info["dpi"] == pytest.approx((200, 200), abs=0.1)
        pixels = np.asarray(picture)
    assert pixels.shape[1] == 1000 and (pixels[999, 0] != 255).any() and (pixels[1000, 0] == 255).all()
    assert (pixels[100, 100] == 100).all() == outlines
    assert (pixels[100, 499:501].tolist() == [[255, 0, 0], [0, 0, 255]]) == outlines
    assert (pixels[:1000] == 0).all(axis=2).sum(axis=1).max() == 200  # 10 of its 50 µm
