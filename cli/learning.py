"""The options and steps that `segment` and `train` share."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.tuning.plan import DEFAULT_SCHEME, Plan
from treebrush.algorithms.tuning.schemes import SCHEMES
from treebrush.cli.messages import say
from treebrush.cli.progress import progress
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import source_warnings
from treebrush.project.project import Project

if TYPE_CHECKING:
    from treebrush.project.workbench import Workbench


def add_tuning_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-tune", action="store_true", help="use the settings as they are")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="JSON; tuning leaves the settings in it alone")
    parser.add_argument("--deep", action="store_true", help="add pretrained features; needs the deep extra")
    parser.add_argument("--scheme", choices=SCHEMES, help="how q and the weights are tuned")


def read_plan(args: argparse.Namespace) -> Plan:
    plan = _plan_in_file(args)
    return replace(plan, start=replace(plan.start, deep=True), locked=plan.locked | {"deep"}) if args.deep else plan


def _plan_in_file(args: argparse.Namespace) -> Plan:
    scheme = args.scheme or DEFAULT_SCHEME
    if args.settings is None:
        return Plan(scheme=scheme)
    example = 'Write it like {"smoothing": 12, "repetitions": 2}.'
    try:
        values = json.loads(args.settings.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{args.settings} is not JSON ({error}). {example}") from error
    if not isinstance(values, dict):
        raise InputError(f"{args.settings} does not give settings by name. {example}")
    try:
        return Plan(Settings.from_dict(values), frozenset(values), scheme)
    except InputError as error:
        raise InputError(f"{args.settings}: {error}") from error


def tune(
    workbench: "Workbench", project: Project, plan: Plan | None, truth: tuple[ImageEntry, int, Strokes] | None = None
) -> Project:
    from treebrush.project.workbench import tuned

    return tuned(project, plan, progress(workbench.tuning(project, plan, truth), "Tuning")) if plan else project


def warn_of_gaps(project: Project) -> None:
    for entry in project.images:
        for warning in source_warnings(entry):
            say(f"{entry.path}: {warning}")
