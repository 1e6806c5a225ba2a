"""Draws the files for the guide's six jobs. Each function returns the true classes of the image that opens first."""

from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from scipy import ndimage, spatial
from skimage import draw, segmentation

from treebrush.algorithms.data.arrays import Array

SHAPE = 300, 440


def plate(folder: Path, rng: np.random.Generator) -> Array:
    """Three wells of nuclei, many of which touch, with a second file for a marker that a fifth of them have."""
    for well in ("A03", "A02", "A01"):
        stains, centres = np.zeros((2, *SHAPE)), np.empty((0, 2))
        for centre in rng.uniform(0, SHAPE, (190, 2)):
            if np.hypot(*(centres - centre).T).min(initial=np.inf) > 19:
                centres = np.vstack([centres, centre])
                inside = draw.ellipse(*centre, *rng.uniform(8, 12, 2), SHAPE, rng.uniform(0, np.pi))
                stains[0][inside], stains[1][inside] = rng.uniform(110, 200), 190 if rng.random() < 0.2 else 15
        for name, stain in zip(("DAPI", "GFP"), stains, strict=True):
            tifffile.imwrite(folder / f"{well}_{name}.tif", _photographed(stain + 12, rng, 4))
    return 1 + (stains[0] > 0)


def samples(folder: Path, rng: np.random.Generator) -> Array:
    """Four fields of each of two samples, which differ in a phase's share and in exposure."""
    for name, share, gain in (("quenched", 0.34, 0.85), ("annealed", 0.22, 1.0)):
        (folder / name).mkdir()
        for field in (4, 3, 2, 1):
            truth = 1 + _blobs(SHAPE, 7, rng.normal(share, 0.02), rng)
            PIL.Image.fromarray(_photographed(gain * 90 * truth, rng, 9)).save(folder / name / f"field{field}.png")
    return truth


def metal(folder: Path, rng: np.random.Generator) -> Array:
    """Grains whose boundaries are etched unevenly."""
    seeds = spatial.KDTree(rng.uniform(0, SHAPE, (90, 2)))
    numbers = seeds.query(np.moveaxis(np.indices(SHAPE), 0, -1))[1]
    lines = segmentation.find_boundaries(numbers) & _blobs(SHAPE, 2, 0.96, rng)
    grey = rng.uniform(195, 225, seeds.n)[numbers] - 150 * lines
    PIL.Image.fromarray(_photographed(grey, rng, 3)).save(folder / "steel.png")
    return 1 + lines


def tomogram(folder: Path, rng: np.random.Generator) -> Array:
    truth = 1 + _blobs((72, 150, 220), 6, 0.27, rng)
    scale = {"resolution": (2, 2), "metadata": {"axes": "ZYX", "spacing": 0.5, "unit": "um"}}
    tifffile.imwrite(folder / "rock.tif", _photographed(320 - 135 * truth, rng, 10), imagej=True, **scale)
    return truth[0]


def wound(folder: Path, rng: np.random.Generator) -> Array:
    """A gap in a sheet of cells, which narrows over a day."""
    from_middle = np.abs(np.arange(SHAPE[1]) - SHAPE[1] / 2) + 9 * _noise(SHAPE, 12, rng)
    for hours in range(24, -1, -4):
        truth = 1 + (from_middle < 130 * np.exp(-hours / 17))
        grey = 120 + (truth == 1) * 42 * _noise(SHAPE, 1.6, rng)
        PIL.Image.fromarray(_photographed(grey, rng, 3)).save(folder / f"B5_t{hours}h.png")
    return truth


def land(folder: Path, rng: np.random.Generator) -> Array:
    """Fields, lakes and woods in four of Sentinel-2's bands, at 10 m in a UTM zone."""
    truth = np.where(_blobs(SHAPE, 22, 0.16, rng), 2, np.where(_blobs(SHAPE, 11, 0.3, rng), 3, 1))
    spectra = np.array([(900, 1250, 1300, 2600), (800, 650, 400, 200), (400, 750, 420, 3400)])
    plots = np.kron(rng.uniform(0.75, 1.25, (SHAPE[0] // 20, SHAPE[1] // 20)), np.ones((20, 20)))
    light = np.choose(truth - 1, [plots, 1, 1 + 0.12 * _noise(SHAPE, 1, rng)])
    bands = ndimage.gaussian_filter(np.moveaxis(spectra[truth - 1], -1, 0) * light, (0, 1, 1))
    items = (f'<Item name="DESCRIPTION" sample="{at}" role="description">B{n}</Item>' for at, n in enumerate("2348"))
    tags = [
        (33550, "d", 3, (10, 10, 0)),
        (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0)),
        (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
        (42112, "s", 0, f"<GDALMetadata>{''.join(items)}</GDALMetadata>"),
    ]
    pixels = rng.normal(bands, 12).astype(np.uint16)
    tifffile.imwrite(folder / "scene.tif", pixels, photometric="minisblack", planarconfig="separate", extratags=tags)
    return truth


def _noise(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> Array:
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), size)
    return smooth / smooth.std()


def _blobs(shape: tuple[int, ...], size: float, share: float, rng: np.random.Generator) -> Array:
    noise = _noise(shape, size, rng)
    return noise < np.quantile(noise, share)


def _photographed(grey: Array, rng: np.random.Generator, noise: float) -> Array:
    return rng.normal(ndimage.gaussian_filter(grey.astype(float), 0.8), noise).clip(0, 255).astype(np.uint8)
