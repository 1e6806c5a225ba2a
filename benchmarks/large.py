"""Large images and volumes.

python benchmarks/large.py tiles SETS     the share of pixels that differ between tiled and whole, on real images
python benchmarks/large.py volume         errors on noisy model volumes, with the graph along z and slice by slice
python benchmarks/large.py memory         time and peak memory of `apply` at 40 and 400 megapixels
python benchmarks/large.py view           first picture of a gigapixel pyramid, and a stroke to its result in view

SETS is a folder of folders of NAME.image.png and NAME.strokes.png.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import imagecodecs
import numpy as np
import tifffile
from scipy import ndimage

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.segmenter import warm_up
from treebrush.algorithms.tiles import tiling
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images import read_image
from treebrush.formats.strokes import read_strokes
from treebrush.project.entry import ImageEntry
from treebrush.project.models import predict, train_model, write_model
from treebrush.project.project import Project
from treebrush.project.workbench import Workbench

SAMPLE = Path(__file__).parent.parent / "resources/samples/alloy.png"
SAMPLE_STROKES = SAMPLE.with_suffix(".strokes.png")
TILED_SIDE = 3072
SEAM = 8  # pixels on each side of a tile's edge


def tiles(sets):
    """Each set's first three images are mirrored out to four tiles."""
    shares = []
    for path in (path for folder in sorted(sets.iterdir()) for path in sorted(folder.glob("*.image.*"))[:3]):
        model = train_model([path], [path.with_name(path.name.split(".image.")[0] + ".strokes.png")], tune=False)
        pixels = read_image(path).read()
        pixels = np.pad(pixels, [(0, TILED_SIDE - side) for side in pixels.shape[:2]] + [(0, 0)], "symmetric")
        whole, limit = predict(model, pixels), tiling.WHOLE_BYTES
        tiling.WHOLE_BYTES = 0
        side = tiling.Tiling.of(tiling.ImageSource.of(pixels), model.model.normaliser, len(model.model.classes)).side
        differs = predict(model, pixels) != whole
        tiling.WHOLE_BYTES = limit
        seam = np.concatenate([each[side - SEAM : side + SEAM] for each in (differs, differs.T)])
        print(f"{path.parent.name:16} differ {differs.mean():.4%}, along seams {seam.mean():.4%}", flush=True)
        shares.append(differs.mean())
    print(f"mean {np.mean(shares):.4%}, median {np.median(shares):.4%}, most {max(shares):.4%}")


def volume():
    for size, noise, spacing in ((4, 1.0, 1), (4, 2.0, 1), (8, 2.0, 1), (8, 3.0, 1), (8, 2.0, 3)):
        rng = np.random.default_rng(size)
        field = ndimage.gaussian_filter(rng.normal(size=(32, 192, 192)), (size / spacing, size, size))
        truth = 1 + (field > 0).astype(np.uint8)
        pixels = (truth + rng.normal(0, noise, truth.shape)).astype(np.float32)
        inside = ndimage.minimum_filter(truth, (1, 5, 5)) == ndimage.maximum_filter(truth, (1, 5, 5))
        strokes = truth * inside * (np.arange(192) % 32 < 2)[:, None]
        entry = ImageEntry(Path("volume"), strokes={z: Strokes.from_array(strokes[z]) for z in (8, 24)})
        errors = []
        for axis in "TZ":
            image = Image.from_array(pixels, stack_axes=axis, pixel_size=PixelSize(1, 1, "µm", "drawn", spacing))
            model = Workbench(lambda _, image=image: image).model(Project(images=(entry,)))
            errors.append(np.mean(predict(model, image) != truth))
        flat, solid = errors
        print(
            f"blobs of {size}, noise {noise}, spacing {spacing}: slice by slice {flat:.2%}, volume {solid:.2%}, "
            f"{1 - solid / flat:.0%} fewer"
        )


def write_pyramid(path, side, levels=1):
    """The sample, repeated. Every tile of a level is the same, so it is compressed once."""
    pixels = read_image(SAMPLE).read()[..., 0]
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for level in range(levels):
            length, step = side >> level, 1 << level
            tile = imagecodecs.deflate_encode(np.tile(pixels[::step, ::step], (step, step)).tobytes(), 1)
            count = (-(-length // len(pixels))) ** 2
            options = {"subfiletype": 1} if level else {"subifds": levels - 1}
            layout = {"shape": (length, length), "dtype": np.uint8, "tile": pixels.shape, "compression": "zlib"}
            file.write(iter([bytes(tile)] * count), **layout, **options)


def memory(folder):
    write_model(folder / "model", train_model([SAMPLE], [SAMPLE_STROKES], tune=False))
    for side in (6325, 20_000):
        write_pyramid(folder / "large.tif", side)
        start = perf_counter()
        command = [sys.executable, "-m", "treebrush.main", "apply", "model", "large.tif", "-o", f"out-{side}"]
        with subprocess.Popen(command, cwd=folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds, megapixels, processor = perf_counter() - start, side**2 / 1e6, usage.ru_utime + usage.ru_stime
        print(
            f"{megapixels:.0f} MP: exit {status}, {seconds:.1f} s, {1000 * seconds / megapixels:.1f} ms/MP, "
            f"processor {1000 * processor / megapixels:.1f} ms/MP, peak {usage.ru_maxrss / 2**20:.2f} GiB"
        )


def view(folder):
    side, corner = 32_768, 15_360
    write_pyramid(folder / "large.tif", side, levels=6)
    start = perf_counter()
    read_image(folder / "large.tif").overview(1366)
    print(f"first picture {perf_counter() - start:.3f} s")
    warm_up()
    labels = read_strokes(SAMPLE_STROKES, read_image(SAMPLE)).planes[0].read()
    workbench, entry, strokes = Workbench(), ImageEntry(folder / "large.tif"), Strokes((side, side))
    screen = Region(corner - 100, corner - 100, corner + 668, corner + 1266)
    for number, (down, across) in enumerate(((0, 0), (0, 0), (0, 0), (0, 512), (0, 512)), 1):
        place = Region(corner + down, corner + across, corner + down + 512, corner + across + 512)
        strokes = strokes.edited(place, labels * (np.arange(512) < 300 + 40 * number))
        entry = replace(entry, strokes={0: strokes})
        project, start = Project().with_images([entry]), perf_counter()
        workbench.preview(project, entry, 0, screen)
        previewed = perf_counter()
        workbench.final(project, entry, 0, screen)
        print(f"stroke {number}: preview {previewed - start:.3f} s, final {perf_counter() - start:.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("tiles", "volume", "memory", "view"))
    parser.add_argument("sets", nargs="?", type=Path)
    args = parser.parse_args()
    if args.what == "tiles" and args.sets is None:
        parser.error("tiles needs SETS")
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            "tiles": (tiles, args.sets),
            "volume": (volume,),
            "memory": (memory, Path(folder)),
            "view": (view, Path(folder)),
        }
        function, *arguments = runs[args.what]
        function(*arguments)


if __name__ == "__main__":
    main()
