"""Each kind of file that Treebrush stores, with all that it can hold, and what a user then does with it."""

import shutil
from dataclasses import replace

import numpy as np
import PIL.Image
from skimage import draw

from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.inference.points import CheckPoint, PointSample
from treebrush.algorithms.objects.counting import Counting, ObjectEdit
from treebrush.algorithms.objects.measures import GROUPS, Marker, Measures
from treebrush.algorithms.objects.options import CleanUp
from treebrush.formats.image import PixelSize
from treebrush.formats.tables.group_file import read_groups
from treebrush.project.entry import ImageEntry, Look, ObjectExample
from treebrush.project.models import Options, apply_model, write_model
from treebrush.project.project import PaintClass, Project
from treebrush.project.storing.project_file import Document, load_project, save_project
from treebrush.project.storing.recovery import Recovery, leftovers
from treebrush.project.study import StudyDesign
from treebrush.project.workbench import Workbench

SHAPE = 48, 96
CENTRES = [(y, x) for y in (12, 34) for x in (12, 36, 60, 84)]
NAMES = "a.png", "b.png"


def box(top, left, bottom, right, number=1):
    labels = np.zeros(SHAPE, np.uint16)
    labels[top:bottom, left:right] = number
    return Strokes.from_array(labels)


def worked_project(folder):
    """All of its work lies on its image and takes part in the result."""
    truth = np.ones(SHAPE, np.uint8)
    for y, x in CENTRES:
        truth[draw.ellipse(y, x, 8 if y == 12 else 4, 8)] = 2
    for seed, name in enumerate(NAMES):
        pixels = 90 * truth + np.random.default_rng(seed).normal(0, 4, SHAPE)
        PIL.Image.fromarray(pixels.astype(np.uint8)).save(folder / name)
    entry = ImageEntry(
        folder / NAMES[0],
        pixel_size=PixelSize(0.5, 0.5, "µm", "typed"),
        strokes={0: Strokes.from_array(truth * (np.arange(SHAPE[0]) % 11 == 1)[:, None])},
        id="first",
        excluded=box(45, 0, 48, 96),
        shares_excluded=True,
        measured=box(0, 0, 44, 96),
        touch_ups={0: box(22, 2, 25, 6, 2)},
        truth={0: Strokes.from_array(truth)},
        examples=tuple(ObjectExample(0, *CENTRES[at], 1 + at // 4) for at in (0, 3, 4, 5)),
        looks=(Look("#00ff00", 10.0, 220.0),),
        accepted={0: box(22, 40, 27, 60)},
        points=PointSample({1: 3000, 2: 1000}, tuple(CheckPoint(0, y, 12, n, n) for y, n in ((1, 1), (12, 2)) * 2)),
        objects={0: box(32, 80, 37, 88, 7)},
        edits=(
            ObjectEdit("cut", 0, ((12, 32), (12, 40)), ((0, 36), (22, 36))),
            ObjectEdit("merge", 0, ((12, 32), (12, 40))),
            ObjectEdit("delete", 0, (CENTRES[2],)),
        ),
        regions=box(0, 0, 20, 96),
        region_names=("Top",),
    )
    return Project(
        images=(entry,),
        auto_tune=False,
        clean_up=CleanUp(5, (2,), (2,), 40, (2,), (2,), 1),
        kinds=(PaintClass.numbered(1), PaintClass.numbered(2)),
        study=StudyDesign(("c.png",), "{well}.png", (("well", "dose"), ("a", "1"), ("b", "2")), ("dose",), "well"),
        counting=Counting(1),
        measures=Measures(tuple(GROUPS), markers=(Marker("Large", "area", 30),)),
    )


def apply(source, folder, out=None, **more):
    """A batch, which tells of a file that fails and goes on."""
    fresh = folder / "fresh"
    shutil.rmtree(fresh, ignore_errors=True)
    return apply_model(source, [folder / name for name in NAMES], out or fresh, Options(), **more)


# Each of these writes its files, and returns those that may be damaged and the function that uses them.


def project_file(folder):
    save_project(worked_project(folder), path := folder / "work.treebrush")

    def use():
        save_project(load_project(path), folder / "again.treebrush")
        return apply(path, folder)

    return [path], use


def recovery_file(folder):
    (recovery := Recovery(folder)).write(worked_project(folder), None, Document())
    recovery.close()

    def use():
        """What is recovered can be saved, and then opens: it is as sound as any project."""
        for leftover in leftovers(folder):
            project = leftover.read().project
            save_project(project, path := folder / "recovered.treebrush")
            try:
                assert load_project(path).images == project.images or not project.images[0].path.is_absolute()
            except ValueError as error:
                raise AssertionError("The recovered work was saved, but does not open.") from error

    return [recovery.path], use


def model_file(folder):
    write_model(path := folder / "work.tbmodel", Workbench().model(worked_project(folder)))
    return [path], lambda: apply(path, folder)


def batch_folder(folder):
    model = Workbench().model(worked_project(folder))
    apply(model, folder, out := folder / "results")

    def use():
        shutil.rmtree(copy := folder / "again", ignore_errors=True)
        return apply(model, folder, shutil.copytree(out, copy))

    return [out / "record.json", *sorted((out / ".receipts").glob("*.*"))], use


def group_table(folder):
    model = Workbench().model(replace(worked_project(folder), measures=Measures()))
    (path := folder / "groups.csv").write_text(
        'file;sample;condition;time\r\na.png;1;"wet";0,5 h\r\nb.png;2;dry;2 h\r\n'
    )
    return [path], lambda: apply(model, folder, folder / "results", study=StudyDesign(table=read_groups(path)))


STORED = project_file, recovery_file, model_file, batch_folder, group_table
