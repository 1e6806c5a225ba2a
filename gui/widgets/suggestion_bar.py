"""The bar above the image while classes are suggested."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame

from treebrush.algorithms.clustering import METHODS
from treebrush.gui.widgets.controls import action_push_button, described, label, plain_tip, row
from treebrush.gui.widgets.slider import JumpSlider

METHOD_NAMES = {"auto": "Automatic", "regions": "Regions", "tones": "Tones", "colour": "Colour (six steps)"}
LEAST_SLIDER_WIDTH = 70


class SuggestionBar(QFrame):
    def __init__(self, accept: QAction, cancel: QAction) -> None:
        super().__init__()
        self.count = described(JumpSlider(), "Number of classes", "Fewer or more classes")
        self.count.setPageStep(1)
        self.count.setMinimumWidth(LEAST_SLIDER_WIDTH)
        self.readout = label(role="heading")
        self.readout.setMinimumWidth(self.fontMetrics().horizontalAdvance("000 classes"))
        self.method = described(QComboBox(), "Method", "How the image is divided")
        for at, (method, job) in enumerate(METHODS.items()):
            self.method.addItem(METHOD_NAMES[method], method)
            self.method.setItemData(at, plain_tip(job[0].upper() + job[1:]), Qt.ItemDataRole.ToolTipRole)
        accepting = action_push_button(accept, "Accept")
        accepting.setDefault(True)
        choices = self.readout, self.count, label("Method"), self.method
        layout = row(*choices, accepting, action_push_button(cancel, "Cancel"), margin=7, spacing=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.hide()

    def show_tree(self, most: int, count: int) -> None:
        """0 stands for no tree."""
        with QSignalBlocker(self.count):
            self.count.setRange(min(2, most), most)
            self.count.setValue(count)
        self.count.setEnabled(most > 2)
        self.show_count()

    def show_count(self) -> None:
        count = self.count.value()
        self.readout.setText(f"{count} class{'es' * (count != 1)}" if count else "Looking…")
