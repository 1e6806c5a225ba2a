"""A small file of each format that is read, to be damaged. A writer takes the path, and may add files beside it."""

import json

import h5py
import imagecodecs
import mrcfile
import nibabel
import nrrd
import numpy as np
import PIL.Image
import pydicom
import roifile
import tifffile
import zarr
from instrument_files import gdal, imagej, micro_manager, with_companion
from pylibCZIrw import czi
from vendor_files import dicom, write_czi, write_dm3, write_imaris, write_lif, write_series, write_velox

from treebrush.formats.masks.export import Export
from treebrush.formats.masks.streaming import tile_writer

PIXELS = np.random.default_rng(0).integers(0, 4, (3, 40, 48), np.uint8)
WIDE = PIXELS.astype(np.uint16)


def with_pillow(mode, **options):
    return lambda path: PIL.Image.fromarray(PIXELS[0]).convert(mode).save(path, **options)


def with_tifffile(**options):
    return lambda path: tifffile.imwrite(path, PIXELS, photometric="minisblack", **options)


def with_nrrd(encoding):
    header = {"space": "left-posterior-superior", "space directions": np.eye(3), "space origin": np.ones(3)}
    return lambda path: nrrd.write(str(path), PIXELS.T, header | {"encoding": encoding})


def with_text(suffix, text):
    return lambda path: (with_pillow("L")(path), path.with_suffix(suffix).write_text(text))


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=PIXELS, compression="gzip")


def save_pages(path):
    first, *rest = map(PIL.Image.fromarray, PIXELS)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw", description="a description at the end")


def save_nifti(path):
    nibabel.save(nibabel.Nifti1Image(PIXELS.T, np.eye(4)), path)


def save_czi(path):
    with czi.create_czi(str(path), compression_options="zstd1:") as file:
        for z, plane in enumerate(PIXELS):
            file.write(plane[..., None], plane={"Z": z})
        file.write_metadata(channel_names={0: "DAPI"}, scale_x=2e-7, scale_y=2e-7, scale_z=1e-6)


def save_packed_dicom(path):
    data = dicom(WIDE[0])
    data.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    data.PixelData = pydicom.encaps.encapsulate(
        [bytes(imagecodecs.jpeg8_encode(WIDE[0], lossless=True, bitspersample=12))]
    )
    data.save_as(path, enforce_file_format=True)


def save_envi(path):
    path.write_bytes(PIXELS.tobytes())
    path.with_suffix(".hdr").write_text(
        "ENVI\nsamples = 48\nlines = 40\nbands = 3\nheader offset = 0\ndata type = 1\ninterleave = bsq\n"
        "byte order = 0\nmap info = {UTM, 1, 1, 500000, 4000000, 30, 30, 33, North, WGS-84}\n"
        "wavelength = {400, 500, 600}\ndata ignore value = 9\ndefault bands = {3, 2, 1}\n"
    )


def save_ome_zarr(path):
    scale = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 0.5, 0.5]}]}
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [scale]}]}
    zarr.create_group(path, attributes={"ome": ome}).create_array("0", data=PIXELS)


def save_geojson(path):
    shape = {"type": "Polygon", "coordinates": [[[1, 1], [30, 2], [9, 20]]]}
    named = {"type": "Feature", "geometry": shape, "properties": {"classification": {"name": "a", "color": [1, 2, 3]}}}
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [named]}))


GDAL_SIDECAR = (
    "<PAMDataset><SRS>EPSG:32633</SRS><GeoTransform>500000, 10, 0, 4000000, 0, -10</GeoTransform>"
    '<PAMRasterBand band="1"><NoDataValue>3</NoDataValue></PAMRasterBand></PAMDataset>'
)
PICTURES = {
    "grey.png": with_pillow("L"),
    "palette.png": with_pillow("P"),
    "a.jpg": with_pillow("RGB"),
    "progressive.jpg": with_pillow("L", progressive=True),
    "a.bmp": with_pillow("RGB"),
    "a.webp": with_pillow("RGB", lossless=True),
    "plain.tif": with_tifffile(),
    "tiled.tif": with_tifffile(tile=(16, 16), compression="zlib", bigtiff=True),
    "imagej.tif": with_tifffile(imagej=True),
    "a.ome.tif": with_tifffile(),
    "pages.tif": save_pages,
    "a.npy": lambda path: np.save(path, PIXELS),
    "a.mrc": lambda path: mrcfile.write(path, PIXELS),
    "a.h5": save_hdf5,
}
INSTRUMENTS = {
    "a.czi": save_czi,
    "slide.czi": lambda path: write_czi(path, [(0, 0, 1, PIXELS[0]), (48, 0, 1, PIXELS[1])]),
    "a.lif": lambda path: write_lif(path, {"a": ("ZYX", WIDE)}),
    "a.dm3": lambda path: write_dm3(path, WIDE, [(2, "nm")] * 3),
    "a.ims": lambda path: write_imaris(path, WIDE[None, None], (2, 16, 16)),
    "a.emd": lambda path: write_velox(path, {"HAADF": WIDE.T}),
    "a.nii": save_nifti,
    "a.nii.gz": save_nifti,
    "a.img": save_nifti,
    "a.nrrd": with_nrrd("gzip"),
    "a.nhdr": with_nrrd("raw"),
    "a.dcm": lambda path: dicom(WIDE).save_as(path, enforce_file_format=True),
    "packed.dcm": save_packed_dicom,
    "series": lambda path: write_series(path, WIDE[:, :8, :8], (0, 1, 2)),
    "a.dat": save_envi,
    "a.jp2": lambda path: path.write_bytes(imagecodecs.jpeg2k_encode(PIXELS[0], codecformat="JP2")),
    "a.zarr": save_ome_zarr,
    "a_MMStack.ome.tif": lambda path: micro_manager(path, WIDE[None, None, :, None]),
    "companion.ome.tif": lambda path: with_companion(path, WIDE[:, None]),
    "calibrated.tif": lambda path: imagej(path, PIXELS[0], 0, -5.0, 2.0),
    "map.tif": lambda path: gdal(path, PIXELS[0], "EPSG:4326", (1e-4, 0, 10, 0, -1e-4, 60), compress="lerc", nodata=3),
    "world.png": with_text(".pgw", "10\n0\n0\n-10\n500000\n4000000\n"),
    "gdal.png": with_text(".png.aux.xml", GDAL_SIDECAR),
    "hitachi.bmp": with_text(".txt", "[SemImageFile]\nDataSize=48x30\nPixelSize=82.5\nSignalName=SE\n"),
}
STROKES = {
    "a.png": lambda path: PIL.Image.fromarray(PIXELS[0] * np.eye(40, 48, dtype=np.uint8)).convert("RGBA").save(path),
    "a.roi": lambda path: roifile.ImagejRoi.frompoints([[1, 1], [30, 2], [9, 20]]).tofile(path),
    "a.zip": lambda path: roifile.ImagejRoi.frompoints([[1.5, 1], [30, 2], [9, 20]]).tofile(path),
    "a.geojson": save_geojson,
    "a.labeling": lambda path: path.write_text('{"interval":{"min":[0,0],"max":[47,39]},"labels":{"a":[[1,2],[3,4]]}}'),
}


def stream(path, tiles, export):
    with tile_writer(path, export) as write:
        for tile in tiles:
            write(*tile)


def stream_mask(path, tiles, like, names, colours):
    stream(path, tiles, Export.of_classes(like, names, colours, max(names)))


def stream_posteriors(path, tiles, like, names):
    stream(path, tiles, Export.of_values(like, np.float32, names))
