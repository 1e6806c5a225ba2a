"""The size histogram and the variance curve. pyqtgraph is loaded on an executor, when a chart is first shown."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QWidget

from treebrush.algorithms.data.arrays import Array
from treebrush.gui import theme
from treebrush.gui.tasks import TaskRunner
from treebrush.gui.widgets.controls import column, described

if TYPE_CHECKING:
    from treebrush.algorithms.objects.statistics import SizeHistogram

MOST_STACKED = 12  # more classes are drawn as one
MOST_CHARACTERS = 24  # on an axis, if each number were as long as the longest


def log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Round numbers between two powers of ten, as many as stand apart on a narrow axis."""
    powers = range(int(np.floor(low)), int(high) + 2)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        ticks = [(power + np.log10(digit), f"{digit * 10.0**power:g}") for power in powers for digit in digits]
        ticks = [tick for tick in ticks if low <= tick[0] <= high]
        if len(ticks) * max((len(text) for _, text in ticks), default=0) <= MOST_CHARACTERS:
            break
    return ticks


class Chart(QWidget):
    """It holds no words, since pyqtgraph would read a user's name or unit as HTML."""

    def __init__(self, tasks: TaskRunner, name: str, tip: str, height: int) -> None:
        super().__init__()
        described(self, name, tip)
        self.setFixedHeight(height)
        self._layout = column()
        self.setLayout(self._layout)
        self._graph: Any = None
        self.plot: Any = None
        self._drawing: Callable[[], None] | None = None
        self._executor = tasks.executor(self._build)

    def showEvent(self, event: QShowEvent) -> None:
        if self.plot is None and self._executor.idle:
            self._executor.submit(lambda: import_module("pyqtgraph"))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._redraw()

    def show_histogram(self, histogram: "SizeHistogram", colours: Mapping[int, str]) -> None:
        def draw() -> None:
            edges = np.log10(histogram.edges) if histogram.logarithmic else histogram.edges
            bars = [(colours.get(number, "grey"), counts) for number, counts in histogram.counts.items()]
            floor, gap = np.zeros(len(edges) - 1), (edges[1] - edges[0]) / 12
            for colour, counts in bars if len(bars) <= MOST_STACKED else [("grey", histogram.total)]:
                place = {"x0": edges[:-1] + gap, "x1": edges[1:] - gap, "y0": floor, "height": counts}
                self.plot.addItem(self._graph.BarGraphItem(**place, brush=QColor(colour), pen=self._graph.mkPen(None)))
                floor = floor + counts
            self._frame(edges[0], edges[-1], floor.max(), f"{floor.max():.0f}")
            if histogram.logarithmic:
                self.plot.getAxis("bottom").setTicks([log_ticks(edges[0], edges[-1])])

        self._redraw(draw if histogram.counts else lambda: None)

    def show_curve(self, shares: Array, kept: int) -> None:
        """The share of the variance in the first 1, 2, ... features, filled as far as they are kept."""

        def draw() -> None:
            looks, x, y = theme.current(), np.arange(len(shares) + 1), np.append(0, shares)
            self.plot.plot(x, y, pen=self._graph.mkPen(looks.faint, width=2), antialias=True)
            pen = self._graph.mkPen(looks.accent, width=2)
            self.plot.plot(x[: kept + 1], y[: kept + 1], pen=pen, fillLevel=0, brush=looks.chosen, antialias=True)
            self.plot.plot([kept], [y[kept]], symbol="o", symbolSize=8, symbolBrush=looks.accent, symbolPen=None)
            self._frame(0, len(shares), 1, "100%")
            self.plot.getAxis("bottom").setTicks([[(n, str(n)) for n in x[:: -(-len(shares) // 6)].tolist()]])

        self._redraw(draw if len(shares) else lambda: None)

    def _frame(self, left: float, right: float, top: float, top_text: str) -> None:
        margin = (right - left) / 25
        self.plot.setRange(xRange=(left - margin, right + margin), yRange=(0, 1.15 * top), padding=0)
        self.plot.getAxis("left").setTicks([[(top, top_text)]])
        self.plot.getAxis("bottom").setTicks(None)
        self.plot.show()

    def _build(self, graph: Any) -> None:
        self._graph, self.plot = graph, graph.PlotWidget(background=None, enableMenu=False)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.plot.getAxis("bottom").setStyle(maxTickLevel=0, tickLength=3)
        self.plot.getAxis("left").setStyle(tickLength=3)
        self._layout.addWidget(self.plot)
        self._redraw()

    def _redraw(self, drawing: Callable[[], None] | None = None) -> None:
        self._drawing = drawing or self._drawing
        if self.plot is not None:
            self.plot.clear()
            self.plot.hide()
            self.plot.setBackground(theme.current().panel)
            for side in ("left", "bottom"):
                self.plot.getAxis(side).setPen(theme.current().faint)
                self.plot.getAxis(side).setTextPen(theme.current().muted)
            if self._drawing:
                self._drawing()
