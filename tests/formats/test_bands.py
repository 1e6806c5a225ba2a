"""True colour from bands' names and wavelengths, places on a map, and handy units."""

from dataclasses import replace

import numpy as np
import pytest

from treebrush.formats.bands import band_titles, true_colour_bands
from treebrush.formats.ground import place_text
from treebrush.formats.image import GeoReference, Image
from treebrush.formats.units import area_unit, duration_text

UTM = GeoReference((10, 0, 500_000, 0, -10, 4_000_000), 32630)


def image(names, wavelengths=(), geo=None):
    bands = Image.from_array(np.zeros((2, 2, len(names))), channel_names=names, geo=geo)
    return replace(bands, wavelengths=tuple(wavelengths))


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("B1 B2 B3 B4 B5 B6 B7 B8 B8A B9 B10 B11 B12", "B4 B3 B2"),  # Sentinel-2
        ("B02 B03 B04 B08", "B04 B03 B02"),
        ("SR_B1 SR_B2 SR_B3 SR_B4 SR_B5 SR_B6 SR_B7 ST_B10", "SR_B4 SR_B3 SR_B2"),  # Landsat 8
        ("SR_B1 SR_B2 SR_B3 SR_B4 SR_B5 SR_B7", "SR_B3 SR_B2 SR_B1"),  # Landsat 5
        ("B1 B2 B3 B4 B5 B6_VCID_1 B6_VCID_2 B7 B8", "B3 B2 B1"),  # Landsat 7
        ("Coastal_blue Blue Green Red Red_edge NIR", "Red Green Blue"),
        ("blue-475 green-560 red-668 nir-842", "red-668 green-560 blue-475"),
        ("B1 B2 B3 B4 B5 B6 B7", ""),  # either kind of Landsat
        (" ".join(f"B{number}" for number in range(1, 225)), ""),  # merely numbered
        ("Blue Green Red Cy5", ""),  # stains
    ],
)
def test_names_tell_true_colour_only_where_they_are_certain(names, wanted):
    names = names.split()
    assert [names[band] for band in true_colour_bands(image(names)) or ()] == wanted.split()


def test_wavelengths_tell_true_colour_but_not_of_stains_or_without_blue():
    spectrum = image([str(band) for band in range(61)], range(400, 1010, 10))
    assert [spectrum.wavelengths[band] for band in true_colour_bands(spectrum)] == [650, 550, 470]
    assert band_titles(spectrum)[1] == "1 (410 nm)"
    assert band_titles(image(["Unmixed GFP", "660nm"], (510, 660))) == ("Unmixed GFP (510 nm)", "660nm")
    assert true_colour_bands(image(list("abcd"), (461, 525, 610, 670))) is None
    assert true_colour_bands(image(list("abcd"), (490, 560, 665, 705), UTM)) == (2, 1, 0)
    assert true_colour_bands(image(list("abc"), (560, 660, 820), UTM)) is None


def test_a_place_is_that_of_the_pixels_centre():
    assert place_text(UTM, 2, 3) == "map 500035, 3999975"
    assert place_text(GeoReference((0.001, 0, -1, 0, -0.001, 38), 4326), 0, 9) == "37.9995° N, 0.9905° W"


def test_handy_units():
    assert area_unit(500, "m") == (1, "m²") and area_unit(1e12, "µm") == (1, "µm²")
    assert area_unit(5e5, "m") == (pytest.approx(1e-4), "ha")
    assert area_unit(500, "km") == (pytest.approx(1), "km²")
    assert area_unit(43_560 * 10, "ft") == (pytest.approx(0.404686 / 43_560, rel=1e-5), "ha")  # by way of the acre
    assert [duration_text(each) for each in (0, 0.05, 90, 1800, 86_400)] == ["0 s", "50 ms", "90 s", "30 min", "24 h"]
