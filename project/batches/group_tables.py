"""Groups as tables for a spreadsheet, and as tables and plots for a reader."""

import math
from dataclasses import astuple

from treebrush.algorithms.data.plots import Table
from treebrush.formats.pictures.dot_plot import DotPanel, dot_plot
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.review import DIAMETER, MEASURES, SHARE, Quantity, Review

MOST_DECIMALS = 8


def group_tables(groups: Groups) -> tuple[Table, Table, Table]:
    """Return the groups' means, the tests between them, and the specimens' means."""
    review, what, ends = groups.review, ["class", "class_name", "measure"], ["ci95_low", "ci95_high"]
    means, tests, specimens = [], [], []
    for quantity in sorted(review.quantities, key=lambda each: each[1]):
        number, measure = quantity
        named = (
            number,
            review.legend.name(number),
            MEASURES[measure] + f" ({review.first.unit})" * (measure == DIAMETER),
        )
        means += [(*key, *named, groups.images(key), *astuple(mean)) for key, mean in groups.means[quantity].items()]
        tests += [
            (", ".join(each.first), ", ".join(each.second), *named, *astuple(each.test), each.adjusted)
            for each in groups.comparisons[quantity]
        ]
        specimens += [
            (*key, each.name, each.images, *named, each.values[quantity])
            for key, own in groups.specimens.items()
            for each in own
        ]
    results = ["difference", *ends, "t", "degrees_of_freedom", "p", "p_holm"]
    return (
        Table("by-group", [*groups.by, *what, "images", "specimens", "mean", "standard_deviation", *ends], means),
        Table("by-group-tests", ["first", "second", *what, *results], tests),
        Table("by-specimen", [*groups.by, "specimen_name", "images", *what, "mean"], specimens),
    )


def readable_groups(groups: Groups, measure: int) -> tuple[Table, Table]:
    """Return the groups' means and the tests of one of the MEASURES, in words."""
    means, tests = [], []
    for quantity in _quantities(groups, measure):
        name = groups.review.legend.name(quantity[0])
        means += [
            (name, *key, groups.images(key), each.specimens, *_words(measure, each.mean, each.low, each.high))
            for key, each in groups.means[quantity].items()
        ]
        for each in groups.comparisons[quantity]:
            test, pair = each.test, f"{', '.join(each.second)} − {', '.join(each.first)}"
            statistics = f"{test.t:.2f}".replace("-", "−"), f"{test.freedom:.1f}", _p(test.p), _p(each.adjusted)
            tests.append((name, pair, *_words(measure, test.difference, test.low, test.high), *statistics))
    mean = measure_title(groups.review, measure), "95% interval"
    return (
        Table("", ["Class", *map(str.capitalize, groups.by), "Images", "Specimens", *mean], means),
        Table("", ["Class", "Welch's test", "Difference", "95% interval", "t", "df", "p", "Holm's p"], tests),
    )


def readable_summary(pooled: Groups) -> Table:
    """Return a row for each class, with each measure's mean and its interval."""
    review = pooled.review
    measures = sorted({measure for _, measure in review.quantities})

    def cell(quantity: Quantity) -> str:
        if not (found := pooled.means.get(quantity, {}).get(())):
            return ""
        value, interval = _words(quantity[1], found.mean, found.low, found.high)
        return value + f" ({interval.replace(' to ', '–')})" * bool(interval)

    rows = [(name, *(cell((number, each)) for each in measures)) for number, name in review.legend.names.items()]
    return Table("", ["Class", *(measure_title(review, each) for each in measures)], rows)


def group_plot(groups: Groups, measure: int, dpi: int = 300) -> bytes | None:
    """Return a PNG with a panel for each class, or None if no group has a value."""
    legend, scale = groups.review.legend, 100 if measure == SHARE else 1
    panels = [
        DotPanel(
            legend.name(quantity[0]),
            measure_title(groups.review, measure),
            legend.colour(quantity[0]),
            [[scale * value for value in groups.values(key, quantity)] for key in groups.specimens],
            100 if measure == SHARE else math.inf,
        )
        for quantity in _quantities(groups, measure)
    ]
    varying = [at for at, values in enumerate(zip(*groups.specimens, strict=True)) if len(set(values)) > 1] or [0]
    return dot_plot([", ".join(key[at] for at in varying) for key in groups.specimens], panels, dpi) if panels else None


def measure_title(review: Review, measure: int) -> str:
    share = "Volume share (%)" if review.first.solid else "Area share (%)"
    return (share, "Objects in an image", f"Mean diameter ({review.first.unit})")[measure]


def _quantities(groups: Groups, measure: int) -> list[Quantity]:
    return [quantity for quantity, means in groups.means.items() if means and quantity[1] == measure]


def _words(measure: int, *estimate: float) -> tuple[str, str]:
    """Return a value and its interval, all to three digits, or to more if the interval's width needs them."""
    value, low, high = (each * (100 if measure == SHARE else 1) for each in estimate)
    width = 0.0 if math.isnan(low) else high - low
    wanted = (
        digits - 1 - math.floor(math.log10(size)) for digits, size in ((3, max(abs(value), width)), (2, width)) if size
    )
    decimals = min(max([0, *wanted]), MOST_DECIMALS)
    value_text, *ends = (f"{each:,.{decimals}f}".replace("-", "−") for each in (value, low, high))
    return value_text, "" if math.isnan(low) else " to ".join(ends)


def _p(chance: float) -> str:
    return "< 0.001" if chance < 0.001 else f"{chance:.3f}"
