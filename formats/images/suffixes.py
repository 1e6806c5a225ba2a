"""What image files are called."""

import re
from pathlib import PurePath

LONGEST_PART = 60
MRC_SUFFIXES = (".mrc", ".mrcs", ".rec", ".st", ".ali")
HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".lsm")
NIFTI_SUFFIXES = (".nii", ".nii.gz")
NRRD_SUFFIXES = (".nrrd", ".nhdr")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
SCENE_SUFFIXES = (".czi", ".nd2", ".lif", ".emd", ".dm3", ".dm4")  # of files that may hold several images
RAW_SUFFIXES = (".img", ".bsq", ".bil", ".bip")
# Release 0.1.0 saw only these in a folder.
FIRST_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".btf", ".tf8", ".svs", ".npy", ".zarr"),
    *HDF5_SUFFIXES,
    *MRC_SUFFIXES,
)
IMAGE_SUFFIXES = (
    *FIRST_SUFFIXES,
    *(".ndpi", ".lsm", ".ims", ".jp2", ".j2k", ".jpx", ".jpf"),
    *(*SCENE_SUFFIXES, *NIFTI_SUFFIXES, *NRRD_SUFFIXES, *DICOM_SUFFIXES, *RAW_SUFFIXES),
)
OPENED_SUFFIXES = (*IMAGE_SUFFIXES, ".hdr", ".raw", ".dat")  # these are images only beside the right file


def suffix_of(path: PurePath) -> str:
    """Returns the suffix in small letters. That of a packed NIfTI file has two parts."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def portable(text: str) -> str:
    """Returns a text, such as a scene's name, as part of a file's name on any system."""
    return re.sub(r"[^\w+-]+", "_", text).strip("_")[-LONGEST_PART:]


def stem_of(path: PurePath) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]
