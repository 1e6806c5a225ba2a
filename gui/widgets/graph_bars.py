"""Each graph's weight as a bar, over a small drawing of the graph."""

from collections.abc import Mapping, Sequence
from itertools import product

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from treebrush.algorithms.data.settings import GRAPH_SETS, Settings
from treebrush.gui import theme
from treebrush.gui.widgets.controls import described

NODES = 5  # along each side of a drawing
DRAWING_SIDE = 26
BAR_HEIGHT = 30
GAP = 5
Edge = tuple[int, ...]  # the row and column of each end


def graph_drawings() -> dict[str, list[Edge]]:
    """Taken from the solver's own graphs. It imports the solver, so call it off the GUI thread."""
    from treebrush.algorithms.field.lines import STEPS
    from treebrush.algorithms.field.spanning import spanning_tree

    nodes = list(product(range(NODES), repeat=2))
    drawings: dict[str, list[Edge]] = {
        name: [(y, x, y + down, x + across) for y, x in nodes if (y + down, x + across) in nodes]
        for name, (down, across) in STEPS.items()
    }
    for name in GRAPH_SETS["trees"]:
        parents = spanning_tree(name, (NODES, NODES)).parent.tolist()
        drawings[name] = [(*node, *nodes[parent]) for node, parent in zip(nodes, parents, strict=True) if parent >= 0]
    return drawings


class GraphBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.drawings: Mapping[str, Sequence[Edge]] = {}
        self.weights: dict[str, float] = {}
        self.setFixedHeight(self.fontMetrics().height() + BAR_HEIGHT + DRAWING_SIDE + 2 * GAP)

    def show_settings(self, settings: Settings) -> None:
        self.weights = dict(zip(settings.graph_names, settings.graph_weights, strict=True))
        described(
            self, "Weights", ", ".join(f"{name} {share:.0%}" for name, share in self.weights.items()).capitalize()
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, line, pitch = theme.current(), self.fontMetrics().height(), DRAWING_SIDE / (NODES - 1)
        floor = line + BAR_HEIGHT
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (name, weight) in enumerate(self.weights.items()):
                cell = self.width() / len(self.weights)
                left = round((index + 0.5) * cell - DRAWING_SIDE / 2)
                height = max(1, BAR_HEIGHT * weight / max(0.5, *self.weights.values()))
                painter.fillRect(QRectF(left, floor - height, DRAWING_SIDE, height), QColor(colours.accent))
                painter.setPen(QColor(colours.muted))
                caption = QRectF(index * cell, floor - height - line, cell, line)
                painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, f"{weight:.0%}")
                painter.setPen(QPen(QColor(colours.text), 1.2))
                edges = (QLineF(*(pitch * at for at in (x, y, x2, y2))) for y, x, y2, x2 in self.drawings.get(name, ()))
                painter.drawLines([edge.translated(left, floor + GAP + 1) for edge in edges])
