"""The views of objects, the tools that edit them and name regions, and label images of either."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.strokes.regions import read_objects, read_regions
from treebrush.gui import dialogs
from treebrush.gui.canvas.marks import DrawnLayer, RegionNames, draw_named_regions
from treebrush.gui.session import Session
from treebrush.gui.tasks import Job
from treebrush.gui.tools.named_regions import NamedRegion
from treebrush.gui.tools.object_edits import EditObjects
from treebrush.gui.views.objects import ObjectsView, ThicknessView
from treebrush.gui.window import Window
from treebrush.project.editing.objects import classes_for, with_objects, with_stripes
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass

LABEL_IMAGES = {"Label images": (".png", ".tif", ".tiff", ".npy", ".h5", ".bmp")}


def install(window: Window) -> None:
    canvas, session, live = window.canvas, window.session, window.session.analysis
    views, editor, regions = (
        (ObjectsView(), ThicknessView(lambda: live.findings)),
        EditObjects(canvas),
        NamedRegion(canvas),
    )
    showing = window.add_view(views[0])
    window.add_view(views[1], enabled=lambda: "thickness" in session.project.measures.groups)
    window.add_tool(editor, in_toolbar=False).triggered.connect(showing.trigger)
    window.add_tool(regions, in_toolbar=False)
    live.watchers.append(lambda: canvas.view in views or canvas.tool is editor)

    def explain() -> None:
        if canvas.view in views and (live.needs_whole_mask or live.problem):
            session.message.emit(live.problem or "To see the objects, press Segment it all in the Measure tab")

    live.changed.connect(explain)

    def clear() -> None:
        if entry := session.entry:
            session.edit_image(replace(entry, edits=(), objects={}), "clear the object edits")

    window.menus.add(
        "Edit/strokes", "Clear the object edits", "Ctrl+Shift+J",
        "Find this image's objects anew, without its cuts, merges, deletions and imported numbers",
        clear, enabled=lambda: session.entry and (session.entry.edits or session.entry.objects),
    )  # fmt: skip
    add = partial(window.menus.add, "File/import", enabled=lambda: session.image)
    tip = "Take the chosen class's objects from a label image, as Cellpose and StarDist write them, to correct them"
    add("Import objects…", "Ctrl+Alt+I", tip, partial(_import_objects, window))
    tip = "Count the objects in the classes of another mask, each as a named region"
    add("Import regions…", "Ctrl+Alt+Shift+R", tip, partial(_import_regions, window))

    layer = DrawnLayer(canvas, lambda: (regions.region,) if regions.region else (), draw_named_regions)
    names = RegionNames(canvas)
    for signal in (session.project_changed, session.image_changed):
        signal.connect(layer.refresh)
        signal.connect(names.refresh)


def _label_image(window: Window, title: str) -> Path | None:
    return next(iter(dialogs.files_to_open(window, title, LABEL_IMAGES)), None)


def _import_objects(window: Window) -> None:
    session, path = window.session, _label_image(window, "Import objects")
    if not (path and (now := session.snapshot)):
        return
    project, image, (number, around) = now.project, now.image, object_classes(session)
    pending, known = session.pending_project, session.known_masks

    def read(job: Job) -> ImageEntry:
        planes, entry, masks = read_objects(path, image), now.entry, None
        if now.answerable and set(project.painted) - {number, around}:
            masks = known(job).whole(pending.tuned(), entry).reshape(planes.shape)
        for plane, objects in enumerate(planes):
            job.progress(plane / len(planes))
            classes = classes_for(objects, number, around, None if masks is None else masks[plane])
            entry = with_objects(entry, image.shape, plane, Region.whole(image.shape), objects, classes)
        learnable = {number, around} <= set(project.painted)
        return entry if learnable else with_stripes(entry, int((planes > 0).sum(axis=(1, 2)).argmax()))

    session.tasks.run(
        f"Reading {path.name}", read, partial(store_objects, window, now.entry, number, around, "import objects")
    )


def object_classes(session: Session) -> tuple[int, int]:
    """Return the class for ready-made objects, which is the chosen one, and that for what lies between them."""
    project, background = session.project, session.analysis.background
    others = [*project.names, project.free_number, max([project.free_number, *project.names]) + 1]
    number = next(each for each in (session.current_class, *others) if each and each != background)
    return number, background or next(each for each in others if each != number)


def store_objects(window: Window, before: ImageEntry, number: int, around: int, label: str, entry: ImageEntry) -> None:
    """Put in the entry that a job has made from `before`, and show its objects."""
    session, project = window.session, window.session.project
    if project.image(entry.id) != before:
        session.problem.emit("The objects were not taken, since the image was edited meanwhile. Try again.")
        return
    project = project.with_classes(PaintClass.numbered(each) for each in (number, around) if each not in project.names)
    if project.counting.background is None:
        project = replace(project, counting=replace(project.counting, background=around))
    session.edit(project.with_images([entry]), label)
    window.menus.actions["Objects"].trigger()
    session.message.emit(f"These are now the objects of {project.names[number]}")


def _import_regions(window: Window) -> None:
    session, path = window.session, _label_image(window, "Import regions")
    if not (path and (now := session.snapshot)):
        return

    def read(job: Job) -> tuple[Strokes, tuple[str, ...]]:
        labels, names = read_regions(path, now.image)
        return Strokes.from_array(labels), tuple(names)

    def store(found: tuple[Strokes, tuple[str, ...]]) -> None:
        if entry := session.project.image(now.entry.id):
            entry = replace(entry, regions=found[0], region_names=found[1])
            session.edit_image(entry, "import regions")
            session.message.emit(f"Took {len(found[1]):,} regions from {path.name}")

    session.tasks.run(f"Reading {path.name}", read, store)
