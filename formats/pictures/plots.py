"""Plots and grids of pictures as image files, drawn without a display."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from treebrush.algorithms.data.plots import Pictures, Plot
from treebrush.formats.atomic import replacing

PLOT_INCHES = (9, 4.8)
PICTURE_INCHES = 2.2
DOTS_PER_INCH = 120
BARS_WIDTH = 0.8  # of the distance between two names
LABEL_COLOURS = "tab10"


def write_figure(path: str | Path, value: Plot | Pictures) -> None:
    """Write the file whole or not at all, in the format that its suffix names."""
    figure = draw_plot(value) if isinstance(value, Plot) else draw_pictures(value)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=DOTS_PER_INCH)


def draw_plot(plot: Plot) -> Figure:
    figure = Figure(PLOT_INCHES, layout="constrained")
    axes = figure.subplots()
    if any(isinstance(x, str) for x in plot.x):
        _draw_bars(axes, plot)
    else:
        for series in plot.series:
            axes.plot(plot.x, series.values, marker=".", markersize=4, linewidth=1.2, label=_literal(series.label))
        if all(isinstance(x, int) for x in plot.x):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if plot.baseline:
        axes.axhline(plot.baseline[1], color="grey", linestyle="--", label=_literal(plot.baseline[0]))
    if plot.log_y:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(title=_literal(plot.title), xlabel=_literal(plot.x_label), ylabel=_literal(plot.y_label), axisbelow=True)
    axes.grid(axis="y", alpha=0.3)
    if len(plot.series) > 1 or plot.baseline:
        figure.legend(loc="outside right center", frameon=False)
    return figure


def draw_pictures(pictures: Pictures) -> Figure:
    rows, columns = len(pictures.rows), len(pictures.titles)
    figure = Figure((PICTURE_INCHES * columns, PICTURE_INCHES * (rows + 0.1)), layout="constrained")
    for (row, column), axes in np.ndenumerate(figure.subplots(rows, columns, squeeze=False)):
        axes.imshow(pictures.rows[row][column], cmap=LABEL_COLOURS, vmin=0, vmax=9, interpolation="nearest")
        axes.set_axis_off()
        if not row:
            axes.set_title(_literal(pictures.titles[column]))
    return figure


def _draw_bars(axes: Axes, plot: Plot) -> None:
    places, width = np.arange(len(plot.x)), BARS_WIDTH / len(plot.series)
    for index, series in enumerate(plot.series):
        shift = (index + 0.5) * width - BARS_WIDTH / 2
        bars = axes.bar(places + shift, series.values, width, label=_literal(series.label))
        axes.bar_label(bars, fmt="{:#.3g}", fontsize=7)
    axes.set_xticks(places, [_literal(str(name)) for name in plot.x])


def _literal(text: str) -> str:
    """Matplotlib reads what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")
