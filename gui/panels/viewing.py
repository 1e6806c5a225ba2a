"""What the canvas shows: the view, its opacity, the layers and the zoom."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QButtonGroup, QRadioButton

from treebrush.gui.canvas.view import View
from treebrush.gui.views.classes import ComparisonView, MaskView, OutlineView
from treebrush.gui.views.posteriors import PosteriorView, UncertaintyView
from treebrush.gui.widgets.controls import action_checkbox, column, described, holder, label, row
from treebrush.gui.widgets.slider import ValueSlider
from treebrush.gui.window import Window

ZOOM_PER_KEY = 2**0.5


def install(window: Window) -> None:
    canvas = window.canvas
    add = partial(window.menus.add, "View/layers", checked=True)
    result = add("Result", "S", "Show or hide the result", canvas.result_layer.set_visible)
    strokes = add("Strokes", "I", "Show or hide your strokes", canvas.strokes_layer.set_visible)
    add("Show the scale bar", "Ctrl+Alt+L", "A round length, in the image's corner", canvas.scale_layer.set_visible)
    _add_held_key(window)
    _add_zooming(window)

    views, group = column(spacing=5), QButtonGroup(window)

    def list_view(view: View, action: QAction) -> None:
        button = described(QRadioButton(view.name), view.name, view.tip)
        group.addButton(button)
        line = holder(row(button, None, label(view.key, "muted")))
        views.addWidget(line)
        line.setVisible(action.isEnabled())
        action.enabledChanged.connect(line.setVisible)
        action.toggled.connect(button.setChecked)
        action.triggered.connect(lambda: None if result.isChecked() else result.trigger())
        button.clicked.connect(action.trigger)

    opacity = ValueSlider("Opacity", "How strongly this view covers the image", 0, 1)

    def set_opacity(value: float) -> None:
        canvas.view.opacity = value
        opacity.show_value(value, f"{value:.0%}")
        canvas.restyled.emit()

    opacity.moved.connect(set_opacity)
    canvas.view_changed.connect(lambda: set_opacity(canvas.view.opacity))
    window.view_added.connect(list_view)
    layers = row(action_checkbox(result), action_checkbox(strokes))
    window.left_panel.addLayout(column(label("Show", "heading"), views, opacity, layers))
    for view in (MaskView(), OutlineView(), PosteriorView(), UncertaintyView(), ComparisonView()):
        window.add_view(view)


def _add_held_key(window: Window) -> None:
    """The key hides the overlays while it is down; chosen from the menu, the action is a switch."""
    canvas = window.canvas

    def hide(hidden: bool) -> None:
        canvas.setFocus()  # so that the canvas hears of the release
        action.setChecked(hidden)
        canvas.hide_overlays(hidden)

    def released(key: int | None) -> None:
        if key in (None, action.shortcut()[0].key()) and action.isChecked():  # type: ignore[index]
            action.setChecked(False)
            canvas.hide_overlays(False)

    tip = "Hide the result and the strokes while the key is down"
    action = window.menus.add("View/layers", "Image alone (hold)", "V", tip, hide, checked=False)
    canvas.key_released.connect(released)


def _add_zooming(window: Window) -> None:
    canvas = window.canvas
    add = partial(window.menus.add, "View/zoom", enabled=lambda: window.session.image)

    def zoom(factor: float) -> None:
        about = canvas.camera.to_pane(canvas.pointer.point) if canvas.pointer else None
        canvas.look_through(canvas.camera.zoomed(factor, about))

    add("Zoom in", ("Ctrl++", "Ctrl+="), "The mouse wheel zooms too", lambda: zoom(ZOOM_PER_KEY))
    add("Zoom out", "Ctrl+-", "The mouse wheel zooms too", lambda: zoom(1 / ZOOM_PER_KEY))
    add("Actual size", "Ctrl+1", "One screen pixel for each image pixel", lambda: zoom(1 / canvas.camera.magnification))
    window.add_to_toolbar(add("Fit", "Ctrl+0", "Fit the whole image in the window", canvas.fit, icon="fit"))
