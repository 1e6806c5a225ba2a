"""Thermo Fisher's Velox EMD: HDF5 with an array and a JSON text for each detector or elemental map."""

import json
from pathlib import Path
from typing import Any

from treebrush.formats.images.grids import BlockGrid
from treebrush.formats.images.hdf5 import Hdf5Grid, check_dataset
from treebrush.formats.images.raster import Raster, WatchedFile
from treebrush.formats.images.scenes import chosen_scene
from treebrush.formats.units import converted, number, seconds, stated_size


def is_velox(file: Any) -> bool:
    return "Version" in file and "Data/Image" in file


def read_velox(path: Path, file: Any, dataset: str | None) -> Raster:
    # Fourier transforms are stored as pairs of numbers.
    groups = [group for group in file["Data/Image"].values() if group["Data"].dtype.kind in "iuf"]
    texts = [json.loads(group["Metadata"][:, 0].tobytes().partition(b"\0")[0]) for group in groups]
    displays = (json.loads(each[0]) for each in file.get("Presentation/Displays/ImageDisplay", {}).values())
    labels = {each.get("dataPath"): each.get("display", {}).get("label") for each in displays}
    names = [
        labels.get(group.name) or text.get("BinaryResult", {}).get("Detector", "")
        for group, text in zip(groups, texts, strict=True)
    ]
    at = chosen_scene(path, names, dataset)
    check_dataset(path, data := groups[at]["Data"])
    stored = Hdf5Grid(WatchedFile(path), data.name, data.shape, data.dtype)
    block = (*data.shape[:2], data.chunks[2] if data.chunks else 1)
    result = texts[at].get("BinaryResult", {})
    x, y = (
        converted(number(result.get("PixelSize", {}).get(side)), result.get(f"PixelUnit{axis}", ""), "nm") or 0
        for side, axis in (("width", "X"), ("height", "Y"))
    )
    return Raster(
        [BlockGrid(data.shape, data.dtype, block, stored.__getitem__)],
        "YXT",
        channel_names=(names[at],),
        pixel_size=stated_size(x, y, "nm", "Velox"),
        frame_interval=seconds(number(texts[at].get("Scan", {}).get("FrameTime"))),
    )
