"""Opens images, folders and samples. The present work stays until the new image has been read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images import IMAGE_SUFFIXES, AmbiguousImage, without_overruling
from treebrush.formats.strokes import read_strokes
from treebrush.gui import dialogs
from treebrush.gui.event_loop import QUEUED
from treebrush.gui.state.opened import OpenedImage
from treebrush.gui.tasks import Job
from treebrush.gui.window import Window
from treebrush.project.images.sources import inputs_at
from treebrush.project.project import ImageEntry, PaintClass, Project
from treebrush.project.storing.embedding import is_unpacked
from treebrush.project.storing.project_file import Document
from treebrush.resources.samples import SAMPLES, Sample

SAMPLE_IMAGES = {sample.image for sample in SAMPLES}
PAGES = {
    "channels": "Channels of one picture, such as stains or bands",
    "slices": "Slices of a stack, each a picture of its own",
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

    def read_first(files: list[Path]) -> None:
        def begin(opened: OpenedImage) -> None:
            first = opened.entry
            entries = tuple(first if path == first.path else _read_like(first, path) for path in files)
            known = {entry.path for entry in window.session.project.images}
            adding = {
                f"Add the image{'s' * (len(files) > 1)} to this project": lambda: add_images(window, opened, files)
            }
            window.when_work_is_safe(
                lambda: start(window, Project(images=entries), opened),
                adding if known.isdisjoint(files) else None,
            )

        read_entry(window, ImageEntry(files[0]), begin, files[1:])

    window.session.tasks.run("Opening", lambda job: image_files(paths), read_first)


def add_images(window: Window, first: OpenedImage, files: Sequence[Path]) -> None:
    """The first is shown. Its answers about how to read the file hold for the other files."""
    others = [path for path in files if path != first.entry.path]
    session, entries = window.session, [first.entry, *(_read_like(first.entry, path) for path in others)]
    session.edit(session.project.with_images(entries), "add images")
    session.show_opened(first)
    session.message.emit(f"Added {f'{len(entries):,} images' if others else first.entry.path.name}")


def _read_like(first: ImageEntry, path: Path) -> ImageEntry:
    """The answer about one file's pages does not overrule another file that names its own."""
    return ImageEntry(path, without_overruling(first.options))


def image_files(paths: Sequence[Path]) -> list[Path]:
    """Each file, and the images in each folder, once."""
    return list(dict.fromkeys(file.absolute() for path in paths for file in inputs_at(path)))


def read_entry(
    window: Window,
    entry: ImageEntry,
    then: Callable[[OpenedImage], object],
    instead: Sequence[Path] = (),
    joins: bool = False,
) -> None:
    """Read an image off the GUI thread, asking the user whatever its file leaves open.

    If it cannot be read, the first of `instead` that can takes its place, so that one bad file shuts no folder.
    `joins` says that it is meant for the open project.
    """

    def read(job: Job) -> OpenedImage:
        errors = []
        for path in (entry.path, *instead):
            check_cancelled()
            try:
                return OpenedImage.read(replace(entry, path=path))
            except AmbiguousImage:
                raise
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def ask(error: Exception) -> None:
        if not isinstance(error, AmbiguousImage):
            window.session.report(error)
        elif answered := _answered(window, entry, error, joins):
            read_entry(window, answered, then, instead, joins)

    window.session.tasks.run(f"Opening {entry.path.name}", read, then, ask)


def _answered(window: Window, entry: ImageEntry, doubt: AmbiguousImage, joins: bool) -> ImageEntry | None:
    """The entry with the user's answer. The one on offer is that which fits the project that it joins."""
    image, shown = window.session.image, window.session.entry
    fitting = {}
    if joins and image and shown:
        several = len(image.channel_names) > 1 and not image.is_rgb
        fitting = {**shown.options, "pages": "channels" if several else "slices"}
    likely = next((at for at, each in enumerate(doubt.choices) if each == fitting.get(doubt.option)), 0)
    choices = [PAGES[each] if doubt.option == "pages" else each for each in doubt.choices]
    index = dialogs.choose(window, f"{doubt.question} Open it as:", choices, likely)
    return None if index is None else replace(entry, options={**entry.options, doubt.option: doubt.choices[index]})


def _settle(window: Window, entry: ImageEntry, doubt: AmbiguousImage) -> None:
    """Of many images only the first is read as they are added, so another may raise its question later."""
    session, answered = window.session, _answered(window, entry, doubt, joins=True)
    if answered and (now := session.project.image(entry.id)):
        session.edit(session.project.with_images([replace(now, options=answered.options)]), "how to read an image")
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
    kinds = {"Images and projects" if window.openers else "Images": (*IMAGE_SUFFIXES, *window.openers)}
    open_paths(window, dialogs.files_to_open(window, "Open", kinds, several=True))


def _ask_for_folder(window: Window) -> None:
    if folder := dialogs.folder(window, "Open a folder of images"):
        open_paths(window, [folder])
