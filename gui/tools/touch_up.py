"""The brush that edits the final mask, and teaches nothing."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.interaction import InteractiveCanvas
from treebrush.gui.tools.brush import Brush, BrushSize
from treebrush.gui.widgets.controls import described
from treebrush.project.editing.painting import Footprint, paint


class TouchUp(Brush):
    name, key, icon = "Touch up", "T", "touch-up"
    tip = "Paint the chosen class straight onto the mask. Nothing is retrained"

    def __init__(self, canvas: InteractiveCanvas, size: BrushSize) -> None:
        super().__init__(canvas, size)
        self.erase = described(QCheckBox("Erase touch-ups"), "Erase touch-ups", "Bring back the computed mask")
        self.erase.toggled.connect(lambda erases: setattr(self, "erases", erases))
        size.line.insertWidget(size.line.count() - 1, self.erase)
        canvas.tool_changed.connect(lambda: self.erase.setVisible(canvas.tool is self))
        self.erase.hide()

    def paint_now(self, footprints: Iterable[Footprint], number: int, label: str, gesture: Hashable) -> None:
        session = self.session
        if entry := session.entry:
            before = entry.touch_ups.get(session.plane) or Strokes(session.strokes.shape)
            touch_ups = {
                **entry.touch_ups,
                session.plane: paint(before, self.unaccepted(footprints), number, self._hidden()),
            }
            label = "touch-up" if number else "erasing touch-ups"
            session.edit(session.project.with_images([replace(entry, touch_ups=touch_ups)]), label, gesture)
