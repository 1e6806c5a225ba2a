"""The sliders for the settings."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from treebrush.algorithms.data.settings import DEFAULTS, GRAPH_SETS, RANGES, q_of
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import action_push_button, column, described, folded, holder, label, row
from treebrush.gui.widgets.slider import ValueSlider
from treebrush.gui.window import Window

RESET_TIP = "Put every slider that you moved back, and leave it to tuning again"
GRAPH_SET_NAMES = {"lines": "Straight lines", "trees": "Winding paths"}
GRAPH_SET_LABEL = "Smooth along"
GRAPH_NAMES = {"falling diagonals": "Down to the right", "rising diagonals": "Up to the right"}
# Each setting's label, tooltip, greatest value on its slider, and number of steps.
SLIDERS = {
    "smoothing": (
        "Smoothing",
        "How strongly neighbouring pixels keep to one class. Raise it to remove specks, lower it to keep fine detail",
        RANGES["smoothing"][1],
        120,
    ),
    "edge_sensitivity": (
        "Edge sensitivity",
        "How much an edge in the image stops the smoothing. At 0, it is the same everywhere",
        32.0,
        128,
    ),
    "repetitions": ("Repetitions", "How often the smoothing is run. At 0, each pixel is judged alone", 12, 12),
    "position": (
        "Position",
        "How far a stroke sways the places near it that look the same",
        RANGES["position"][1],
        80,
    ),
    "blend": ("Context", "From fine detail alone, on the left, to the wider texture alone, on the right", 1.0, 100),
}
# The sliders that are not folded away, and what each does in one line.
IN_FRONT = {
    "smoothing": "More removes specks; less keeps fine detail.",
    "edge_sensitivity": "More holds boundaries to the image's edges.",
    "position": "More lets a stroke sway the like places around it.",
}


def install(window: Window) -> None:
    session = window.session

    def moved() -> frozenset[str]:
        return session.project.set_by_hand - {"channels", "deep"}

    reset = window.menus.add(
        "Edit/settings",
        "Reset the smoothing",
        "Ctrl+R",
        RESET_TIP,
        lambda: session.edit(session.project.with_default_settings(*moved()), "reset"),
        enabled=moved,
    )
    button = action_push_button(reset, "Reset all")
    window.add_tab("Smoothing", "How the pixels' classes are made to agree", SmoothingPanel(session, button))


def graph_set_chooser(session: Session) -> QComboBox:
    tip = (
        "The paths along which pixels sway each other. The thesis's graph set: four line graphs, or five spanning trees"
    )
    box = described(QComboBox(), GRAPH_SET_LABEL, tip)
    for graphs in GRAPH_SETS:
        box.addItem(GRAPH_SET_NAMES.get(graphs, graphs), graphs)
    box.activated.connect(
        lambda: session.edit(session.project.with_settings_by_hand(graphs=box.currentData()), "smoothing paths")
    )
    session.settings_changed.connect(lambda: box.setCurrentIndex(box.findData(session.project.settings.graphs)))
    return box


class SmoothingPanel(QWidget):
    def __init__(self, session: Session, reset: QWidget) -> None:
        super().__init__()
        self.session = session
        self.sliders = {name: self._slider(name) for name in SLIDERS}
        self.weights = {
            graphs: [self._weight_slider(name, index) for index, name in enumerate(names)]
            for graphs, names in GRAPH_SETS.items()
        }
        self._weight_groups = {graphs: holder(column(*sliders, spacing=4)) for graphs, sliders in self.weights.items()}
        self.graphs = graph_set_chooser(session)
        self.q = described(label(role="muted"), "q", "The chance that neighbours on a flat ground share their class")
        tip = "Each expert judges the pixels in its own way, and counts by its weight"
        self.experts = described(label(role="muted", wrap=True), "Weights of the experts", tip)
        others = [slider for name, slider in self.sliders.items() if name not in IN_FRONT]
        graphs = column(row(label(GRAPH_SET_LABEL), self.graphs), *self._weight_groups.values())
        tip = "Repetitions, context, the paths of the smoothing, and the thesis's q"
        finer = folded("Finer controls", tip, holder(column(*others, graphs, self.q, self.experts)))
        explained = [
            column(self.sliders[name], label(line, "muted", True), spacing=2) for name, line in IN_FRONT.items()
        ]
        self.front = column(*explained, spacing=12)  # other features add their controls here
        self.setLayout(column(self.front, finer, row(None, reset), None, margin=12, spacing=10))
        for signal in (session.settings_changed, session.classes_changed):
            signal.connect(self._show_settings)
        session.results.changed.connect(self._show_automatic)
        self._show_settings()

    def _slider(self, name: str) -> ValueSlider:
        title, tip, greatest, steps = SLIDERS[name]
        slider, kind = ValueSlider(title, tip, 0, greatest, steps), type(greatest)
        slider.moved.connect(lambda value: self._set(title.lower(), slider.gesture, **{name: kind(round(value, 6))}))
        slider.reset_asked.connect(partial(self._reset, name))
        return slider

    def _weight_slider(self, graph: str, index: int) -> ValueSlider:
        tip = f"The weight of the graph “{graph}”. The others divide the rest as before"
        slider = ValueSlider(GRAPH_NAMES.get(graph, graph.capitalize()), tip, 0, 1)

        def reweigh(share: float) -> None:
            others = list(self.session.project.settings.graph_weights)
            del others[index]
            weights = [(1 - share) * (each / sum(others) if any(others) else 1 / len(others)) for each in others]
            self._set("graph weight", slider.gesture, weights=(*weights[:index], share, *weights[index:]))

        slider.moved.connect(reweigh)
        slider.reset_asked.connect(partial(self._reset, "weights"))
        return slider

    def _set(self, step: str, gesture: object, **values: object) -> None:
        self.session.edit(self.session.project.with_settings_by_hand(**values), step, gesture)

    def _reset(self, name: str) -> None:
        self.session.edit(self.session.project.with_default_settings(name), "reset")

    def _show_settings(self) -> None:
        project = self.session.project
        settings, by_hand = project.settings, project.set_by_hand
        for name in ("edge_sensitivity", "repetitions"):
            self._show(name, getattr(settings, name), f"{getattr(settings, name):.3g}")
        for graphs, group in self._weight_groups.items():
            group.setVisible(graphs == settings.graphs)
        for slider, weight in zip(self.weights[settings.graphs], settings.graph_weights, strict=True):
            slider.show_value(weight, f"{weight:.0%}", "weights" in by_hand)
        self._show_automatic()

    def _show_automatic(self) -> None:
        """The values that depend on the result: what was chosen for those left open, and q for these classes."""
        project, result = self.session.project, self.session.results.latest
        smoothing = project.settings.smoothing
        q = q_of(smoothing, max(2, len(result.segmentation.classes) if result else 0))
        exact = f"{q:.3f}" if q < 0.999 else f"1 − {1 - q:.0e}".replace("e-0", "e-")
        self.q.setText(f"In the thesis's terms, q = {exact}")
        weights = result.segmentation.expert_weights if result else {}
        listed = ", ".join(f"{name}\N{NO-BREAK SPACE}{weight:.2g}" for name, weight in weights.items())
        self.experts.setText(listed and f"Weights of the experts: {listed}")
        self._show("smoothing", smoothing, f"{smoothing:.3g}" if smoothing else "off")
        for name, form in (("position", "{:.1f}"), ("blend", "{:.0%}")):
            value = getattr(project.settings, name)
            if value is None and result:
                value = getattr(result.segmentation, name)
            text = "" if value is None else "off" if name == "position" and not value else form.format(value)
            self._show(name, value or 0, text)

    def _show(self, name: str, value: float, text: str) -> None:
        project = self.session.project
        setting, by_hand = getattr(project.settings, name), name in project.set_by_hand
        origin = "auto" if setting is None else "" if by_hand or setting == getattr(DEFAULTS, name) else "tuned"
        self.sliders[name].show_value(value, ": ".join(filter(None, (origin, text))), by_hand)
