"""Saves the model, and opens the batch dialog with this project's model or a saved one."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt

from treebrush.gui import dialogs
from treebrush.gui.actions.exporting import file_for_export, inputs
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.batch.form import BRIGHTNESS_TIP, MODEL_KINDS
from treebrush.gui.tasks import Job
from treebrush.gui.window import Window


def install(window: Window) -> None:
    session = window.session
    dialogs_of = partial(window.findChildren, BatchDialog, options=Qt.FindChildOption.FindDirectChildrenOnly)
    add = partial(window.menus.add, "Image/models", enabled=lambda: len(session.project.painted) > 1)
    tip = "Save what was learnt in a small file, to segment other images with it later"
    add("Save the mode&l…", "Ctrl+Alt+B", tip, lambda: _save(window))
    tip = "Segment many images with what was learnt here, and gather their measurements"
    batch = add("&Batch…", "Ctrl+B", tip, lambda: open_batch(window, None), icon="batch")
    window.add_to_toolbar(batch, with_text=True)
    tip = "Segment many images with a model that was saved before"
    add("Apply a saved model…", "Ctrl+Shift+B", tip, lambda: _apply_saved(window), enabled=None)

    def review() -> None:
        if dialog := window.findChild(BatchDialog):
            dialog.review()

    tip = "Go through the last batch's images, and compare its groups"
    add("Review the batch…", "Ctrl+Alt+R", tip, review, enabled=lambda: any(each.reviewable for each in dialogs_of()))

    def match(on: bool) -> None:
        session.edit(replace(session.project, match_brightness=on), "brightness matching")

    matching = window.menus.add(
        "Image/series",
        "Match brightness",
        "Ctrl+Alt+X",
        BRIGHTNESS_TIP,
        match,
        checked=False,
        enabled=lambda: session.project.images,
    )
    session.project_changed.connect(lambda: matching.setChecked(session.project.match_brightness))
    for suffix in MODEL_KINDS["Models"]:
        window.openers[suffix] = partial(open_batch, window)


def open_batch(window: Window, model: Path | None) -> None:
    """With a model's file, or with None for this project's model."""
    if not (dialog := window.findChild(BatchDialog)):
        dialog = BatchDialog(window.session, lambda: window.document.seen, window)
        window.started.connect(dialog.forget)
    dialog.present(model)


def _apply_saved(window: Window) -> None:
    if (dialog := window.findChild(BatchDialog)) and dialog.running:
        open_batch(window, None)
    elif paths := dialogs.files_to_open(window, "Choose a model", MODEL_KINDS):
        open_batch(window, paths[0])


def _save(window: Window) -> None:
    session = window.session
    stem = (window.document.path or session.project.images[0].path).stem
    if not (path := file_for_export(window, "Save the model", stem + MODEL_KINDS["Models"][0], MODEL_KINDS)):
        return
    pending, seen, protect = session.pending_project, window.document.seen, inputs(window)

    def write(job: Job) -> None:
        from treebrush.formats.model_file import write_model

        write_model(path, pending.model(seen), protect)

    session.tasks.run(f"Saving {path.name}", write, lambda _: session.message.emit(f"Saved {path}"), writes=True)
