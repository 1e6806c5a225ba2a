"""Says what to do next: hints on the canvas, and the Help menu."""

from functools import cache
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QMenu, QTreeWidget, QTreeWidgetItem

from treebrush.gui import dialogs
from treebrush.gui.errors import log_place
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described
from treebrush.gui.widgets.manual import Manual
from treebrush.gui.window import Window

GESTURES = {
    "Pan": "Hold Space, or the right or middle button, and drag",
    "Zoom about the pointer": "Mouse wheel, or pinch",
    "Move a volume's crosshair": "Hold Shift, and click or drag",
    "Erase with a pen": "Turn it round",
}


def install(window: Window) -> None:
    session = window.session
    for signal in (
        session.project_changed,
        session.image_changed,
        session.class_chosen,
        session.busy_changed,
        session.results.changed,
    ):
        signal.connect(lambda: window.canvas.set_hint(next_step(session)))
    manual = cache(lambda: Manual(window))
    window.menus.add("Help/help", "Manual", "F1", "Open the manual", lambda: manual().present())
    window.menus.add("Help/help", "Keys", "Ctrl+F1", "List every key", lambda: _show_keys(window))
    window.menus.add("Help/help", "About Treebrush", "Shift+F1", "The version and the log", lambda: _show_about(window))


def next_step(session: Session) -> str:
    if session.results.refusal or not session.image:
        return session.results.refusal
    if session.results.request:
        if session.results.latest and session.results.latest.strange:
            return "This is unlike the images that you painted. Check the result, and paint here too"
        if session.results.as_batch and session.results.request.strokes.tiles:
            return "As a saved model would see it: without position, and with no stroke holding its pixels"
        return "The result will show in a moment" if session.results.warming_up else ""
    project = session.project
    painted, chosen = project.painted, project.paint_class(session.current_class)
    if chosen and chosen.number not in painted:
        return f"Now paint some of {chosen.name}" if painted else f"Paint a stroke on an example of {chosen.name}"
    other = next((each for each in project.classes if each.number not in painted), None)
    if other is None:
        return "Add a class (A), then paint some of it"
    return f"Next, choose {other.name}{f' (press {other.number})' if other.number < 10 else ''} and paint some of it"


def _show_keys(window: Window) -> None:
    table = described(QTreeWidget(), "Keys", "What each key does")
    table.setHeaderLabels(["Action", "Key"])
    gestures = QTreeWidgetItem(table, ["Mouse and pen"])
    gestures.addChildren([QTreeWidgetItem(list(gesture)) for gesture in GESTURES.items()])
    table.addTopLevelItems([_key_item(menu) for menu in window.menuBar().actions() if menu.isVisible()])
    table.expandAll()
    table.resizeColumnToContents(0)
    dialog, close = QDialog(window), QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    close.rejected.connect(dialog.reject)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Keys")
    dialog.setLayout(column(table, close, margin=12))
    dialog.resize(640, 560)
    dialog.show()


def _key_item(action: QAction) -> QTreeWidgetItem:
    keys = "  or  ".join(key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts())
    item, menu = QTreeWidgetItem([action.iconText(), keys]), QMenu.menuInAction(action)
    item.addChildren([_key_item(each) for each in (menu.actions() if menu else ()) if not each.isSeparator()])
    return item


def _show_about(window: Window) -> None:
    dialogs.tell(
        window,
        f"Treebrush {version('treebrush')}\n\nBrush a few strokes per class and see the whole image segmented.\n\n"
        f"Unexpected errors are logged in {log_place()}",
    )
