"""Leica's LIF. liffile finds the images and their axes."""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import liffile
import numpy as np

from treebrush.formats.images.grids import MappedGrid, PartGrid
from treebrush.formats.images.raster import Grid, Raster, RawGrid, WatchedFile
from treebrush.formats.images.scenes import chosen_scene
from treebrush.formats.reading import check_chunk
from treebrush.formats.units import seconds, stated_size

EMISSION, EXCITATION, TILES = "λ", "Λ", "M"
BLUE = "3"
CHANNELS = "Data/Image/ImageDescription/Channels/ChannelDescription"


def read_lif(path: Path, dataset: str | None) -> Raster:
    """The tiles of a scan that was not merged are images of their own."""
    with liffile.LifFile(path) as file:
        images = [each for each in file.images if isinstance(each, liffile.LifImage) and _has_pixels(each)]
        scenes = [(image, tile) for image in images for tile in range(image.sizes.get(TILES, 1))]
        names = [image.path + f" tile {tile + 1}" * (TILES in image.sizes) for image, tile in scenes]
        image, tile = scenes[chosen_scene(path, names, dataset)]
        grid, sizes, coords = _grid(path, image), image.sizes, image.coords
    steps = {axis: abs(float(places[1] - places[0])) for axis, places in coords.items()}
    # A vertical section has depth for its rows, and a line scan has time.
    rows = next((axis for axis in "YZ" if axis in sizes), [axis for axis in sizes if axis not in "XCS"][-1])
    letters = {EMISSION: "C", EXCITATION: "C", rows: "Y"}
    x, y, z = (1e6 * steps.get(axis, 0) for axis in ("X", rows, "Z"))
    bands = coords.get(EMISSION, coords.get(EXCITATION, np.empty(0))) * 1e9
    return Raster(
        [PartGrid(grid, {list(sizes).index(TILES): tile}) if TILES in sizes else grid],
        "".join(letters.get(axis, axis[0]) for axis in sizes),
        "rgb" if sizes.get("S") == 3 and "C" not in sizes else "values",
        channel_names=tuple(f"{band:.4g} nm" for band in bands) or _channel_names(image.xml_element),
        wavelengths=tuple(bands.round(6).tolist()) if EMISSION in sizes else (),
        pixel_size=stated_size(x, y, "µm", "LIF", z if rows == "Y" else None) if rows in "YZ" else None,
        frame_interval=seconds(steps.get("T")),
    )


def _has_pixels(image: Any) -> bool:
    """Leica also lists histograms, and jobs that were never run."""
    try:
        return image.memory_block.size > 0 and "X" in image.sizes and len(image.sizes.keys() - {"C", "S"}) > 1
    except (KeyError, ValueError):  # a layout that liffile does not know must not hide the other images
        return False


def _grid(path: Path, image: Any) -> Grid:
    block = image.memory_block
    if math.prod(image.shape) * image.dtype.itemsize != block.size:  # its rows are padded
        check_chunk(path, image.shape, image.dtype.itemsize)
        return image.asarray()
    grid = RawGrid(WatchedFile(path), block.offset, image.shape, image.dtype)
    first = min(image.xml_element.iterfind(CHANNELS), key=lambda each: int(each.get("BytesInc")))
    is_bgr = "S" in image.sizes and first.get("ChannelTag") == BLUE
    return MappedGrid(grid, grid.dtype, lambda samples: samples[..., ::-1]) if is_bgr else grid


def _channel_names(element: ElementTree.Element) -> tuple[str, ...]:
    """The dyes, which each generation of the software states elsewhere. An older confocal lists its detectors."""
    stated = [each.findtext("ChannelProperty[Key='DyeName']/Value") for each in element.iterfind(CHANNELS)]
    cameras = [each.get("UserDefName") or each.get("FluoCubeName") for each in element.iter("WideFieldChannelInfo")]
    scans = element.findall(".//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    detected = []
    for scan in scans or element.findall("Data/Image/Attachment/ATLConfocalSettingDefinition"):
        dyes = {band.get("Channel"): band.get("DyeName") for band in scan.iter("MultiBand")}
        active = scan.iterfind(".//Detector[@IsActive='1']")
        detected += [dyes.get(each.get("Channel")) or each.get("Name") for each in active]
    names = next((each for each in (stated, cameras, detected) if any(each) and len(each) == len(stated)), [])
    return tuple((name or "").removeprefix("Leica/") for name in names)
