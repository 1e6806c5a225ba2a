"""A small live plot. Importing this takes long, because of pyqtgraph, so do it off the GUI thread."""

from collections.abc import Iterator

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFont, QFontMetrics, QWheelEvent
from PySide6.QtWidgets import QWidget

from treebrush.algorithms.data.plots import Plot
from treebrush.gui import theme
from treebrush.gui.widgets.controls import column, described

TICK_ROOM = 6  # beside the labels of an axis
FONT_SHARE = 0.85
MOST_TICKS = 7
LEAST_SPAN = 0.2  # of the error axis, in %, so that a flat curve looks flat


class PlotView(pg.GraphicsView):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """The wheel scrolls the panel."""
        event.ignore()


class Curve(QWidget):
    """Made of pyqtgraph's parts, since its ready-made plot builds a menu that costs several frames."""

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self._chosen: float | None = None
        self._layout = column()
        self.setLayout(self._layout)

    def build(self) -> Iterator[None]:
        """Run it to its end before use. Each step is short enough for one frame."""
        self._paper, grid = PlotView(), pg.GraphicsLayout()
        self._paper.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._paper.setCentralItem(grid)
        grid.setContentsMargins(0, 6, 8, 0)
        grid.setSpacing(0)
        yield
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._box.disableAutoRange()
        grid.addItem(self._box, 0, 1)
        yield
        font = QFont(self.font())
        font.setPointSizeF(FONT_SHARE * font.pointSizeF())
        self._axes = [pg.AxisItem(side, linkView=self._box, maxTickLength=3) for side in ("left", "bottom")]
        for axis, cell in zip(self._axes, ((0, 0), (1, 1)), strict=True):
            axis.setStyle(tickFont=font, hideOverlappingLabels=False)
            grid.addItem(axis, *cell)
        self._axes[0].setWidth(QFontMetrics(font).horizontalAdvance("100.0%") + TICK_ROOM)
        self._axes[1].setHeight(QFontMetrics(font).ascent() + TICK_ROOM)
        yield
        self._others, self._baseline, self._line = (pg.PlotCurveItem(antialias=True) for _ in range(3))
        self._dot = pg.ScatterPlotItem(size=8, pen=None)
        for item in (self._others, self._baseline, self._line, self._dot):
            self._box.addItem(item, ignoreBounds=True)
        self._colour()
        yield
        self._layout.addWidget(self._paper)

    def show_plot(self, plot: Plot, chosen: float | None) -> None:
        """A dot marks the first series at `chosen`. Any further series are drawn faintly behind it."""
        self.plot, self._chosen = plot, chosen
        x, (first, *others) = [float(value) for value in plot.x], [list(series.values) for series in plot.series]
        level, gap = [plot.baseline[1]] if plot.baseline else [], [float("nan")]
        self._line.setData(x, first)
        self._others.setData((x + gap) * len(others), [y for each in others for y in each + gap], connect="finite")
        self._baseline.setData([x[0], x[-1]] if level else [], level * 2)
        marked = [at for at, value in enumerate(x) if value == chosen]
        self._dot.setData([x[at] for at in marked], [first[at] for at in marked])

        values = [*first, *level, *(y for each in others for y in each)]
        low = max(0, min(min(values), max(values) - LEAST_SPAN))
        high = max(*values, low + LEAST_SPAN)
        self._box.setXRange(x[0], max(x[-1], x[0] + 1), padding=0.03)
        self._box.setYRange(low, high, padding=0.12)
        self._axes[0].setTicks([[(y, f"{y:.{0 if high - low > 5 else 1}f}%") for y in (low, high)]])
        self._axes[1].setTicks([[(value, f"{value:g}") for value in x[:: -(-len(x) // MOST_TICKS)]]])
        points = ", ".join(f"{y:.2f} at {value:g}" for value, y in zip(x, first, strict=True))
        described(self, plot.title, f"{plot.y_label}, by {plot.x_label.lower()}: {points}")

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange) and hasattr(self, "_dot"):
            self._colour()

    def _colour(self) -> None:
        colours, pixel = theme.current(), self.devicePixelRatioF()  # pyqtgraph counts widths in the screen's own pixels
        self._paper.setBackground(colours.panel)
        for axis in self._axes:
            axis.setPen(colours.faint, width=pixel)
            axis.setTextPen(colours.muted)
        self._line.setPen(colours.accent, width=1.6 * pixel)
        self._others.setPen(colours.faint, width=pixel)
        self._baseline.setPen(colours.muted, width=pixel, style=Qt.PenStyle.DashLine)
        self._dot.setBrush(colours.accent)
