"""A line for each class against time, with a mark at the frame on screen."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.units import round_down
from treebrush.gui import theme
from treebrush.gui.tasks import TaskRunner
from treebrush.gui.widgets.charts import Chart
from treebrush.gui.widgets.object_table import number_text

HEIGHT = 130
MOST_DOTS = 60
OUTDATED_OPACITY = 0.3


class TimeChart(Chart):
    picked = Signal(int)  # a frame, from 0

    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__(tasks, "Time plot", "Each frame's result. Click to go to a frame", HEIGHT)
        self.times: Array = np.zeros(1)
        self.lines: Sequence[tuple[str, Array]] = ()

    def show_lines(self, times: Array, lines: Sequence[tuple[str, Array]], frame: int, outdated: bool) -> None:
        """Each line is a colour and the values at the first few `times`, or at all of them."""
        self.times, self.lines = times, lines

        def draw() -> None:
            graph, top = self._graph, max((float(values.max(initial=0)) for _, values in lines), default=0) or 1
            self.plot.addItem(graph.InfiniteLine(times[frame], pen=graph.mkPen(theme.current().muted)))
            for colour, values in lines:
                ink, place = QColor(colour), {"x": times[: len(values)], "y": values}
                ink.setAlphaF(OUTDATED_OPACITY if outdated else 1)
                self.plot.addItem(graph.PlotCurveItem(**place, pen=graph.mkPen(ink, width=2), antialias=True))
                if len(times) <= MOST_DOTS:
                    self.plot.addItem(graph.ScatterPlotItem(**place, size=6, pen=None, brush=ink))
            self._frame(times[0], times[-1], top, "")
            if times.dtype.kind == "i":  # frames have no halves
                self.plot.getAxis("bottom").setTicks(
                    [[(at, str(at)) for at in times[:: -(-len(times) // 12)].tolist()]]
                )
            levels = np.arange(0, 1.1 * top, round_down(top / 2)).tolist()
            self.plot.getAxis("left").setTicks([[(level, number_text(level)) for level in levels]])

        self._redraw(draw)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.plot is not None and event.buttons() & Qt.MouseButton.LeftButton:
            time = self.plot.getViewBox().mapSceneToView(event.position()).x()
            self.picked.emit(int(np.abs(self.times - time).argmin()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
