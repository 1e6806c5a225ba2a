"""Makes an image look as the training images did: the same channels, range of values and pixel size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.traits import WIDENING, Traits
from treebrush.formats.units import converted
from treebrush.formats.value_calibration import ValueCalibration
from treebrush.project.images.names import folded

SAME_SCALE = 0.02  # pixel sizes that differ by less are taken as equal
GREATEST_ZOOM = 10
CHANNELS_NAMED = 8
FOURTEEN_BITS = 2**14  # cameras put 10, 12 or 14 bits into 16, so only higher values show that all 16 are used


@dataclass(frozen=True)
class Outline:
    """An image without its pixels."""

    name: str
    shape: tuple[int, int]
    planes: int
    depth: int  # the slices in each volume
    traits: Traits
    value_calibration: ValueCalibration | None = None

    @classmethod
    def of(cls, image: Image, typed: PixelSize | None = None) -> "Outline":
        return cls(image.name, image.shape, image.planes, image.depth, Traits.of(image, typed), image.value_calibration)


@dataclass(frozen=True)
class Conversion:
    channels: tuple[int, ...]  # which of the image's stands for each of the model's
    rgb: bool
    undone: ValueCalibration | None  # the image's, if the model learns from uncalibrated samples of its type
    gain: float
    zoom: tuple[float, float]
    spacing: float
    pixel_size: PixelSize | None = field(compare=False)  # in which the image is measured
    warnings: tuple[str, ...] = field(compare=False)  # what could not be checked

    @classmethod
    def of(cls, image: Outline, standard: Traits, any_depth: bool = False) -> "Conversion":
        """Refuses by name what cannot be converted with certainty. With `any_depth`, values are left as they are."""
        own = image.traits
        channels = _channels(image.name, own, standard)
        undone = image.value_calibration
        if undone and (undone.stored != standard.dtype or (undone.is_signed and not standard.old_reading)):
            undone = None
        gain = 1.0 if any_depth or undone else _gain(own, standard)
        if gain is None:
            raise InputError(
                f"{image.name} is {own.depth}, but the model learns from {standard.depth} images, and there is no "
                "telling how their values compare. Convert it, or apply the model with brightness matching."
            )
        measured = measuring_size(own, standard)
        size = measured or standard.pixel_size  # the model must read it at some scale, and its own is the likeliest
        zoom = _zoom(image.name, size, standard.pixel_size)
        spacing = size.z / math.sqrt(size.y * size.x / math.prod(zoom)) if size and size.z else 1.0
        warnings = {
            f"Its channels ({_listed(own)}) are read, in that order, as the model's ({_listed(standard)}).": bool(
                own.channel_names and standard.channel_names and not set(_keys(standard)) <= set(_keys(own))
            ),
            "Measured in pixels: its file states the pixel size that was corrected on a painted image.": bool(
                own.pixel_size and not measured
            ),
            "Not resampled: its pixel size is in a unit that cannot be compared with the model's.": bool(
                size and standard.pixel_size and not _ratios(size, standard.pixel_size)
            ),
        }
        return cls(channels, standard.rgb, undone, gain, zoom, spacing, measured, tuple(filter(warnings.get, warnings)))

    def source(self, image: Outline, read: Callable[[Region, int], Array], excluded: Strokes | None) -> ImageSource:
        """Excluded pixels are read as having no data, so that a caption strip colours nothing beside it."""

        def converting(region: Region, plane: int) -> Array:
            pixels = read(region, plane)
            if self.channels != tuple(range(pixels.shape[2])):
                pixels = pixels.take(self.channels, axis=2)
            if self.undone:
                pixels = self.undone.undone(pixels)
            if self.gain != 1:
                pixels = (pixels * self.gain).astype(np.float32)
            if excluded and (gaps := excluded.read(region) > 0).any():
                pixels = np.where(gaps[..., None], np.float32("nan"), pixels)
            return pixels

        shape, planes, depth = image.shape, image.planes, image.depth
        return ImageSource(shape, len(self.channels), self.rgb, converting, planes, depth, self.spacing, self.zoom)


def measuring_size(own: Traits, standard: Traits) -> PixelSize | None:
    """The image's own pixel size, unless the user found that very size to be wrong on a painted image."""
    stated, corrected = standard.overruled, standard.pixel_size
    wrong = stated and corrected and own.pixel_size == stated and _ratios(stated, corrected) != (1, 1)
    return None if wrong else own.pixel_size


