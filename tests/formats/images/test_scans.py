"""NIfTI, NRRD and DICOM, with the masks that lie on them; ENVI and JPEG 2000, against GDAL."""

import imagecodecs
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import rasterio
from image_files import stream_mask
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.transform import Affine
from vendor_files import dicom, noise, pixels_of, write_series

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images import AmbiguousScene, layout, read_image, read_slices
from treebrush.formats.masks import write_mask, write_posteriors
from treebrush.formats.strokes import read_mask, read_strokes

OBLIQUE = np.array([[0, -0.6, 1.6, 11], [0.5, 0, 0, -22], [0, 0.8, 1.2, 33], [0, 0, 0, 1]])
NAMES = {1: "Bone", 2: "Marrow é"}


def write_nifti(path, voxels, kind=nibabel.Nifti1Image, units=("mm", "msec")):
    """From (x, y, z, t)."""
    image = kind(voxels, OBLIQUE)
    image.header.set_xyzt_units(*units)
    image.header["pixdim"][4] = 1500
    image.to_filename(path)
    return path


def classes_for(image):
    return noise(*image.stack_shape, *image.shape, dtype=np.uint8) % 2 + 1


def ras_of_nrrd(path):
    header = nrrd.read_header(str(path))
    directions = [each for each in header["space directions"] if not np.isnan(each).any()]
    signs = [-1 if word in ("left", "posterior") else 1 for word in header["space"].split("-")]
    return np.column_stack([*directions, header["space origin"]]) * np.array(signs)[:, None]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.nii", nibabel.Nifti1Image), ("a.nii.gz", nibabel.Nifti2Image), ("a.img", nibabel.Nifti1Pair)],
)
def test_nifti_has_its_axes_and_sizes_and_its_masks_lie_on_it(tmp_path, name, kind):
    image = read_image(write_nifti(tmp_path / name, voxels := noise(7, 6, 5, 2, dtype=">i2"), kind))
    assert_array_equal(pixels_of(image)[..., 0], voxels.T)
    assert (image.stack_axes, image.frame_interval) == ("TZ", 1.5)
    assert image.pixel_size == PixelSize(0.5, 1, "mm", "NIfTI", 2)
    for ending in ("nii", "nii.gz", "nrrd", "tif"):
        write_mask(tmp_path / f"mask.{ending}", mask := classes_for(image), image, NAMES, {})
        again = read_mask(tmp_path / f"mask.{ending}")
        assert_array_equal(again.labels, mask)
        assert (again.names, again.image.pixel_size, again.image.frame_interval) == (NAMES, image.pixel_size, 1.5)
    saved, source = nibabel.load(tmp_path / "mask.nii.gz"), nibabel.load(tmp_path / name)
    assert_array_equal(saved.dataobj, mask.T)
    assert_array_equal(saved.affine, source.affine)
    assert saved.header.get_zooms() == source.header.get_zooms()
    assert_allclose(ras_of_nrrd(tmp_path / "mask.nrrd"), OBLIQUE[:3], atol=1e-6)
    voxels, header = nrrd.read(str(tmp_path / "mask.nrrd"))
    assert_array_equal(voxels, mask.T)
    assert (header["kinds"][3], header["spacings"][3], header["units"][3]) == ("list", 1.5, "s")


