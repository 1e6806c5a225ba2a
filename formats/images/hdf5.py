"""A dataset in an HDF5 file, with the axes that ilastik or HDF5's dimension labels give it."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError, how_to_install
from treebrush.formats.image import AmbiguousImage
from treebrush.formats.images.arrays import array_raster
from treebrush.formats.images.raster import Key, Pages, Raster, WatchedFile
from treebrush.formats.reading import check_chunk
from treebrush.formats.units import stated_size

# Tables of colours or coordinates, and thumbnails' scraps, are not offered beside real images.
SMALLEST_SIDE = 8
# The plugins for Blosc and Blosc2 read this many settings without looking, and crash if a writer left them out.
FEWEST_SETTINGS = {32001: 4, 32026: 4}


@dataclass(frozen=True)
class Hdf5Grid:
    file: WatchedFile
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, key: Key, /) -> Array:
        with open_hdf5(self.file.path) as file:
            return file[self.name][key]


def open_hdf5(path: Path) -> Any:
    """Without a lock, so that a file that ilastik has open can be read."""
    return h5py.File(path, "r", locking=False)


def tagged_axes(axistags: str | bytes) -> str:
    """The axes in ilastik's JSON."""
    return "".join(axis["key"] for axis in json.loads(axistags)["axes"]).upper()


def read_hdf5(path: Path, pages: Pages | None, dataset: str | None, old: bool = False) -> Raster:
    """Imaris and Velox files are read as what they are, unless `dataset` names one of their bare arrays."""
    from treebrush.formats.images.imaris import is_imaris, read_imaris
    from treebrush.formats.images.velox import is_velox, read_velox

    with open_hdf5(path) as file:
        if not (old or (dataset and isinstance(file.get(dataset), h5py.Dataset) and "/" in dataset)):
            if is_imaris(file):
                return read_imaris(path, file)
            if is_velox(file):
                return read_velox(path, file, dataset)
        check_dataset(path, data := file[_chosen(file, path, dataset)])
        raster = array_raster(Hdf5Grid(WatchedFile(path), data.name, data.shape, data.dtype), dataset_axes(data), pages)
        sizes = np.ravel(data.attrs.get("element_size_um", ())).tolist()  # (z, y, x), from Fiji's HDF5 plugin
        if len(sizes) < 2:
            return raster
        return replace(raster, pixel_size=stated_size(sizes[-1], sizes[-2], "µm", "HDF5", *sizes[-3:-2]))


def check_dataset(path: Path, data: Any) -> None:
    if data.external:
        raise InputError(f"{path} only points to pixels in other files. Open those, or save it whole.")
    check_chunk(path, data.chunks or (1,), data.dtype.itemsize)
    _check_filters(path, data)


def _check_filters(path: Path, data: Any) -> None:
    """HDF5 itself knows few compressions, and leaves Blosc, Zstandard and the like to plugins."""
    pipeline = data.id.get_create_plist()
    filters = [pipeline.get_filter(at) for at in range(pipeline.get_nfilters())]
    codes = [code for code, *_ in filters]
    if not all(map(h5py.h5z.filter_avail, codes)):
        with suppress(ImportError):
            import hdf5plugin  # noqa: F401 (it registers them)
    if missing := [code for code in codes if not h5py.h5z.filter_avail(code)]:
        raise InputError(
            f"{path} is compressed with HDF5 filter {missing[0]}, which needs a plugin. Save it with gzip, "
            f"or add the hdf5 extra, which has the usual ones. {how_to_install('hdf5')}"
        )
    if any(len(settings) < FEWEST_SETTINGS.get(code, 0) for code, _, settings, _ in filters):
        raise NotImplementedError("its compression has no settings")


def _chosen(file: Any, path: Path, dataset: str | None) -> str:
    shapes = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.ndim >= 2 and item.dtype.kind in "biuf":
            shapes[name] = item.shape

    file.visititems(collect)
    if dataset is not None and dataset.strip("/") in shapes:
        return dataset
    images = [name for name, shape in shapes.items() if sorted(shape)[-2] >= SMALLEST_SIDE] or list(shapes)
    if not images:
        raise InputError(f"{path} holds no dataset of numbers with rows and columns. Choose another file.")
    if dataset is not None:
        raise AmbiguousImage(f"{path} has no image called {dataset}.", "dataset", images)
    if len(images) > 1:
        raise AmbiguousImage(f"{path} holds {len(images)} images.", "dataset", images)
    return images[0]


def dataset_axes(data: Any) -> str | None:
    if "axistags" in data.attrs:
        axes = tagged_axes(data.attrs["axistags"])
    else:
        axes = "".join(dimension.label[:1] for dimension in data.dims).upper()
    return axes if len(axes) == data.ndim and axes.count("Y") == axes.count("X") == 1 else None
