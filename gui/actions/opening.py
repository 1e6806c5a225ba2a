"""Opens images, folders and samples. The present work stays until the new image has been read."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.counting import DEFAULT_COUNTING, PLAIN_COUNTING
from treebrush.formats.images import OPENED_SUFFIXES, AmbiguousImage, AmbiguousScene, suffix_of, without_overruling
from treebrush.formats.images.suffixes import SCENE_SUFFIXES
from treebrush.formats.name_patterns import NamePattern
from treebrush.formats.strokes import read_strokes
from treebrush.gui import dialogs
from treebrush.gui.event_loop import QUEUED
from treebrush.gui.state.opened import OpenedImage
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.name_reading import ask_for_pattern
from treebrush.gui.widgets.scene_picker import pick_scenes
from treebrush.gui.window import Window
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import grouped, regrouped, scenes_of, with_scene
from treebrush.project.images.sources import inputs_below
from treebrush.project.project import PaintClass, Project
from treebrush.project.storing.embedding import is_unpacked
from treebrush.project.storing.project_file import Document
from treebrush.resources.samples import SAMPLES, Sample

SAMPLE_IMAGES = {sample.image for sample in SAMPLES}
PAGES = {
    "channels": "Channels of one picture, such as stains or bands",
    "slices": "Slices of a volume",
    "frames": "Frames of a film, or separate pictures",
}


def install(window: Window) -> None:
    add = partial(window.menus.add, "File/open")
    tip = "Open a project, or one image or several"
    action = add("&Open…", "Ctrl+O", tip, lambda: _ask_for_files(window), icon="open")
    window.add_to_toolbar(action, before=window.toolbar_tools, with_text=True)
    add("Open &folder…", "Ctrl+Shift+O", "Open every image in a folder", lambda: _ask_for_folder(window))
    samples = window.menus.submenu("File/open", "Open a sample")
    for index, sample in enumerate(SAMPLES, 1):
        window.menus.add(
            samples, sample.title, f"Ctrl+Alt+{index}", sample.description, partial(open_sample, window, sample)
        )
    close = partial(window.when_work_is_safe, lambda: start(window, Project()))
    tip = "Put this work away"
    window.menus.add("File/quit", "&Close", "Ctrl+W", tip, close, enabled=lambda: window.session.project != Project())
    window.menus.add("File/quit", "&Quit", "Ctrl+Q", "Close the window", window.close)
    window.dropped.connect(lambda paths: open_paths(window, paths), QUEUED)  # a dialog must not hold up the drag
    window.session.ambiguous.connect(partial(_settle, window))
    window.started.connect(lambda: dialogs.remember_folder(folder) if (folder := work_folder(window)) else None)


def work_folder(window: Window) -> Path | None:
    """That of the project's file, or else of its image. A sample, or an image out of a project's file, has none."""
    entry = window.session.entry or next(iter(window.session.project.images), None)
    path = window.document.path or (entry.path if entry else None)
    return None if path is None or path in SAMPLE_IMAGES or is_unpacked(path) else path.parent


def start(
    window: Window,
    project: Project,
    opened: OpenedImage | None = None,
    document: Document | None = None,
    *,
    saved: bool = True,
) -> None:
    """A project that comes from a file keeps the settings that were tuned for it."""
    window.set_document(document or Document())
    window.export_folder = None
    window.banner.hide()
    window.session.start(project, opened, saved=saved, tuned=bool(document and document.tuned))
    window.started.emit()
    window.canvas.setFocus()


def open_paths(window: Window, paths: Sequence[Path]) -> None:
    """Images and folders of images become a new project. A file with its own opener goes to that."""
    if not paths:
        return
    if project := next((path for path in paths if path.suffix.lower() in window.openers), None):
        window.openers[project.suffix.lower()](project)  # images that were picked with it are most likely its own
        return
    gather(window, paths, partial(open_entries, window))


def open_entries(window: Window, entries: Sequence[ImageEntry]) -> None:
    def begin(opened: OpenedImage, images: list[ImageEntry]) -> None:
        is_new = len(new_among(window, images)) == len(images)
        text = f"Add the image{'s' * (len(images) > 1)} to this project"
        # A map's polygons are to cover it, so no cover is a background or is cut at its necks.
        counting = PLAIN_COUNTING if opened.image.geo else DEFAULT_COUNTING
        window.when_work_is_safe(
            lambda: start(window, Project(images=tuple(images), counting=counting), opened),
            {text: lambda: add_images(window, opened, images)} if is_new else None,
        )

    read_entries(window, entries, begin)


def add_images(window: Window, first: OpenedImage, entries: Sequence[ImageEntry]) -> None:
    """The first is shown."""
    session = window.session
    session.edit(session.project.with_images(entries), "add images")
    session.show_opened(first)
    session.message.emit(f"Added {f'{len(entries):,} images' if entries[1:] else first.entry.name}")


def new_among(window: Window, entries: Sequence[ImageEntry]) -> list[ImageEntry]:
    """Returns those that the project does not hold. Another scene of one of its files is new."""
    held = {(entry.path, entry.options.get("dataset")) for entry in window.session.project.images}
    return [each for each in entries if (each.path, each.options.get("dataset")) not in held]


def gather(
    window: Window, paths: Sequence[Path], then: Callable[[list[ImageEntry]], object], joins: bool = False
) -> None:
    """Finds the images that files and folders make up. A reading of their names is shown before it is used."""
    images, run = window.session.project.images if joins else (), partial(window.session.tasks.run, "Opening")

    def find(job: Job) -> tuple[list[Path], list[ImageEntry]]:
        files = list(dict.fromkeys(file.absolute() for path in paths for file in inputs_below(path)))
        return files, _with_scenes(grouped(files, {}, images))

    def show(found: tuple[list[Path], list[ImageEntry]]) -> None:
        files, entries = found
        if not (first := next((entry for entry in entries if "pattern" in entry.options), None)):
            then(entries)
            return
        names, guess = [file.name for file in files if file.parent == first.path.parent], first.options["pattern"]
        if (text := ask_for_pattern(window, names, NamePattern.parse(guess))) == guess:
            then(entries)
        elif text:
            run(lambda job: _with_scenes(regrouped(files, text)), then)

    run(find, show)


def _with_scenes(entries: list[ImageEntry]) -> list[ImageEntry]:
    """Among several files, all scenes open, as in a batch. A TIFF is not opened just to see whether it has any."""
    if len(entries) < 2:
        return entries
    return [
        each for entry in entries for each in (scenes_of(entry) if suffix_of(entry.path) in SCENE_SUFFIXES else [entry])
    ]


def read_entries(
    window: Window,
    entries: Sequence[ImageEntry],
    then: Callable[[OpenedImage, list[ImageEntry]], object],
    joins: bool = False,
) -> None:
    """Reads the first image off the GUI thread, asking the user whatever its file leaves open.

    If it cannot be read, the next that can takes its place, so that one bad file shuts no folder. `then` gets it,
    and all the entries with the user's answers. `joins` says that they are meant for the open project.
    """

    def read(job: Job) -> tuple[int, OpenedImage | AmbiguousImage]:
        errors = []
        for at, entry in enumerate(entries):
            check_cancelled()
            try:
                return at, OpenedImage.read(entry)
            except AmbiguousImage as doubt:
                return at, copy(doubt)  # without the traceback, which holds the file open
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def take(found: tuple[int, OpenedImage | AmbiguousImage]) -> None:
        at, outcome = found
        if isinstance(outcome, OpenedImage):
            then(outcome, list(entries))
        elif answered := _answered(window, entries[at], outcome, joins):
            # The answer holds for the other files too, but does not overrule one that names its own pages.
            answer = (
                {} if isinstance(outcome, AmbiguousScene) else {outcome.option: answered[0].options[outcome.option]}
            )
            others = [replace(each, options={**without_overruling(answer), **each.options}) for each in entries]
            read_entries(window, [*others[:at], *answered, *others[at + 1 :]], then, joins)

    window.session.tasks.run(f"Opening {entries[0].name}", read, take)


def _answered(window: Window, entry: ImageEntry, doubt: AmbiguousImage, joins: bool) -> list[ImageEntry]:
    """The entry with the user's answer, and any further scenes. The answer on offer fits the project that it joins."""
    if isinstance(doubt, AmbiguousScene):
        scenes = [with_scene(entry, name) for name in pick_scenes(window, window.session.tasks, entry, doubt)]
        return [replace(each, id=entry.id) for each in scenes[:1]] + scenes[1:]
    image, shown = window.session.image, window.session.entry
    fitting = {}
    if joins and image and shown:
        several = len(image.channel_names) > 1 and not image.is_rgb
        pages = "channels" if several else "frames" if image.stack_axes == "T" else "slices"
        fitting = {**shown.options, "pages": pages}
    likely = next((at for at, each in enumerate(doubt.choices) if each == fitting.get(doubt.option)), doubt.likely)
    choices = [PAGES[each] if doubt.option == "pages" else each for each in doubt.choices]
    index = dialogs.choose(window, f"{doubt.question} Open it as:", choices, likely)
    return [] if index is None else [replace(entry, options={**entry.options, doubt.option: doubt.choices[index]})]


