"""The tuning panel: its switches, its estimate, its curves, and their export."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from treebrush.algorithms.data.settings import Settings
from treebrush.formats.tables.csv_file import write_table
from treebrush.gui import dialogs
from treebrush.gui.actions.exporting import folder_for_export
from treebrush.gui.panels.smoothing import GRAPH_SET_LABEL, graph_set_chooser
from treebrush.gui.panels.truth import TruthPanel, add_truth
from treebrush.gui.panels.tuning_plots import TuningPlots
from treebrush.gui.requests import TuningRun
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import (
    action_checkbox,
    action_push_button,
    column,
    described,
    folded,
    holder,
    label,
    row,
)
from treebrush.gui.window import Window
from treebrush.project.project import plan_of

SCHEME_NAMES = {
    "single q": "One smoothing and the weights",
    "weights only": "Weights only",
    "scheme 1": "Each path in turn (scheme 1)",
    "scheme 2": "All paths, then weights (scheme 2)",
}
ESTIMATE = "This compares settings, and is not the image's error. For that, check the accuracy."
ON_TRUTH = "A sample can miss whole mistakes: go by the true error. Other images may do worse."
NOTHING_HELD_OUT = "Paint a second, separate stroke of a class, so that one can be held out."
EXPORTED = ("step", "q", "repetition", "weights")


def install(window: Window) -> None:
    session, add = window.session, partial(window.menus.add, "Analyse/tuning")
    tuning = session.tuning

    def switch(on: bool) -> None:
        session.edit(replace(session.project, auto_tune=on), "automatic tuning")
        if on:
            session.tune()

    def tuned() -> bool:
        return session.project.settings != plan_of(session.project).start

    tip = "When the brush rests, look for the settings that do best on strokes held out of training"
    automatic = add("Tune automatically", "F7", tip, switch, checked=True)
    session.project_changed.connect(lambda: automatic.setChecked(session.project.auto_tune))
    tip = "Tune the settings to the strokes now"
    start = add("Tune now", "Ctrl+T", tip, session.tune, enabled=lambda: session.results.request and not tuning.pending)
    tip = "Keep the best settings so far, until the strokes change"
    stop = add("Stop tuning", "Shift+F7", tip, session.stop_tuning, enabled=lambda: tuning.pending)
    tip = "Put what was tuned back to its default, until the strokes change"
    undo = add("Undo the tuning", "Ctrl+F7", tip, session.undo_tuning, enabled=tuned)
    tip = "Save each curve of the tuning as a CSV table and a picture"
    export = add(
        "Export the curves…",
        "Ctrl+U",
        tip,
        lambda: _export(window),
        enabled=lambda: tuning.shown and tuning.shown.steps,
    )
    truth = TruthPanel(session, *add_truth(window))
    panel = TuningPanel(window, automatic, start, stop, undo, export, truth)
    window.add_tab("Tuning", "How the settings are fitted to your strokes", panel)


class TuningPanel(QWidget):
    def __init__(
        self,
        window: Window,
        automatic: QAction,
        start: QAction,
        stop: QAction,
        undo: QAction,
        export: QAction,
        truth: TruthPanel,
    ) -> None:
        super().__init__()
        self.session = session = window.session
        self.headline, self.remark = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.remark.setMinimumHeight(2 * self.remark.fontMetrics().lineSpacing())  # so that the curves stay put
        self.plots = TuningPlots(session)
        self._start, self._stop = action_push_button(start, "Tune"), action_push_button(stop, "Stop")
        self._stop.setFixedWidth(self._start.sizeHint().width())

        self.scheme = described(
            QComboBox(), "Tune what", "The thesis's scheme: which graphs' q and weights are tuned, and in what order"
        )
        for scheme, name in SCHEME_NAMES.items():
            self.scheme.addItem(name, scheme)
        self.scheme.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.scheme.activated.connect(
            lambda: session.edit(replace(session.project, scheme=self.scheme.currentData()), "tuning scheme")
        )
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(label("Tune what"), self.scheme)
        form.addRow(label(GRAPH_SET_LABEL), graph_set_chooser(session))
        more = holder(column(form, row(truth.load_button, action_push_button(export, "Export curves…"))))
        finer = folded(
            "What is tuned, truth mask and export", "The thesis's schemes and graphs, and further checks", more
        )

        switch = action_checkbox(automatic, "Automatic")
        buttons = row(switch, None, self._start, self._stop, action_push_button(undo, "Undo"))
        estimate = column(self.headline, self.remark, spacing=2)
        self.setLayout(column(buttons, estimate, truth, self.plots, finer, None, margin=12, spacing=8))
        session.tuning.changed.connect(self._refresh)
        session.settings_changed.connect(self._refresh)
        window.started.connect(self._refresh)
        session.project_changed.connect(self._show_scheme)
        self._refresh()

    def _show_scheme(self) -> None:
        self.scheme.setCurrentIndex(self.scheme.findData(self.session.project.scheme))

    def _refresh(self) -> None:
        running = self.session.tuning.pending is not None
        self._start.setVisible(not running)
        self._stop.setVisible(running)
        for text, place in zip(describe(self.session), (self.headline, self.remark), strict=True):
            place.setText(text)


def describe(session: Session) -> tuple[str, str]:
    """A headline, and a remark on it."""
    tuning, project = session.tuning, session.project
    run = tuning.shown
    if len(project.painted) < 2:
        return "Nothing to tune yet", "Paint strokes of at least two classes."
    if tuning.pending and run is not tuning.pending:
        return "Tuning…", "It starts when the brush rests."
    if run is None:
        why = "until the strokes change" if project.auto_tune else "unless you press Tune"
        return "The settings are kept", f"They stay as they are {why}."
    again = f"It starts again when {'the strokes change' if project.auto_tune else 'you press Tune'}."
    if not run.steps:
        return ("Tuning stopped", again) if tuning.held else ("The defaults are kept", NOTHING_HELD_OUT)
    first, last = run.steps[0], run.steps[-1]
    name, remark = (
        ("Error on a sample of the truth", ON_TRUTH) if last.on_truth else ("Wrong on held-out strokes", ESTIMATE)
    )
    if not tuning.pending and project.settings != last.settings:
        return "The tuning is not in use", again
    if last.settings == first.settings:
        return f"{name}: {last.error:.1%}", remark
    return f"{name}: {first.error:.1%} → {last.error:.1%}", remark


def _export(window: Window) -> None:
    session = window.session
    run, inputs = session.tuning.shown, [entry.path for entry in session.project.images]
    if not (run and (folder := folder_for_export(window, "Export the curves into a folder"))):
        return
    if not dialogs.may_replace(window, (path for name in EXPORTED for path in _files(folder, name))):
        return
    pending = session.pending_project
    session.tasks.run(
        "Exporting the curves",
        lambda job: _write_curves(folder, run, pending.tuned().settings, inputs),
        lambda count: session.message.emit(f"Exported {count} files in {folder}"),
        writes=True,
    )


def _files(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / f"tuning-{name}.csv", folder / f"tuning-{name}.png"


def _write_curves(folder: Path, run: TuningRun, settings: Settings, inputs: Sequence[Path]) -> int:
    from treebrush.algorithms.tuning.curves import curves, weight_bars
    from treebrush.formats.atomic import check_target
    from treebrush.formats.pictures.plots import write_figure

    plots = {plot.name: plot for plot in (*curves(run.steps).values(), weight_bars(settings))}
    for name in EXPORTED:
        for path in _files(folder, name):
            check_target(path, inputs)
    for name in EXPORTED:
        table, picture = _files(folder, name)
        if plot := plots.get(name):
            write_table(table, plot.table.header, plot.table.rows)
            write_figure(picture, plot)
        else:  # that of an earlier tuning must not pass for this one's
            table.unlink(missing_ok=True)
            picture.unlink(missing_ok=True)
    return 2 * len(plots)
