import unicodedata
from pathlib import Path

import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.manifest import Manifest
from treebrush.project.batches.receipts import Receipts
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import images_of

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Gefüge") for form in ("NFC", "NFD"))


def places(files, images):
    return images_of(*(list(map(Path, names.split())) for names in (files, images)), "masks")


@pytest.mark.parametrize(
    ("files", "images", "expected"),
    [
        ("a10_l.png a1_l.png", "a1.png a10.png", [1, 0]),
        ("a_b.mask.png a.mask.png", "a.png a_b.png", [1, 0]),
        ("b.png", "a.tif b.tif c.tif", [1]),
        ("x/a.png y/a.png", "b.tif a.tif", [1, 1]),
        (f"{DECOMPOSED}.png B.png", f"b.tif {COMPOSED}.tif", [1, 0]),
        ("mask1.png mask2.png mask10.png", "i10_raw.png i1_raw.png i2_raw.png", [1, 2, 0]),
        ("first.png second.png", "b.png a.png", [0, 1]),
        ("x/a.png y/a.png", "p/a.png q/a.png", [0, 1]),
        ("scan_a.png scan_b.png", "scan.png scan2.png", [0, 1]),
    ],
)
def test_files_find_their_images(files, images, expected):
    assert places(files, images) == expected


def test_an_order_that_a_name_contradicts_is_refused():
    with pytest.raises(InputError, match=r"named after b\.png"):
        places("b_l.png a_l.png other.png", "a.png b.png c.png")


def test_masks_get_stems_that_differ_on_windows_and_macos_too(tmp_path):
    sources = [tmp_path / f"{at}/{stem}.png" for at, stem in enumerate((COMPOSED, DECOMPOSED, COMPOSED.upper()))]
    stems = Receipts(Manifest(tmp_path)).stems(list(map(ImageEntry, sources)))
    assert stems == [COMPOSED, f"{DECOMPOSED}_2", f"{COMPOSED.upper()}_3"]
