"""Which bands of a multispectral image are red, green and blue, going by their names or wavelengths."""

import re

from treebrush.formats.image import Image

# For red, green and blue: the wavelength that is wanted, and the range that will do, in nanometres.
PRIMARIES = ((650, 610, 700), (550, 515, 590), (470, 430, 510))
INFRARED = 800
MOST_STAINS = 6
# A name may carry a band's number or wavelength, but "Red edge" and "Coastal blue" are other bands.
COLOUR_NAME = re.compile(r"(?:[\W\d_]|band|sr|b|nm)*(red|green|blue)(?:[\W\d_]|band|b|nm)*", re.IGNORECASE)
SATELLITE_BAND = re.compile(r"(?:SR_|ST_)?B0?(\d+A?)(?:_.*)?")
LAST_SATELLITE_BAND = 12
IN_NANOMETRES = re.compile(r"[0-9][ _]?nm")


def true_colour_bands(image: Image) -> tuple[int, ...] | None:
    """Return the indices of the red, green and blue bands, or None if the file does not tell them for certain."""
    if image.is_rgb:
        return 0, 1, 2
    return _by_wavelength(image) or _by_colour_name(image) or _by_band_number(image.channel_names)


def band_titles(image: Image) -> tuple[str, ...]:
    """Return the channels' names, each with its wavelength unless it says so itself."""
    pairs = zip(image.channel_names, image.wavelengths, strict=False)
    titles = tuple(name if IN_NANOMETRES.search(name) else f"{name} ({nm:.0f} nm)" for name, nm in pairs)
    return titles or image.channel_names


def _is_spectral(image: Image) -> bool:
    """Stains have wavelengths and colours' names too, but are few, and a fourth one must not be hidden."""
    return bool(image.geo) or len(image.channel_names) > MOST_STAINS or max(image.wavelengths, default=0) > INFRARED


def _by_wavelength(image: Image) -> tuple[int, ...] | None:
    near = [
        [(abs(centre - wanted), band) for band, centre in enumerate(image.wavelengths) if low <= centre <= high]
        for wanted, low, high in PRIMARIES
    ]
    return tuple(min(each)[1] for each in near) if all(near) and _is_spectral(image) else None


def _by_colour_name(image: Image) -> tuple[int, ...] | None:
    names = image.channel_names
    found = {match[1].lower(): band for band, name in enumerate(names) if (match := COLOUR_NAME.fullmatch(name))}
    infrared = any(re.search(r"\bn?ir\b|infra", name, re.IGNORECASE) for name in names)
    if len(found) == 3 and (len(names) == 3 or infrared or _is_spectral(image)):
        return found["red"], found["green"], found["blue"]
    return None


def _by_band_number(names: tuple[str, ...]) -> tuple[int, ...] | None:
    """Red is band 4 of Sentinel-2 and Landsat 8 and 9, but band 3 of earlier Landsats. The other bands tell which."""
    found = {match[1]: band for band, name in enumerate(names) if (match := SATELLITE_BAND.fullmatch(name))}
    if any(int(number.removesuffix("A")) > LAST_SATELLITE_BAND for number in found):
        return None
    if found.keys() & {"8A", "11", "12"} or "SR_B6" in names or found.keys() == set("2348"):
        wanted = "432"
    elif {"ST_B6", "B6_VCID_1"} & set(names) or set(names) >= {f"SR_B{number}" for number in "123457"}:
        wanted = "321"
    else:
        return None
    return tuple(found[number] for number in wanted) if found.keys() >= set(wanted) else None