def test_nifti_is_rescaled_and_has_no_size_without_a_unit(tmp_path):
    scan = nibabel.Nifti1Image(np.linspace(-3, 9, 210).reshape(7, 6, 5), np.diag([2, 2, 2, 1]), dtype=np.int16)
    scan.to_filename(tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    assert_allclose(pixels_of(image)[..., 0], scan.get_fdata().T, atol=1e-3)
    assert image.pixel_size is None


@pytest.mark.parametrize(
    ("name", "encoding", "space"),
    [
        ("a.nrrd", "gzip", "left-posterior-superior"),
        ("a.nrrd", "raw", "right-anterior-superior"),
        ("a.nhdr", "raw", "left-anterior-superior"),
        ("a.nhdr", "gzip", "left-posterior-superior"),
    ],
)
def test_nrrd_has_its_axes_and_sizes_and_its_masks_lie_on_it(tmp_path, name, encoding, space):
    header = {"space": space, "space origin": OBLIQUE[:3, 3], "space units": ["mm"] * 3, "encoding": encoding}
    header |= {"space directions": np.vstack([[np.nan] * 3, OBLIQUE[:3, :3].T]), "kinds": ["vector", *["domain"] * 3]}
    nrrd.write(str(tmp_path / name), voxels := noise(2, 7, 6, 5), header)
    image = read_image(tmp_path / name)
    assert_array_equal(pixels_of(image), voxels.T)
    assert image.pixel_size == PixelSize(0.5, 1, "mm", "NRRD", 2)
    mask = classes_for(image)
    stream_mask(
        tmp_path / "m.nrrd", [(Region.whole((6, 7)), each, at) for at, each in enumerate(mask)], image, NAMES, {}
    )
    write_mask(tmp_path / "m.nii", mask, image, NAMES, {})
    assert_array_equal(nrrd.read(str(tmp_path / "m.nrrd"))[0], mask.T)
    assert_allclose(ras_of_nrrd(tmp_path / "m.nrrd"), ras_of_nrrd(tmp_path / name))
    assert_allclose(nibabel.load(tmp_path / "m.nii").affine[:3], ras_of_nrrd(tmp_path / name), atol=1e-6)


def test_a_flat_nrrd_keeps_its_plane_and_a_header_reads_only_files_beside_it(tmp_path):
    header = {"space dimension": 2, "space directions": np.diag([2.0, 3]), "space origin": np.array([5.0, 6])}
    nrrd.write(str(tmp_path / "a.nhdr"), noise(7, 6), header | {"encoding": "raw"})
    image = read_image(tmp_path / "a.raw")
    write_mask(tmp_path / "m.nrrd", classes_for(image), image, NAMES, {})
    saved = nrrd.read_header(str(tmp_path / "m.nrrd"))
    assert all(np.array_equal(saved[field], value) for field, value in header.items())
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/b.nhdr").write_text((tmp_path / "a.nhdr").read_text().replace("a.raw", "../a.raw"))
    with pytest.raises(InputError, match="does not exist"):
        read_image(tmp_path / "sub/b.nhdr")


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd"])
def test_any_image_gives_voxels_of_its_own_size(tmp_path, ending):
    image = Image.from_array(noise(3, 6, 7), stack_axes="Z", pixel_size=PixelSize(200, 200, "nm", "typed", 500))
    write_posteriors(tmp_path / f"p.{ending}", posteriors := noise(3, 6, 7, 2, dtype="f4"), image, ["a", "b"])
    again = read_image(tmp_path / f"p.{ending}")
    assert_array_equal(pixels_of(again), posteriors)
    assert (again.channel_names, again.pixel_size) == (("a", "b"), image.pixel_size)
    assert_allclose(np.abs(np.diag(again.placement.voxels.matrix)), (0.2, 0.2, 0.5, 1))


def test_a_dicom_series_goes_by_position_and_its_mask_lies_on_it(tmp_path):
    volume = noise(4, 6, 7)
    write_series(tmp_path, volume, [9, 7, 5, 3], RescaleSlope=1, RescaleIntercept=-1024)
    image = read_slices(tmp_path).image
    assert_array_equal(pixels_of(image)[..., 0], volume[::-1].astype(int) - 1024)
    assert (image.dtype, image.pixel_size) == (np.int16, PixelSize(0.7, 0.5, "mm", "DICOM", 2))
    write_mask(tmp_path / "m.nii", classes_for(image), image, NAMES, {})
    # Column 2, row 4 of the slice at y = 5 lies at (10 + 2 * 0.7, 5, 30 - 4 * 0.5) in DICOM's own space.
    assert_allclose(nibabel.load(tmp_path / "m.nii").affine @ (2, 4, 1, 1), (-11.4, -5, 28, 1), atol=1e-5)


def test_labels_that_a_converter_has_flipped_lie_on_their_scan(tmp_path):
    image = read_slices(write_series(tmp_path / "ct", noise(4, 6, 6), [3, 5, 7, 9])).image
    write_mask(tmp_path / "m.nii", mask := classes_for(image), image, NAMES, {})
    saved = nibabel.load(tmp_path / "m.nii")
    saved.as_reoriented([[0, 1], [1, -1], [2, -1]]).to_filename(tmp_path / "flipped.nii")
    nibabel.Nifti1Image(mask.T, np.eye(4)).to_filename(tmp_path / "unplaced.nii")
    for name in ("m.nii", "flipped.nii", "unplaced.nii"):
        planes = read_strokes(tmp_path / name, image, values="classes").planes
        assert_array_equal([planes[at].read() for at in range(4)], mask)
    saved.as_reoriented([[1, 1], [0, 1], [2, 1]]).to_filename(tmp_path / "turned.nii")
    with pytest.raises(InputError, match="run otherwise"):
        read_strokes(tmp_path / "turned.nii", image)


def test_a_folder_of_several_series_offers_them_and_tells_of_gaps(tmp_path):
    write_series(tmp_path, film := noise(4, 6, 7), [1, 3, 1, 3], SeriesDescription="Cine")
    write_series(tmp_path, noise(3, 6, 7), [1, 2, 4], "other", SeriesNumber=12, SeriesInstanceUID="1.2.4")
    with pytest.raises(AmbiguousScene) as raised:
        read_slices(tmp_path)
    assert raised.value.choices == ("Series 3 Cine", "Series 12")
    assert_array_equal(pixels_of(read_slices(tmp_path, dataset="1").image), film.reshape(2, 2, 6, 7, 1))
    uneven = read_slices(tmp_path, dataset="Series 12").image
    assert uneven.pixel_size.z is None and "unevenly" in uneven.remark


def test_a_dicom_file_of_many_frames_is_a_film_or_a_volume(tmp_path):
    dicom(frames := noise(3, 6, 7), FrameTime=40).save_as(tmp_path / "film", enforce_file_format=True)
    image = read_image(tmp_path / "film")
    assert (image.stack_axes, image.frame_interval) == ("T", 0.04)

    def item(**fields):
        (made := pydicom.Dataset()).update(fields)
        return made

    shared = item(PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])])
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -3 * at])],
            PixelValueTransformationSequence=[item(RescaleSlope=at + 0.5)],
        )
        for at in range(3)
    ]
    data = dicom(frames, SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=groups)
    data.save_as(tmp_path / "volume", enforce_file_format=True)
    image = read_image(tmp_path / "volume")
    assert (image.stack_axes, image.pixel_size.z) == ("Z", 3)
    assert_allclose(pixels_of(image)[::-1, ..., 0], frames * np.reshape([0.5, 1.5, 2.5], (3, 1, 1)))


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (pydicom.uid.JPEGLosslessSV1, lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12)),
        (pydicom.uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (
            pydicom.uid.JPEG2000Lossless,
            lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="J2K", bitspersample=12),
        ),
    ],
)
def test_compressed_dicom_needs_no_other_library(tmp_path, syntax, encode):
    data = dicom(pixels := 16 * noise(40, 50))
    data.file_meta.TransferSyntaxUID, data.PixelData = syntax, pydicom.encaps.encapsulate([bytes(encode(pixels))])
    data.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert_array_equal(read_image(tmp_path / "a.dcm").read()[..., 0], pixels)


