"""Times finding and measuring objects on drawn images, as the window does it.

python benchmarks/objects.py [--cpu] [--sam]      --cpu reports CPU time, for a machine that is busy
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.counting import Counting
from treebrush.algorithms.objects.details import detailed
from treebrush.algorithms.objects.finding import Clues, find_objects
from treebrush.algorithms.objects.measures import GROUPS, Measures
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.proposing import outliner_for
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.masking import Masks
from treebrush.project.workbench import Workbench

Clock = Callable[[], float]


def nuclei(shape: tuple[int, ...], radius: float) -> tuple[np.ndarray, np.ndarray]:
    """An image of discs or balls on a jittered grid, many of which touch, and its mask."""
    random, pitch, far = np.random.default_rng(0), round(2.8 * radius), np.ones(shape, bool)
    centres = np.argwhere(np.ones([side // pitch for side in shape])) * pitch + pitch // 2
    far[tuple((centres + random.integers(-(pitch // 4), pitch // 4 + 1, centres.shape)).T)] = False
    inside = ndimage.distance_transform_edt(far) < radius
    return (40 + 120 * inside + random.normal(0, 8, shape)).clip(0, 255).astype(np.uint8), inside.view(np.uint8) + 1


def timed(clock: Clock, job: Callable[[], object]) -> float:
    start = clock()
    job()
    return clock() - start


def after_a_stroke(clock: Clock, folder: Path) -> None:
    image, mask = nuclei((1000, 1000), 12)
    tifffile.imwrite(path := folder / "nuclei.tif", image)
    analyser, entry, times = Analyser(Masks(Workbench())), ImageEntry(path), []
    for length in range(400, 1000, 100):
        strokes = np.zeros_like(mask)
        strokes[118:122, :length], strokes[490:494, :400] = mask[118:122, :length], mask[490:494, :400]
        project = Project().with_images([entry.with_strokes({0: Strokes.from_array(strokes)})])
        place = project, project.images[0], 0
        times.append(
            [timed(clock, lambda step=step, at=place: step(*at)) for step in (analyser.masks.plane, analyser.measured)]
        )
    mask_time, object_time = np.median(times[1:], axis=0)
    print(f"A stroke at 1 megapixel: the mask {mask_time:.3f} s, then the objects and their table {object_time:.3f} s")


def tables(clock: Clock, shape: tuple[int, ...], radius: float, groups: tuple[str, ...] = ()) -> None:
    image, mask = nuclei(shape, radius)
    counting, clues = Counting(1, radii=((2, 0.8 * radius),)), Clues(image[..., None], np.full(shape, 254, np.uint8))
    numbers = find_objects(mask, counting, clues)
    found = measure(mask, None, image, without_objects=[1], objects=numbers)
    jobs = {
        "separating": lambda: find_objects(mask, counting, clues),
        "default table": lambda: measure(mask, None, image, without_objects=[1], objects=numbers),
        **{name: lambda name=name: detailed(found, Measures((name,)), image, [""]) for name in groups},
    }
    times = ", ".join(f"{name} {timed(clock, job):.2f} s" for name, job in jobs.items())
    print(f"{len(found.objects):,} objects in {' x '.join(map(str, shape))}: {times}", flush=True)


def clicks(clock: Clock) -> None:
    make = outliner_for(nuclei((1000, 1000), 12)[0][..., None])
    make(Region(0, 0, 500, 500)).encode()  # which loads the network
    outliner = make(Region(0, 0, 1000, 1000))

    def click(point: np.ndarray) -> None:
        logits, scores = outliner.candidates(point, np.ones(1, bool))
        outliner.outline(logits[scores.argmax()], point)

    encoding = timed(clock, outliner.encode)
    times = [timed(clock, lambda at=at: click(np.array([[at, at]]))) for at in np.arange(17.0, 340, 34)]
    print(f"SAM: encoding {encoding:.1f} s, a click {np.median(times):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--sam", action="store_true", help="also time SAM, which needs the deep extra")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        after_a_stroke(clock, Path(folder))
    tables(clock, (1000, 1000), 12, tuple(GROUPS))
    tables(clock, (3300, 3300), 5)
    tables(clock, (128, 256, 256), 8)
    if args.sam:
        clicks(clock)


if __name__ == "__main__":
    main()
