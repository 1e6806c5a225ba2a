"""Several images in one project: the strip, adding and removing, and going from one to the next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt

from treebrush.formats.images import OPENED_SUFFIXES
from treebrush.gui import dialogs
from treebrush.gui.actions.opening import add_images, gather, new_among, read_entries
from treebrush.gui.panels.thumbnails import Strip
from treebrush.gui.state.opened import OpenedImage
from treebrush.gui.widgets.controls import action_button, action_checkbox, column, holder, label, row
from treebrush.gui.window import Window
from treebrush.project.entry import ImageEntry


def install(window: Window) -> None:
    session, strip = window.session, Strip(window.session)
    add = partial(window.menus.add, "Image/images", enabled=lambda: session.project.images)
    tip = "Add images to this project. Strokes on any of them train one model"
    more = add("&Add images…", "Ctrl+Shift+A", tip, lambda: _ask_for_files(window), icon="add")
    add("Add a &folder…", "Ctrl+Alt+A", "Add every image in a folder to this project", lambda: _ask_for_folder(window))
    tip = "Take the selected images and their strokes out of the project. The files stay"
    remove = add("&Remove from the project", "Shift+Del", tip, lambda: _remove(window, strip), icon="delete")

    def several() -> bool:
        return len(session.project.images) > 1

    def step(by: int) -> None:
        strip.go_to(strip.currentIndex().row() + by)

    add("&Next image", "PgDown", "Show the next image of the strip", lambda: step(1), enabled=several)
    add("&Previous image", "PgUp", "Show the image before", lambda: step(-1), enabled=several)
    tip = "Show this image as a saved model would segment it: without position, and with no stroke holding its pixels"
    as_batch = window.menus.add(
        "View/layers", "View as unpainted", "Shift+B", tip, session.results.set_as_batch, checked=False
    )
    window.started.connect(lambda: as_batch.trigger() if as_batch.isChecked() else None)

    count = label(role="muted")
    buttons = row(action_button(more), action_button(remove), None, spacing=0)
    side = holder(column(count, buttons, action_checkbox(as_batch), None, spacing=2))
    layout = row(side, strip, spacing=8)
    layout.setContentsMargins(10, 6, 4, 0)
    layout.setStretch(1, 1)
    bar = holder(layout)
    bar.setFixedHeight(layout.sizeHint().height())
    bar.hide()
    window.work_area.addWidget(bar)
    strip.addActions([more, remove])
    strip.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    strip.clicked.connect(lambda: window.canvas.setFocus())

    def follow() -> None:
        images = session.project.images
        at = strip.shown_row
        count.setText(f"{len(images):,} images" if at is None else f"Image {at + 1:,} of {len(images):,}")
        if bar.isHidden() == several():
            bar.setVisible(several())

    strip.entries.modelReset.connect(follow)
    session.image_changed.connect(follow)


def add_paths(window: Window, paths: Sequence[Path]) -> None:
    session = window.session

    def read_new(entries: list[ImageEntry], opened: OpenedImage | None = None) -> None:
        """Which scenes of a file are meant is known only once it has been read."""
        if not (new := new_among(window, entries)):
            session.message.emit("The project holds those images already")
        elif opened and opened.entry in new:
            add_images(window, opened, new)
        else:
            read_entries(window, new, lambda first, answered: read_new(answered, first), joins=True)

    if paths:
        gather(window, paths, read_new, joins=True)


def _ask_for_files(window: Window) -> None:
    add_paths(window, dialogs.files_to_open(window, "Add images", {"Images": OPENED_SUFFIXES}, several=True))


def _ask_for_folder(window: Window) -> None:
    if folder := dialogs.folder(window, "Add a folder of images"):
        add_paths(window, [folder])


def _remove(window: Window, strip: Strip) -> None:
    session = window.session
    project, chosen = session.project, strip.selected or ([session.entry] if session.entry else [])
    if not chosen:
        return
    gone = {entry.id for entry in chosen}
    what = chosen[0].name if len(chosen) == 1 else f"{len(chosen):,} images"
    if any(entry.labels for entry in chosen):
        question = f"Remove {what} from the project, with the strokes? The model will no longer learn from them."
        if dialogs.ask(window, question, ["Keep", "Remove"]) != "Remove":
            return
    session.edit(
        replace(project, images=tuple(each for each in project.images if each.id not in gone)), "remove images"
    )
    session.message.emit(f"Removed {what} from the project. Ctrl+Z undoes that")
