"""Draws a size histogram."""

import warnings

import numpy as np

from treebrush.algorithms.objects.statistics import SizeHistogram
from treebrush.formats.atomic import PathLike, Protected, replacing
from treebrush.formats.legend import Legend
from treebrush.formats.pictures.dot_plot import LETTER_POINTS, PRINT_INCHES

MOST_PANELS = 8
LONGEST_TITLE = 60


def write_histogram(
    path: PathLike, histogram: SizeHistogram, legend: Legend, unit: str, protect: Protected = ()
) -> None:
    """A picture of equivalent diameters, with a panel for each class, or one for all if they are many."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

    panels = [(legend.name(number), legend.colour(number), counts) for number, counts in histogram.counts.items()]
    if len(panels) > MOST_PANELS:
        panels = [("All classes", "grey", histogram.total)]
    rows = max(1, len(panels))
    figure = Figure(figsize=(PRINT_INCHES, 0.7 + 1.4 * rows), dpi=150, layout="constrained")
    plots = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    plots[0].set_title("No objects", loc="left")
    for plot, (name, colour, counts) in zip(plots, panels, strict=False):
        plot.bar(histogram.edges[:-1], counts, np.diff(histogram.edges), align="edge", color=colour, edgecolor="white")
        plot.set_title(
            f"{name[:LONGEST_TITLE]} (n = {counts.sum():,})", {"fontsize": LETTER_POINTS + 1}, "left", parse_math=False
        )
        plot.set_ylabel("Objects", fontsize=LETTER_POINTS)
        plot.tick_params(labelsize=LETTER_POINTS)
        plot.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
        plot.spines[["top", "right"]].set_visible(False)
    if histogram.logarithmic:
        plots[-1].set_xscale("log")
        plots[-1].xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=FormatStrFormatter("%g"))
        plots[-1].xaxis.set_minor_formatter(NullFormatter())
    plots[-1].set_xlabel(f"Equivalent diameter ({unit})", fontsize=LETTER_POINTS, parse_math=False)
    with replacing(path, protect) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # it draws a stand-in
        figure.savefig(draft)
