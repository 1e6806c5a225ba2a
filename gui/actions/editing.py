"""Undo, redo and clearing."""

from functools import partial

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.widgets.controls import plain_menu_text
from treebrush.gui.window import Window


def install(window: Window) -> None:
    session = window.session
    add = partial(window.menus.add, "Edit/history")
    undo = add("Undo", "Ctrl+Z", "Undo", session.undo, icon="undo", enabled=lambda: session.history.undo_label)
    keys = ("Ctrl+Shift+Z", "Ctrl+Y")
    redo = add("Redo", keys, "Redo", session.redo, icon="redo", enabled=lambda: session.history.redo_label)
    for action in (undo, redo):
        window.add_to_toolbar(action, before=window.toolbar_tools)

    def name_steps() -> None:
        undo.setText(plain_menu_text(f"Undo {session.history.undo_label or ''}".strip()))
        redo.setText(plain_menu_text(f"Redo {session.history.redo_label or ''}".strip()))

    session.project_changed.connect(name_steps)
    window.menus.add(
        "Edit/strokes",
        "Clear the strokes",
        "Ctrl+Shift+Backspace",
        "Remove every stroke on this image or slice",
        lambda: session.set_strokes(Strokes(session.strokes.shape), "clear the strokes"),
        enabled=lambda: session.strokes.tiles,
    )
