"""The steps of a tuning as plots, for the window to draw and to export."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treebrush.algorithms.data.plots import Plot, Series
from treebrush.algorithms.data.settings import Settings

if TYPE_CHECKING:
    from treebrush.algorithms.tuning.tuner import TuningStep

BASELINE = "Independent training"


def curves(steps: Sequence["TuningStep"]) -> dict[str, Plot]:
    """By name: "step", and "q" and "repetition" from their latest scans, if they were scanned. Errors are in %."""
    if not steps:
        return {}
    what = "Error on the truth mask (%)" if steps[0].on_truth else "Error on held-out strokes (%)"
    baseline, scans = (BASELINE, 100 * steps[0].independent_error), {step.coordinate: step for step in steps}
    best = Series("Best so far", [100 * step.error for step in steps])
    plots = [Plot("step", "Error against tuning step", "Step", what, [step.number for step in steps], [best])]
    if common := scans.get("smoothing"):
        own = {
            name.removeprefix("smoothing of ").capitalize(): scan
            for name, scan in scans.items()
            if name.startswith("smoothing of ") and scan.values == common.values
        }
        series = [_series(name, scan) for name, scan in {"All graphs": common, **own}.items()]
        plots.append(Plot("q", "Error against smoothing (q)", "Log-odds of q", what, common.values, series))
    if scan := scans.get("repetitions"):
        counts, series = [round(value) for value in scan.values], [_series("Combined graphs", scan)]
        plots.append(Plot("repetition", "Error against repetition", "Repetitions", what, counts, series, baseline))
    return {plot.name: plot for plot in plots}


def verdict(steps: Sequence["TuningStep"], setting: str) -> str:
    """Say in a few words which value of "smoothing" or "repetitions" was chosen, and why."""
    scans = [step for step in steps if step.coordinate == setting]
    if not scans:
        return ""
    value, scan = getattr(steps[-1].settings, setting), scans[-1]
    if value != getattr(steps[0].settings, setting):
        return f"chose {value:g}: {'fewer' if scan.on_truth else 'clearly fewer'} errors"
    own = dict(zip(scan.values, scan.errors, strict=True)).get(value, scan.error)
    return f"kept {value:g}: {'none is better' if own <= min(scan.errors) else 'no sure gain'}"


def weight_bars(settings: Settings) -> Plot:
    weights = Series("Weight", [100 * weight for weight in settings.graph_weights])
    return Plot("weights", "The graphs' weights", "Graph", "Share (%)", settings.graph_names, [weights])


def _series(label: str, scan: "TuningStep") -> Series:
    return Series(label, [100 * error for error in scan.errors])
