"""Rerun a paper's experiment, and write its tables and plots."""

import argparse
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.plots import Pictures, Plot, Table
from treebrush.algorithms.studies import STUDIES
from treebrush.algorithms.studies.outputs import Output
from treebrush.cli.messages import results
from treebrush.cli.progress import progress
from treebrush.cli.references import read_examples
from treebrush.formats.outputs import output_folder
from treebrush.formats.tables.csv_file import write_table

ALL = "all"
WITH_DATA = [name for name, study in STUDIES.items() if study.takes_examples]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", choices=[*STUDIES, ALL], help=f"a study from the list below, or {ALL}")
    parser.add_argument("-o", "--output", metavar="FOLDER", type=Path, required=True, help="created if it is missing")
    parser.add_argument("--quick", action="store_true", help="use a few small images, to try the study out")
    parser.add_argument(
        "--data", metavar="FOLDER", type=Path, help=f"real images, a sub-folder a label, for {', '.join(WITH_DATA)}"
    )
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "studies:\n" + "\n".join(f"  {name:18}{study.summary}" for name, study in STUDIES.items())


def run(args: argparse.Namespace) -> None:
    if args.data and args.name not in (ALL, *WITH_DATA):
        raise InputError(f"The study {args.name} makes its own images. --data is for {', '.join(WITH_DATA)}.")
    examples = read_examples(args.data) if args.data else None
    with output_folder(args.output):
        for name in STUDIES if args.name == ALL else [args.name]:
            steps = progress(STUDIES[name].run(args.quick, examples), name)
            outputs = [output for output in steps if output is not None]
            for output in outputs:
                _write(output, args.output / f"{name}-{output.name}")


def _write(output: Output, stem: Path) -> None:
    from treebrush.formats.pictures.plots import write_figure

    if not isinstance(output, Pictures):
        table = output.table if isinstance(output, Plot) else output
        write_table(f"{stem}.csv", table.header, table.rows)
        print(f"{stem}.csv", file=results())
    if not isinstance(output, Table):
        write_figure(f"{stem}.png", output)
        print(f"{stem}.png", file=results())