def standard_of(painted: Sequence[Traits]) -> Traits:
    """What the model reads: the first painted image's kind, colour if any is, and the first size and names given."""
    first = next((each for each in painted if each.rgb and not each.grey), painted[0])
    alike = [each for each in painted if each.dtype == first.dtype]
    scaled = next((each for each in painted if each.pixel_size), first)
    return replace(
        first,
        pixel_size=scaled.pixel_size,
        overruled=scaled.overruled,
        channel_names=next(
            (each for each in painted if each.channel_names and each.bands == first.bands), first
        ).channel_names,
        highest=max(each.highest for each in alike),
        grain=min(each.grain for each in alike),
    )


def _channels(name: str, own: Traits, standard: Traits) -> tuple[int, ...]:
    """Channels go by name if the image has all of the model's names, and otherwise by their order."""
    have, wanted = _keys(own), _keys(standard)
    if wanted and all(have.count(key) == wanted.count(key) == 1 for key in wanted):
        return tuple(map(have.index, wanted))
    if own.bands != standard.bands and not (own.grey and own.rgb and standard.rgb):
        raise InputError(
            f"{name} is {own.bands}, but the model learns from {standard.bands} images. "
            "Convert it, or train a model on images of its kind."
        )
    if any(ours and ours != theirs and ours in wanted for ours, theirs in zip(have, wanted, strict=False)):
        raise InputError(
            f"{name} has the channels {_listed(own)}, but the model learns from {_listed(standard)}. "
            "Name them alike, or train a model on images of its kind."
        )
    return tuple(range(own.channels)) if own.channels == standard.channels else (0,) * standard.channels


def _keys(traits: Traits) -> list[str]:
    return list(map(folded, traits.channel_names))


def _listed(traits: Traits) -> str:
    names = [name or "unnamed" for name in traits.channel_names]
    return ", ".join(names[:CHANNELS_NAMED] + ["…"] * (len(names) > CHANNELS_NAMED))


def _gain(own: Traits, standard: Traits) -> float | None:
    ours, theirs = np.dtype(own.dtype), np.dtype(standard.dtype)
    if ours == theirs or ours.kind == theirs.kind == "f":
        return 1.0
    if {own.dtype, standard.dtype} == {"uint8", "uint16"}:
        wide, gain = (own, 1 / WIDENING) if own.dtype == "uint16" else (standard, float(WIDENING))
        return gain if wide.highest >= FOURTEEN_BITS or wide.grain == WIDENING else None
    # Counts that were only saved in a wider type.
    narrow, wide = sorted((own, standard), key=lambda each: (np.dtype(each.dtype).itemsize, each.dtype[0] == "f"))
    counts = narrow.grain and wide.grain and np.dtype(narrow.dtype).kind in "iu"
    return 1.0 if counts and 1 < wide.highest <= np.iinfo(narrow.dtype).max else None


def _zoom(name: str, own: PixelSize | None, standard: PixelSize | None) -> tuple[float, float]:
    if not (own and standard and (zoom := _ratios(own, standard))):
        return 1.0, 1.0
    if not all(1 / GREATEST_ZOOM <= each <= GREATEST_ZOOM for each in zoom):
        raise InputError(
            f"{name} has pixels of {own.x:g} {own.unit}, and the model's are {standard.x:g} {standard.unit}: more than "
            f"{GREATEST_ZOOM} times apart. Correct the pixel size, or train a model at this magnification."
        )
    return zoom


def _ratios(own: PixelSize, standard: PixelSize) -> tuple[float, float] | None:
    """Down and across: exactly 1 for sizes that are nearly equal, and None for units that cannot be compared."""
    factor = 1.0 if own.unit == standard.unit else converted(1.0, own.unit, standard.unit)
    if not factor:
        return None
    ratios = own.y * factor / standard.y, own.x * factor / standard.x
    return (1.0, 1.0) if all(abs(each - 1) < SAME_SCALE for each in ratios) else ratios
