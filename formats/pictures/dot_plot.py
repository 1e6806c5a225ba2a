"""Draws each specimen as a dot in its group's column, beside the group's mean and its interval."""

import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from treebrush.algorithms.inference.comparing import GroupMean

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PRINT_INCHES = 170 / 25.4  # two columns of a journal
PANEL_INCHES = 2.3
SLANTED_LETTER_INCHES = 0.04
LETTER_POINTS = 8
MOST_PANELS = 12
LONGEST_LABEL = 28
MOST_LABELS = 32
SPREAD = 0.16  # of the dots about their column's middle, where columns are 1 apart


@dataclass(frozen=True)
class DotPanel:
    title: str
    measure: str
    colour: str
    columns: Sequence[Sequence[float]]  # each group's specimens, from 0
    most: float = math.inf


def dot_plot(groups: Sequence[str], panels: Sequence[DotPanel], dpi: int = 300) -> bytes:
    """Return a PNG of the first panels, as wide as a printed page."""
    from matplotlib.figure import Figure

    panels, names = panels[:MOST_PANELS], [name[:LONGEST_LABEL] for name in groups]
    across = min(len(panels), 1 if len(groups) > 8 else 2 if len(groups) > 4 or len(panels) == 4 else 3)
    down, crowded = math.ceil(len(panels) / across), across * len(names) * (max(map(len, names)) + 2) > 80
    step = math.ceil(len(names) / MOST_LABELS)
    height = PANEL_INCHES + crowded * max(map(len, names)) * SLANTED_LETTER_INCHES
    figure = Figure((PRINT_INCHES, height * down), dpi=dpi, layout="constrained")
    for at, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, at)
        _draw(axes, panel)
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(range(len(names))[::step], names[::step], parse_math=False, **slant)
        axes.set_xlim(-0.6, len(names) - 0.4)
        axes.set_title(panel.title[: 2 * LONGEST_LABEL], {"fontsize": LETTER_POINTS + 1}, "left", parse_math=False)
        axes.set_ylabel(panel.measure, fontsize=LETTER_POINTS, parse_math=False)
        axes.tick_params(labelsize=LETTER_POINTS)
        axes.spines[["top", "right"]].set_visible(False)
    with io.BytesIO() as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support|constrained_layout")
        figure.savefig(stream, format="png")
        return stream.getvalue()


def _draw(axes: "Axes", panel: DotPanel) -> None:
    columns = {x: values for x, values in enumerate(panel.columns) if values}
    places = [x + np.linspace(-SPREAD, SPREAD, len(values) + 2)[1:-1] - SPREAD / 2 for x, values in columns.items()]
    dots = np.concatenate(places), np.concatenate(list(columns.values()))
    axes.scatter(*dots, 16, panel.colour, edgecolors="black", linewidths=0.4)
    means = [GroupMean.of(values).within(0, panel.most) for values in columns.values()]
    middles, *ends = np.array([(each.mean, each.low, each.high) for each in means]).T
    axes.errorbar(np.array([*columns]) + SPREAD * 1.3, middles, abs(ends - middles), fmt="_k", capsize=2, linewidth=0.9)
