from itertools import product
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.name_guessing import guess_pattern
from treebrush.formats.name_patterns import NamePattern, reading_of


def named(template, *values):
    return [template.format(*each) for each in product(*values)]


TWO, WELLS = (1, 2), ("A01", "B01", "C02")
GUIDS = [f"A01_s{n // 2}_w{n % 2 + 1}{str(UUID(int=7**45 // (n + 1))).upper()}.tif" for n in range(4)]
GUESSES = [
    (named("{}_s{}_w{}.tif", WELLS, TWO, TWO), "{well}_s{position}_w{c}.tif", "A01_s1.tif", 6),
    (named("img_channel{:03}_z{:03}.tif", TWO, range(3)), "img_channel{c}_z{z}.tif", "img.tif", 1),
    (named("01_POS{}_{}.TIF", ("002", "076"), "DFR"), "01_POS{position}_{c}.TIF", "01_POS002.TIF", 2),
    (named("AS_0912_{}f00d{}.tif", WELLS, TWO), "AS_0912_{well}f00d{c}.tif", "AS_0912_A01f00.tif", 3),
    (named("DMSO_B5_t{}.JPG", (0, 24)), "DMSO_B5_t{t}.JPG", "DMSO_B5.JPG", 1),
    (named("t{:03}.tif", range(3)), "t{t}.tif", "image.tif", 1),
    (named("C{}-{}.tif", TWO, ("ear", "left eye")), "C{c}-{name}.tif", "ear.tif", 2),
    (named("{}_{}.png", ("wt", "ko_drug"), ("DAPI", "Cy5")), "{name}_{c}.png", "wt.png", 2),
    (named("{}_pos{}_c{}.tif", ("my_cells", "wt"), TWO, TWO), "{name}_pos{position}_c{c}.tif", "my_cells_pos1.tif", 4),
    (named("x_w{}_s{}_t{}.TIF", ("1DAPI", "2Cy5"), TWO, TWO), "x_w{c}_s{position}_t{t}.TIF", "x_s1.TIF", 2),
    (named("f{}_{}.tif", TWO, ("ch1_GFP", "ch2_DAPI")), "f{position}_ch{c}_{c}.tif", "f1.tif", 2),
    (named("img_{:09}_{}_{:03}.tif", TWO, ("Far", "Near"), TWO), "img_{t}_{c}_{z}.tif", "img.tif", 1),
    (
        named("r01c{:02}f01p{:02}-ch{}sk{}fk1fl1.tiff", TWO, TWO, TWO, TWO),
        "r01c{number}f01p{z}-ch{c}sk{t}fk1fl1.tiff",
        "r01c01f01fk1fl1.tiff",
        2,
    ),
    (
        named("P_{}_T{:04}F001L01Z{:02}C{:02}.tif", WELLS, TWO, TWO, TWO),
        "P_{well}_T{t}F001L01Z{z}C{c}.tif",
        "P_A01F001L01.tif",
        3,
    ),
    (GUIDS, "A01_s{position}_w{c}{ignore}.tif", "A01_s0.tif", 2),
    (["a_z1_1405.tif", "a_z2_1407.tif", "a_z3_1412.tif"], "a_z{z}_{ignore}.tif", "a.tif", 1),
    ([*named("brain_t{}.nii.gz", range(3)), "overview.png"], "brain_t{t}.nii.gz", "brain.nii.gz", 1),
]


@pytest.mark.parametrize(("names", "text", "first", "images"), GUESSES, ids=[each[1] for each in GUESSES])
def test_the_names_of_instruments_and_people_are_read(names, text, first, images):
    pattern = guess_pattern(names)
    assert str(pattern) == text and NamePattern.parse(text) == pattern
    sets = pattern.sets(names)
    assert (sets[0].name, len(sets)) == (first, images) and not any(each.flaw for each in sets)


@pytest.mark.parametrize(
    "names",
    [
        named("img{}.png", range(12)),
        named("plate_C{:02}.tif", range(1, 5)),
        named("{}.tif", ("B02", "C02", "C03", "C04")),
        named("alloy_T{}.tif", (4, 6)),
        named("tile_r{}c{}.tif", TWO, TWO),
        named("pos{}_{}.tif", TWO, "ABC"),
        named("pos{}_{}.tif", TWO, ("KO", "WT")),
        named("sample{}_{}.tif", TWO, ("before", "after")),
        ["alice_t1.png", "bob_t2.png", "carol_t3.png"],
        ["3fa9c1.png", "77b0c2.png", "e51dc3.png"],
        ["1_c1.png", "2_c1.png", "3_c2.png", "4_c2.png"],
    ],
)
def test_names_that_show_no_axis_stay_separate_images(names):
    pattern = guess_pattern(names)
    assert not pattern.axes and len(pattern.sets(names)) == len(names)


def test_a_bare_number_is_an_axis_only_in_a_stack():
    names = named("embryo_{:04}_ch{}.tif", range(3), TWO)
    assert str(guess_pattern(names)) == "embryo_{number}_ch{c}.tif"
    assert str(guess_pattern(names, stack="z")) == "embryo_{z}_ch{c}.tif"


def test_fields_give_their_values_and_axes_their_order():
    pattern = NamePattern.parse("{drug}_*_z{z}_{c=R,D}.tif")
    assert pattern.values("DMSO_3_z1.5_D.TIF") == {"drug": "DMSO", "z": "1.5", "c": "D"}
    assert pattern.values("DMSO_3_z1.5_F.tif") == {}
    (found,) = pattern.sets(named("a_b_z{}_{}.tif", ("10", "1.5", "1.25"), "DFR"))
    assert found.values == {"t": ("",), "z": ("1.25", "1.5", "10"), "c": ("R", "D")}
    assert found.names[:3] == ["a_b_z1.25_R.tif", "a_b_z1.25_D.tif", "a_b_z1.5_R.tif"]
    assert NamePattern.parse("wound_{t}h.tif").seconds_per_step == 3600


def test_the_reading_names_what_is_missing():
    names = [*named("s{}_z{}_w{}.tif", TWO, TWO, TWO)[:-1], "notes.tif"]
    assert reading_of(NamePattern.parse("*_z{z}_w{c}.tif"), names) == (
        "7 files are 2 images of 2 slices and 2 channels. One other file does not fit. "
        "s2.tif has no file for slice 2, channel 2."
    )


@pytest.mark.parametrize("text", ["", "plain.tif", "a{c.tif", "sub/{c}.tif", "*" * 13])
def test_what_is_no_pattern_is_refused(text):
    with pytest.raises(InputError, match="no pattern"):
        NamePattern.parse(text)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("tzcwA01_-. {}é", min_size=1, max_size=7).map("{}.tif".format), max_size=6, unique=True))
def test_any_names_give_a_pattern_that_survives_being_written(names):
    if pattern := guess_pattern(names):
        again = NamePattern.parse(str(pattern))
        assert again.sets(names) == pattern.sets(names) != []
