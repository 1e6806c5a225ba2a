"""The brush that edits the final mask, and teaches nothing."""

from PySide6.QtWidgets import QCheckBox

from treebrush.gui.canvas.interaction import InteractiveCanvas
from treebrush.gui.tools.brush import Brush, BrushSize
from treebrush.gui.widgets.controls import described


class TouchUp(Brush):
    name, key, icon = "Touch up", "T", "touch-up"
    tip = "Paint the chosen class straight onto the mask. Nothing is retrained"
    layer, labels = "touch_ups", ("touch-up", "erasing touch-ups")

    def __init__(self, canvas: InteractiveCanvas, size: BrushSize) -> None:
        super().__init__(canvas, size)
        self.erase = described(QCheckBox("Erase touch-ups"), "Erase touch-ups", "Bring back the computed mask")
        self.erase.toggled.connect(lambda erases: setattr(self, "erases", erases))
        size.line.insertWidget(size.line.count() - 1, self.erase)
        canvas.tool_changed.connect(lambda: self.erase.setVisible(canvas.tool is self))
        self.erase.hide()
