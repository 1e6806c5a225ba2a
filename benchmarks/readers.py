"""Times opening an instrument's file and reading all its planes against the bare library, in CPU time on one thread.

python benchmarks/readers.py           files of about 30 MB that it makes; it cannot make ND2, LSM or NDPI
python benchmarks/readers.py FILE...   your own; a folder is a DICOM series
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import czifile
import h5py
import imagecodecs
import liffile
import nd2
import nibabel
import nrrd
import numpy as np
import pydicom
import tifffile
from ncempy.io import dm
from pylibCZIrw import czi
from scipy import ndimage
from spectral.io import envi

from treebrush.algorithms.compute.threads import limit_threads
from treebrush.formats.images import AmbiguousScene, read_source, suffix_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import vendor_files

REPEATS = 9
SHAPE = 60, 512, 512


def bare_czi(path: Path) -> object:
    with czifile.CziFile(str(path)) as file:
        return file.metadata(raw=False), file.asarray(max_workers=1)


def bare_nd2(path: Path) -> object:
    with nd2.ND2File(path) as file:
        return file.metadata, file.asarray()


def bare_lif(path: Path) -> object:
    with liffile.LifFile(path) as file:
        return file.images[0].coords, file.images[0].asarray()


def bare_imaris(path: Path) -> object:
    with h5py.File(path) as file:
        described = [dict(group.attrs) for group in file["DataSetInfo"].values()]
        return described, [
            each["Data"][()] for time in file["DataSet/ResolutionLevel 0"].values() for each in time.values()
        ]


def bare_velox(path: Path) -> object:
    with h5py.File(path) as file:
        group = next(iter(file["Data/Image"].values()))
        return json.loads(group["Metadata"][:, 0].tobytes().rstrip(b"\0")), group["Data"][()]


def bare_dicom(path: Path) -> object:
    slices = map(pydicom.dcmread, sorted(path.iterdir()) if path.is_dir() else [path])
    return [(each.ImagePositionPatient, pydicom.pixels.apply_rescale(each.pixel_array, each)) for each in slices]


BARE: dict[tuple[str, ...], Callable[[Path], object]] = {
    (".czi",): bare_czi,
    (".nd2",): bare_nd2,
    (".lif",): bare_lif,
    (".ims",): bare_imaris,
    (".emd",): bare_velox,
    (".dm3", ".dm4"): dm.dmReader,
    (".tif", ".lsm", ".svs", ".ndpi"): lambda path: tifffile.imread(path, maxworkers=1),
    (".nii", ".nii.gz"): lambda path: np.asanyarray(nibabel.load(path, mmap=False).dataobj),
    (".nrrd", ".nhdr"): lambda path: nrrd.read(str(path)),
    ("", ".dcm"): bare_dicom,
    (".hdr",): lambda path: np.array(envi.open(str(path)).open_memmap(), order="C"),
    (".jp2",): lambda path: imagecodecs.jpeg2k_decode(path.read_bytes(), numthreads=1),
}


def ours(path: Path) -> object:
    """Plane by plane, as segmenting reads them. The library makes one array."""
    try:
        image = read_source(path, {"dataset": "1"} if suffix_of(path) in (".lif", ".emd") else {})
    except AmbiguousScene as doubt:
        images = [read_source(path, {"dataset": name}) for name in doubt.choices]
        return [image.read(plane=plane).shape for image in images for plane in range(image.planes)]
    return [image.read(plane=plane).shape for plane in range(image.planes)]


def made_files(folder: Path) -> Iterator[Path]:
    random = np.random.default_rng(0)
    volume = (4000 * ndimage.uniform_filter(random.random(SHAPE, np.float32), (1, 5, 5))).astype(np.uint16)
    with czi.create_czi(str(folder / "stack.czi")) as file:
        for at, plane in enumerate(volume):
            file.write(plane[..., None], plane={"Z": at // 2, "C": at % 2})
    yield folder / "stack.czi"
    yield vendor_files.write_lif(folder / "stack.lif", {"a": ("ZCYX", volume.reshape(-1, 2, *SHAPE[1:]))})
    yield vendor_files.write_imaris(folder / "stack.ims", volume[None, None], chunks=(16, 256, 256))
    yield vendor_files.write_velox(folder / "film.emd", {"HAADF": np.moveaxis(volume, 0, -1)})
    yield vendor_files.write_dm3(folder / "stack.dm3", volume, [(2, "nm")] * 3)
    for name in ("scan.nii", "scan.nii.gz"):
        nibabel.Nifti1Image(volume.T, np.eye(4)).to_filename(folder / name)
        yield folder / name
    for encoding in ("raw", "gzip"):
        nrrd.write(str(folder / f"{encoding}.nrrd"), volume.T, {"encoding": encoding}, compression_level=1)
        yield folder / f"{encoding}.nrrd"
    yield vendor_files.write_series(
        folder / "dicom", volume, range(len(volume)), RescaleSlope=1, RescaleIntercept=-1024
    )
    envi.save_image(str(folder / "cube.hdr"), np.moveaxis(volume, 0, -1), interleave="bil")
    yield folder / "cube.hdr"
    (folder / "map.jp2").write_bytes(imagecodecs.jpeg2k_encode(volume[:8].reshape(2048, -1)))
    yield folder / "map.jp2"
    slide, text = (volume[:48] >> 4).astype(np.uint8).reshape(2048, 2048, 3), "Aperio Image Library\n|MPP = 0.5"
    tifffile.imwrite(folder / "slide.svs", slide, tile=(256, 256), compression="jpeg", description=text, metadata=None)
    yield folder / "slide.svs"


def milliseconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return 1000 * (time.process_time() - start)


def main() -> None:
    limit_threads(1)
    print("| File | Treebrush, ms | Library, ms | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for path in list(map(Path, sys.argv[1:])) or list(made_files(Path(folder))):
            bare = next(read for suffixes, read in BARE.items() if suffix_of(path) in suffixes)
            runs = [(milliseconds(ours, path), milliseconds(bare, path)) for _ in range(REPEATS + 1)]
            own, theirs = np.median(runs[1:], axis=0)
            print(f"| {path.name} | {own:.1f} | {theirs:.1f} | {own / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