def write_with_gdal(path, bands, driver, crs, transform, **options):
    count, height, width = bands.shape
    layout = path, "w", driver, width, height, count, crs, transform, bands.dtype
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.open(*layout, **options) as file:
        file.write(bands)
    return path


NORTH_UP = Affine(30, 0, 500_000, 0, -30, 4_000_000)
DEGREES = Affine(0.001, 0, 12, 0, -0.002, 48)


@pytest.mark.filterwarnings("ignore:Use `@` matmul:PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("order", "epsg", "transform"),
    [("bsq", 32633, NORTH_UP), ("bil", 4326, DEGREES), ("bip", 32733, NORTH_UP @ Affine.rotation(20))],
)
def test_envi_lies_where_gdal_puts_it(tmp_path, order, epsg, transform):
    bands = noise(5, 9, 11, dtype=np.int16)
    bands[:, 0, 0] = -99
    write_with_gdal(tmp_path / "a.dat", bands, "ENVI", f"EPSG:{epsg}", transform, interleave=order, nodata=-99)
    lines = (tmp_path / "a.hdr").read_bytes().splitlines()
    more = [b"Wavelength Units = Micrometers", b"wavelength = {0.4, 0.5,\n0.6, 0.7, 0.8}", b"; at 20 \xb0C"]
    for text in (lines, [line for line in lines if not line.startswith(b"coordinate system")]):
        (tmp_path / "a.hdr").write_bytes(b"\r\n".join([*text, *more]))
        for name in ("a.dat", "a.hdr"):
            image = read_image(tmp_path / name)
            assert_array_equal(image.read(), np.moveaxis(np.where(bands == -99, np.nan, bands), 0, -1))
            assert_allclose(image.geo.transform, transform[:6], atol=1e-9)
            assert (image.geo.epsg, image.wavelengths) == (epsg, (400, 500, 600, 700, 800))


