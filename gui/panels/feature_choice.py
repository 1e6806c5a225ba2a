"""The controls for how the features that tell kinds of objects apart are chosen, and the variance curve."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from treebrush.gui.session import Session
from treebrush.gui.widgets.charts import Chart
from treebrush.gui.widgets.controls import column, described, label, row
from treebrush.gui.widgets.slider import ValueSlider

if TYPE_CHECKING:
    from treebrush.algorithms.sorting.training import Sorting

METHODS = {"sum": "Weights, sum of 1", "product": "Weights, product of 1", "karhunen-loeve": "Karhunen-Loève"}
LOST_SHARES = 0.5, 0.001  # 1 - k at the slider's ends; it moves in the logarithm, since useful values lie near 1
MOST_KEPT = 5000


class FeatureChoice(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        tip = "Weights favour the features that agree within a type. Karhunen-Loève takes the main axes of them all"
        self.method = described(QComboBox(), "Reduction method", tip)
        for method, name in METHODS.items():
            self.method.addItem(name, method)
        self.method.activated.connect(lambda: self._select(method=self.method.currentData()))
        tip = "The most features that are kept. With weights, only these are computed for other images"
        self.keep = described(QSpinBox(minimum=1, maximum=MOST_KEPT, singleStep=50), "Features", tip)
        self.keep.setKeyboardTracking(False)
        self.keep.valueChanged.connect(lambda keep: self._select(keep=keep))
        tip = "How much of the features' variance is kept. Less ignores fine differences between objects"
        self.share = ValueSlider("Variance kept (k)", tip, math.log(LOST_SHARES[0]), math.log(LOST_SHARES[1]))
        self.share.moved.connect(lambda lost: self._select(self.share.gesture, share=round(1 - math.exp(lost), 4)))
        self.curve = Chart(
            self.session.tasks, "Variance curve", "The share of the variance in the first components", 110
        )
        self.kept = label(role="muted", wrap=True)
        choices = row(label("Method"), None, self.method), row(label("Keep at most"), None, self.keep), self.share
        self.setLayout(column(*choices, self.curve, self.kept, spacing=6))
        self._shown: object = None
        session.project_changed.connect(self._follow)
        self._follow()

    def show_sorting(self, sorting: "Sorting | None") -> None:
        if sorting and sorting.sorter and sorting.components and len(sorting.sorter.features):
            self.curve.show()
            self.curve.show_curve(sorting.variance_curve, sorting.components)
            counts = f"{sorting.components:,} of {len(sorting.variance_curve):,}"
            self.kept.setText(f"{counts} components, made of {len(sorting.sorter.features):,} features")
        else:
            self.curve.hide()
            self.kept.setText("The variance curve comes once two types have examples.")

    def _select(self, gesture: object = None, **values: Any) -> None:
        project = self.session.project
        self.session.edit(replace(project, sorting=replace(project.sorting, **values)), "classifying features", gesture)

    def _follow(self) -> None:
        if (selection := self.session.project.sorting) == self._shown:
            return
        self._shown = selection
        with QSignalBlocker(self.keep):
            self.keep.setValue(selection.keep)
        self.method.setCurrentIndex(self.method.findData(selection.method))
        self.share.show_value(math.log(max(1 - selection.share, LOST_SHARES[1])), f"{selection.share:.1%}")
