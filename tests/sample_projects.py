"""Projects for the tests of saving and recovery."""

from dataclasses import replace

import numpy as np
import PIL.Image

from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.inference.points import CheckPoint, PointSample
from treebrush.algorithms.objects.counting import PLAIN_COUNTING, Counting, ObjectEdit
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Marker, Measures
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.sorting.selection import Selection
from treebrush.formats.image import PixelSize
from treebrush.project.entry import LAYERS, ImageEntry, Look, ObjectExample
from treebrush.project.project import PaintClass, Project
from treebrush.project.storing.project_file import save_project
from treebrush.project.study import StudyDesign

SHAPE = (140, 150)


def box(number, top, left, side=9, shape=SHAPE):
    labels = np.zeros(shape, np.uint16)
    labels[top : top + side, left : left + side] = number
    return labels


def painted(*boxes):
    return Strokes.from_array(np.max(boxes, axis=0))


def write_image(path, level=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(np.maximum(box(200, 0, 70, 200), 40 + level).astype(np.uint8)).save(path)
    return path


def full_project(path):
    """No field of it, or of its first image, is left at its default. The stored fixtures hold most of it."""
    entry = ImageEntry(
        path,
        {"pages": "channels"},
        PixelSize(0.25, 0.5, "µm", "typed"),
        {0: painted(box(1, 5, 5), box(300, 124, 124))},
        "first",
        excluded=painted(box(1, 131, 0)),
        measured=painted(box(1, 20, 20, 60)),
        touch_ups={0: painted(box(300, 50, 50))},
        truth={0: painted(box(1, 0, 0, 200), box(300, 0, 70, 200))},
        examples=(ObjectExample(0, 60, 100, 2),),
        shares_excluded=True,
        points=PointSample({1: 9000, 300: 12000}, (CheckPoint(0, 3, 4, 1, 300), CheckPoint(0, 5, 90, 300))),
        frame_interval=90.0,
        accepted={0: painted(box(1, 80, 10), box(300, 80, 100))},
        accepted_certainty={0: painted(box(230, 80, 10))},
        accepted_radii={0: ((300, 4.5),)},
        objects={0: painted(box(7, 80, 100), box(60_000, 20, 100))},
        edits=(ObjectEdit("cut", 0, ((1, 2), (3, 4)), ((-1, 5), (9, 0))), ObjectEdit("delete", 0, ((5, 6),))),
        regions=painted(box(2, 10, 10)),
        region_names=("=Stroma", "Опухоль"),
        looks=(Look("#00ff00", 10.0, 220.5, False),),
    )
    return Project(
        (PaintClass(1, "=1+1 <b>", "#112233"), PaintClass(300, "ядро 核", "#abcdef", False)),
        (entry,),
        Settings(smoothing=7.25, weights=(1, 2, 3, 4), blend=0.1 + 0.2, channels=(0,)),
        frozenset({"blend", "channels"}),
        clean_up=CleanUp(5, (1,), (300,), 40, (300,), (300,), 6, (1,)),
        kinds=(PaintClass(2, "Round", "#ff0000"),),
        sorting=Selection("product", 0.9, 20),
        scheme="weights only",
        auto_tune=False,
        match_brightness=True,
        study=StudyDesign(("b.png",), "{well}_*.png", (("well", "condition"), ("A1", "wet")), ("condition",), "well"),
        counting=Counting(1, (300,), (300,)),
        measures=Measures(("shape", "pores"), False, (Marker("Large", "area", 2.5, "µm"),)),
    )


def before_objects(project):
    """Without what the stored fixtures are too old to hold. Their objects are the connected sets of each class."""
    entry = replace(project.images[0], objects={}, edits=(), regions=None, region_names=())
    entry = replace(entry, accepted_certainty={}, accepted_radii={})
    clean_up = replace(project.clean_up, grow=(), max_growth=None, largest=())
    return replace(project, images=(entry,), clean_up=clean_up, counting=PLAIN_COUNTING, measures=DEFAULT_MEASURES)


def many_images(folder, count, number=1):
    entries = (
        ImageEntry(folder / f"{n}.png", strokes={0: painted(box(number, n % 131, n % 127))}, id=str(n))
        for n in range(count)
    )
    return Project().with_images(entries)


def version_of_all(folder, number):
    """Every kind of work on every image tells the number, so a mixture of two versions shows."""
    paint = painted(box(number, 120 + number, 125))
    work = {name: {0: paint} for name in LAYERS} | {"regions": paint, "region_names": tuple("abcde"[:number])}
    work |= {"edits": (ObjectEdit("delete", 0, ((number, 6),)),)}
    work |= {"points": PointSample({1: 9}, (CheckPoint(0, 3, 4, 1, number),))}
    project = replace(many_images(folder, 4), study=StudyDesign((f"{number}.png",)), counting=Counting(number))
    return project.with_images(replace(entry, **work) for entry in project.images)


def saved_then_moved(folder):
    """A project of three images, its file, and the folder that the images have moved to since."""
    project = replace(many_images(folder / "old", 3), auto_tune=False)
    for entry in project.images:
        write_image(entry.path)
    save_project(project, path := folder / "p.treebrush")
    return project, path, (folder / "old").rename(folder / "new")