@pytest.mark.filterwarnings("ignore:Use `@` matmul:PendingDeprecationWarning")
@pytest.mark.parametrize("in_tiles", [False, True])
@pytest.mark.parametrize(
    ("box", "epsg", "transform"), [("GeoJP2", 32633, NORTH_UP), ("GMLJP2", 32633, NORTH_UP), ("GMLJP2", 4326, DEGREES)]
)
def test_jpeg_2000_lies_where_gdal_puts_it(tmp_path, monkeypatch, in_tiles, box, epsg, transform):
    bands, boxes = 200 * noise(2, 150, 170), {"GeoJP2": "NO", "GMLJP2": "NO", box: "YES"}
    options = {"reversible": "YES", "quality": 100, "blockxsize": 64, "blockysize": 64, "tileparts": "RESOLUTIONS"}
    path = write_with_gdal(tmp_path / "a.jp2", bands, "JP2OpenJPEG", f"EPSG:{epsg}", transform, **boxes, **options)
    if in_tiles:
        monkeypatch.setattr(layout, "WHOLE_IMAGE_BYTES", 0)
        decode, sizes = imagecodecs.jpeg2k_decode, []
        monkeypatch.setattr(
            imagecodecs, "jpeg2k_decode", lambda data, **how: sizes.append(len(data)) or decode(data, **how)
        )
    image = read_image(path)
    assert_array_equal(image.read(), np.moveaxis(bands, 0, -1))
    assert_allclose(image.geo.transform, transform[:6], atol=1e-9)
    assert image.geo.epsg == epsg and (not in_tiles or max(sizes) < path.stat().st_size / 4)


@pytest.mark.parametrize("container", ["JP2", "J2K"])
def test_a_jpeg_2000_photo_is_rgb_and_is_refused_if_cut_off(tmp_path, container):
    data = imagecodecs.jpeg2k_encode(photo := noise(40, 50, 3, dtype=np.uint8), codecformat=container)
    (path := tmp_path / "a.jp2").write_bytes(data)
    assert read_image(path).is_rgb
    assert_array_equal(read_image(path).read(), photo)
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="cut off"):
        read_image(path)
