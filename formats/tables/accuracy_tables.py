"""A mask's accuracy as a table: in numbers for a spreadsheet, and in words for a reader."""

import math
from collections.abc import Sequence

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.plots import Table
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.formats.legend import Legend

ESTIMATES = ("corrected_fraction", "users_accuracy", "producers_accuracy")


def accuracy_table(checks: Sequence[tuple[str, Accuracy]], legend: Legend) -> Table:
    """Return a row for each class of each named mask, and one for all its classes, which has the overall accuracy."""
    classes = sorted({number for _, accuracy in checks for number in accuracy.classes})
    header = ["file", "counted", "class", "class_name", *(f"truly_{number}" for number in classes), "mask_fraction"]
    header += [f"{name}{end}" for name in ESTIMATES for end in ("", "_ci95_low", "_ci95_high")]
    rows: list[Sequence[object]] = []
    for file, each in checks:
        source, places = (file, "points" if each.sampled else "pixels"), {n: at for at, n in enumerate(each.classes)}
        for number, at in places.items():
            counts = [each.counts[at, places[true]] if true in places else 0 for true in classes]
            estimates = (*each.fractions[at], *each.users[at], *each.producers[at])
            rows.append((*source, number, legend.name(number), *counts, each.mapped[at], *estimates))
        totals = [each.counts[:, places[true]].sum() if true in places else 0 for true in classes]
        rows.append((*source, None, "All classes", *totals, 1, 1, None, None, *each.overall, *each.overall))
    return Table("accuracy", header, rows)


def readable_accuracy(accuracy: Accuracy, legend: Legend) -> Table:
    names = [legend.name(number) for number in accuracy.classes]
    header = ["The mask\nsays", *(f"Truly\n{name}" for name in names)]
    header += ["Share of\nthe mask", "Corrected\nshare", "User's\naccuracy", "Producer's\naccuracy"]
    estimates = zip(accuracy.fractions, accuracy.users, accuracy.producers, strict=True)
    rows = [
        (name, *(f"{count:,}" for count in counts), f"{mapped:.1%}", *map(estimate_text, own))
        for name, counts, mapped, own in zip(names, accuracy.counts.tolist(), accuracy.mapped, estimates, strict=True)
    ]
    return Table("accuracy", header, rows)


def accuracy_sentence(accuracy: Accuracy) -> str:
    count, overall = int(accuracy.counts.sum()), estimate_text(accuracy.overall)
    if not accuracy.sampled:
        return f"{overall} right, over {count:,} pixels of the truth mask. Painted and accepted pixels do not count."
    words = f"{overall} right, from {count:,} points. The brackets hold 95% intervals."
    words += f" Points that could not be told are left out: {accuracy.unclear}." * bool(accuracy.unclear)
    partly = (
        f" They were drawn from {accuracy.covered:.0%} of what is measured now: draw new points to judge all of it."
    )
    return words + partly * (accuracy.covered < 0.995)


def estimate_text(estimate: Array) -> str:
    value, low, high = estimate.tolist()
    return "" if math.isnan(value) else f"{value:.1%}" + f" ({100 * low:.1f}–{100 * high:.1f})" * (not math.isnan(low))
