"""Find each query's label in a folder of references, and print query,label,distance,checked as CSV."""

import argparse
from pathlib import Path

from treebrush.algorithms.matching.options import BRIGHTNESS, DEFAULT_OPTIONS, MEASURES, SEARCHES, MatchOptions
from treebrush.cli.messages import results, say
from treebrush.cli.options import add_reading_options
from treebrush.cli.progress import progress
from treebrush.cli.references import labelled_files, read_thumbnails
from treebrush.formats.images import images_at
from treebrush.formats.tables.csv_file import print_table

HEADER = "query", "label", "distance", "checked"
DECIMALS = 4


def configure(parser: argparse.ArgumentParser) -> None:
    add, usual = parser.add_argument, DEFAULT_OPTIONS
    add("references", metavar="REFERENCES", type=Path, help="a folder with one sub-folder of images for each label")
    add("queries", metavar="QUERY", nargs="+", help="images, or folders of them")
    add("--measure", choices=MEASURES, default=usual.measure, help="the discrepancy (default: %(default)s)")
    add("--brightness", choices=BRIGHTNESS, default=usual.brightness, help="even out the light (default: %(default)s)")
    add("--grid", type=int, metavar="N", default=usual.grid, help="fragments a side (default: %(default)s)")
    add("--search", choices=SEARCHES, default="auto", help="how references are checked (default: the faster way)")
    add("--threshold", type=float, metavar="RHO", help="the furthest close match (default: set from the references)")
    add("--batch", type=int, metavar="M", help="references checked a step (default: scaled to the library)")
    add("--reduce", action="store_true", help="keep only each label's information centres")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    options = MatchOptions(args.measure, args.brightness, args.grid)
    (files, labels), names = labelled_files(args.references), _query_names(args.queries)
    queries = read_thumbnails([Path(name) for name in names], "queries", args.pages, args.dataset)
    references = read_thumbnails(files, "references", args.pages, args.dataset)

    from treebrush.algorithms.matching.library import Library

    library = Library(references, labels, options, threshold=args.threshold, reduced=args.reduce)
    search = library.faster_search(len(queries)) if args.search == "auto" else args.search
    matches = [library.match(query, search, args.batch) for query in progress(queries, "matching")]
    rows = []
    for name, match in zip(names, matches, strict=True):
        rows.append((name, match.label, round(match.distance, DECIMALS), match.checked))
        if not match.close:
            say(
                f"nothing is close to {name}, so its label is a guess. The nearest reference is "
                f"{files[match.reference]}, at {match.distance:.4g}; the limit is {library.thresholds.close:.4g}."
            )
    print_table(results(), HEADER, rows)


def _query_names(given: list[str]) -> list[str]:
    """A file keeps its name as it was typed."""
    return [str(file) if file != Path(name) else name for name in given for file in images_at(Path(name))]
