"""Times the code that a library could replace against that library, in CPU time and on one thread.

python benchmarks/libraries.py
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile
import zarr
from measure import PROPERTIES, particles
from scipy import ndimage
from skimage.draw import polygon
from skimage.measure import label, regionprops_table
from skimage.segmentation import watershed

from treebrush.algorithms.compute.threads import limit_threads
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.objects.polygons import filled
from treebrush.algorithms.objects.splitting import split_pieces
from treebrush.formats.images import read_image

Case = tuple[str, Callable[[], object], Callable[[], object]]  # its name, our call and the library's
REPEATS = 5


def watersheds() -> Iterator[Case]:
    """Both start from the mask. Ours also judges every neck, which the library's basins would still need."""
    for shape in (256, 256), (2048, 2048), (128, 128, 128):
        noise = ndimage.gaussian_filter(np.random.default_rng(0).random(shape, np.float32), 5)
        mask = (noise > np.quantile(noise, 0.6)).astype(np.uint8)

        def theirs(mask: np.ndarray = mask) -> object:
            flat = mask.ndim == 2
            radii = cv2.distanceTransform(mask, cv2.DIST_L2, 0) if flat else ndimage.distance_transform_edt(mask)
            return watershed(-radii, connectivity=mask.ndim, mask=mask)

        yield f"Watershed, {shape}", lambda m=mask: split_pieces(m, CleanUp(split=(1,)), (1,) * m.ndim), theirs


def region_properties() -> Iterator[Case]:
    for count, pitch in (9, 80), (100, 200), (5000, 20):
        mask = particles(count, pitch) - 1
        image = np.random.default_rng(1).integers(0, 256, mask.shape, np.uint8)
        yield (
            f"Region properties, {count} objects in {mask.shape}",
            lambda mask=mask, image=image: measure(mask, image=image),
            lambda mask=mask, image=image: regionprops_table(label(mask), image, PROPERTIES),
        )


def polygons() -> Iterator[Case]:
    for side, corners in (30, 20), (512, 100), (2048, 200):
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        ring = side * (0.5 + (0.4 + 0.08 * np.sin(7 * angles)) * np.array([np.cos(angles), np.sin(angles)])).T
        yield (
            f"Polygon, {corners} corners, {side} across",
            lambda ring=ring, side=side: list(filled([ring], (side, side))),
            lambda ring=ring: polygon(*ring.T),
        )


def tiles(folder: Path) -> Iterator[Case]:
    """Each call opens the file, so that it starts with nothing decoded. The library is tifffile's Zarr store."""
    pixels = np.tile(np.random.default_rng(0).integers(0, 16, (512, 512), np.uint16), (17, 17))
    views = {
        "one tile": [Region(512, 512, 768, 768)],
        "a window of 4096": [Region(100, 100, 4196, 4196)],
        "20 steps of a pan": [Region(2000, 50 * step, 2800, 50 * step + 1200) for step in range(20)],
        "an overview": [Region.whole(pixels.shape, 16)],
    }
    for layout, options in {"tiles": {"tile": (256, 256)}, "strips": {"rowsperstrip": 8}}.items():
        tifffile.imwrite(path := folder / f"{layout}.tif", pixels, compression="zstd", **options)
        for name, regions in views.items():

            def ours(path: Path = path, regions: list[Region] = regions) -> object:
                return list(map(read_image(path).read, regions))

            def theirs(path: Path = path, regions: list[Region] = regions) -> object:
                with tifffile.imread(path, aszarr=True) as store:
                    array = zarr.open(store, mode="r")
                    return [array[region.slices] for region in regions]

            yield f"TIFF in {layout}, {name}", ours, theirs


def milliseconds(call: Callable[[], object]) -> float:
    """The median, after one call to warm up."""
    call()
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    limit_threads(1)
    cv2.setNumThreads(1)
    print("| Job | Ours, ms | Library, ms | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for cases in watersheds(), region_properties(), polygons(), tiles(Path(folder)):
            for name, *calls in cases:
                ours, theirs = map(milliseconds, calls)
                print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
