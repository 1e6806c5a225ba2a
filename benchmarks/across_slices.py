"""Asks whether features that look across slices would help: python benchmarks/across_slices.py VOLUMES BENCH

VOLUMES holds NAME.image.tif and NAME.truth.tif of the volumes below, and BENCH the benchmark's painters. Each kind
of feature is given as further channels. Strokes are drawn from the truth, on one slice and on two.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from skimage.morphology import skeletonize

from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.image import Image, PixelSize
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.workbench import Workbench

# The name, the slice spacing in pixels, the slices used, those painted in each trial, and noise in deviations.
VOLUMES = (
    ("fuel-cell", 1, slice(24, 64), ([10], [5, 30]), 0),
    ("fly-sstem", 10.9, slice(3, 17), ([6], [2, 10]), 0),
    ("fuel-cell", 1, slice(24, 64), ([10], [5, 30]), 1),
)
PAINTED_SHARE = 0.018


def careful_strokes(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Pieces of each class's skeleton, three pixels wide."""
    strokes, (rows, columns) = np.zeros_like(truth), np.indices(truth.shape)
    for number in np.unique(truth[truth > 0]):
        if (own := truth == number).mean() < 0.005:
            continue
        inner = ndimage.binary_erosion(own)
        inner = inner if inner.sum() > 50 else own
        places = np.argwhere(skeleton := skeletonize(inner))
        for _ in range(60):
            y, x = places[random.integers(len(places))]
            piece = skeleton & (np.hypot(rows - y, columns - x) < len(truth) / 16)
            strokes[ndimage.binary_dilation(piece) & inner] = number
            if (strokes == number).mean() > PAINTED_SHARE * (own.mean() + 1 / len(np.unique(truth))) / 2:
                break
    return strokes


def variants(volume: np.ndarray) -> dict[str, list[np.ndarray]]:
    mean = ndimage.gaussian_filter1d(volume, 1, 0, mode="nearest")
    slope = ndimage.gaussian_filter1d(ndimage.gaussian_filter(volume, (0, 1, 1)), 1, 0, order=1, mode="nearest")
    return {"slice": [volume], "+ mean": [volume, mean], "+ slope": [volume, mean, abs(slope)], "mean alone": [mean]}


def share_wrong(workbench: Workbench, strokes: dict[int, np.ndarray], truth: np.ndarray) -> float:
    entry = ImageEntry(Path("volume"), strokes={z: Strokes.from_array(each) for z, each in strokes.items()}, id="only")
    mask = np.stack([piece.mask for piece, _ in workbench.pieces(Project().with_images([entry]), entry)[1]])
    judged = truth > 0
    for z, each in strokes.items():
        judged[z] &= each == 0
    return float(np.mean(mask[judged] != truth[judged]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("volumes", type=Path)
    parser.add_argument("bench")
    args = parser.parse_args()
    sys.path.insert(0, args.bench)
    from cases import Case
    from painters import PAINTERS

    for name, spacing, used, trials, noise in VOLUMES:
        volume, truth = (tifffile.imread(args.volumes / f"{name}.{kind}.tif")[used] for kind in ("image", "truth"))
        volume = volume.astype(np.float32)
        volume += noise * volume.std() * np.random.default_rng(0).normal(size=volume.shape).astype(np.float32)
        painted = defaultdict(dict)
        with tempfile.TemporaryDirectory() as folder:
            for trial, z in ((trial, z) for trial, planes in enumerate(trials) for z in planes):
                case = Case(name, str(z), Path(), Path(folder, "strokes.tif"), Path(folder, "truth.tif"))
                tifffile.imwrite(case.strokes, careful_strokes(truth[z], np.random.default_rng(z)))
                tifffile.imwrite(case.truth, truth[z])
                for painter, paint in PAINTERS.items():
                    painted[trial, painter][z] = paint(case)
        for variant, channels in variants(volume).items():
            size = PixelSize(1, 1, "nm", "typed", spacing)
            image = Image.from_array(np.stack(channels, axis=-1), stack_axes="Z", pixel_size=size)
            workbench = Workbench(lambda entry, image=image: image)
            wrong = np.mean([share_wrong(workbench, strokes, truth) for strokes in painted.values()])
            print(f"{name}{' with noise' * noise}, {variant}: {wrong:.2%} wrong", flush=True)


if __name__ == "__main__":
    main()