def _settle(window: Window, entry: ImageEntry, doubt: AmbiguousImage) -> None:
    """Of many images only the first is read as they are added, so another may raise its question later."""
    session, answered = window.session, _answered(window, entry, doubt, joins=True)
    if answered and (now := session.project.image(entry.id)):
        entries = [replace(now, options=answered[0].options), *answered[1:]]
        session.edit(session.project.with_images(entries), "how to read an image")
        session.show_image(entry.id)
    else:
        session.report(doubt)


def open_sample(window: Window, sample: Sample) -> None:
    def read(job: Job) -> tuple[Project, OpenedImage]:
        opened = OpenedImage.read(ImageEntry(sample.image))
        entry = opened.entry.with_strokes(read_strokes(sample.strokes, opened.image).planes)
        classes = tuple(PaintClass.numbered(*each) for each in enumerate(sample.class_names, 1))
        return Project(classes, (entry,)), opened

    window.session.tasks.run(
        f"Opening {sample.title}", read, lambda found: window.when_work_is_safe(lambda: start(window, *found))
    )


def _ask_for_files(window: Window) -> None:
    kinds = {"Images and projects" if window.openers else "Images": (*OPENED_SUFFIXES, *window.openers)}
    open_paths(window, dialogs.files_to_open(window, "Open", kinds, several=True))


def _ask_for_folder(window: Window) -> None:
    if folder := dialogs.folder(window, "Open a folder of images"):
        open_paths(window, [folder])
