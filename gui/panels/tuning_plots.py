"""The three curves of tuning and the weights. Nothing is loaded or drawn until they are in sight."""

import importlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from treebrush.gui.requests import TuningRun
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described, holder, label, row
from treebrush.gui.widgets.graph_bars import GraphBars, graph_drawings

if TYPE_CHECKING:
    from treebrush.gui.widgets.curve import Curve

PLOT_HEIGHT = 80
STEP_MILLISECONDS = 5
# Each curve's title, its tooltip, and the setting that it scans.
TITLES = {
    "step": ("Error by tuning step", "The best settings so far, after each scan of one setting", ""),
    "q": ("By smoothing", "A small gain on a few strokes is not enough to leave the default", "smoothing"),
    "repetition": ("By repetition", "The dashed line is the error without any smoothing", "repetitions"),
}


class TuningPlots(QWidget):
    """The work is cut into steps, one for each turn of the event loop, and none is taken during a drag."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.curves: dict[str, Curve] = {}
        self.bars = GraphBars()
        self.drawn: TuningRun | None = None  # whose steps the first curve shows
        self._notes = {name: label(role="muted") for name in TITLES}
        self.verdicts = {name: label(role="muted") for name in TITLES}
        self._slots = {name: column(note) for name, note in self._notes.items()}
        layout = column(spacing=0)
        for name, (title, tip, _) in TITLES.items():
            self._notes[name].setAlignment(Qt.AlignmentFlag.AlignCenter)
            frame = holder(self._slots[name])
            frame.setFixedHeight(PLOT_HEIGHT)
            layout.addLayout(row(described(label(title), title, tip), None, self.verdicts[name]))
            layout.addWidget(frame)
            layout.addSpacing(9)
        layout.addWidget(described(label("Weight of each direction"), "Weights", "The weights of the thesis's graphs"))
        layout.addWidget(self.bars)
        self.setLayout(layout)

        self._loader, self._loading = session.tasks.executor(self._loaded), False
        self._work: Iterator[None] | None = None
        self._stale = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._step)
        session.drag_ended.connect(lambda: self._timer.start(0) if self.isVisible() else None)
        for signal in (session.tuning.changed, session.settings_changed):
            signal.connect(self._refresh)

    @property
    def up_to_date(self) -> bool:
        return bool(self.curves) and not self._stale and not self._work

    def showEvent(self, event: QShowEvent) -> None:
        if not self._loading:
            self._loading = True
            self._loader.submit(_load)
        self._refresh()

    def _loaded(self, loaded: tuple[Any, Any, Any]) -> None:
        self.bars.drawings, self._curves_of, self._verdict_on = loaded
        self._work = self._build()
        self._refresh()

    def _refresh(self) -> None:
        self._stale = True
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(0)

    def _step(self) -> None:
        if self.session.dragging:
            return
        if self._work is None and self._stale and self.curves:
            self._work, self._stale = self._draw(), False
        if self._work is not None:
            try:
                next(self._work)
            except StopIteration:
                self._work = None
            self._timer.start(STEP_MILLISECONDS)

    def _build(self) -> Iterator[None]:
        from treebrush.gui.widgets.curve import Curve

        for name, slot in self._slots.items():
            curve = Curve()
            slot.addWidget(curve)
            curve.hide()
            yield from curve.build()
            self.curves[name] = curve
            yield

    def _draw(self) -> Iterator[None]:
        tuning = self.session.tuning
        run = tuning.shown
        steps = run.steps if run else ()
        plots = self._curves_of(steps)
        settings = steps[-1].settings if steps and run is tuning.pending else self.session.project.settings
        self.bars.show_settings(settings)
        for name, (*_, setting) in TITLES.items():
            yield
            if plot := plots.get(name):
                self.curves[name].show_plot(plot, getattr(settings, setting) if setting else steps[-1].number)
            changed = bool(steps) and steps[-1].settings != steps[0].settings
            overall = ("better settings found" if changed else "defaults kept") * bool(steps)
            self.verdicts[name].setText(self._verdict_on(steps, setting) if setting else overall)
            locked = run and setting in run.plan.locked
            self._notes[name].setText("Set by you" if locked else "Not yet" if tuning.pending else "Not tuned")
            self._notes[name].setVisible(not plot)
            self.curves[name].setVisible(bool(plot))
            self.drawn = run


def _load() -> tuple[Any, Any, Any]:
    from treebrush.algorithms.tuning.curves import curves, verdict

    importlib.import_module("treebrush.gui.widgets.curve")
    return graph_drawings(), curves, verdict
