"""Train a model on a project, or on images and their strokes, and save it for `treebrush apply`."""

import argparse
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.tuning.plan import Plan
from treebrush.cli import learning
from treebrush.cli.messages import say, tell_readings
from treebrush.cli.options import add_pattern_option, add_reading_options, add_values_option, reading_options
from treebrush.formats.atomic import check_target
from treebrush.formats.images import IMAGE_SUFFIXES, images_at, suffix_of
from treebrush.project.editing.from_strokes import painted_project
from treebrush.project.images.exclusion import remark_on_unshared
from treebrush.project.images.sources import entries_with, open_source
from treebrush.project.project import Project, plan_of
from treebrush.project.storing.project_file import PROJECT_SUFFIX
from treebrush.project.storing.reopening import ILASTIK_SUFFIX, reopen


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IMAGE", help="images, or one project (also .ilp)")
    parser.add_argument("--strokes", nargs="+", type=Path, metavar="FILE", help="one for each image, or folders")
    add_values_option(parser, "--values", "the strokes'")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="MODEL", help="such as steel.tbmodel")
    learning.add_tuning_options(parser)
    parser.add_argument("--stack", action="store_true", help="take a folder of numbered slices as one stack")
    add_reading_options(parser)
    add_pattern_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.values is not None and not args.strokes:
        raise InputError("--values is for files of strokes. Add --strokes, or leave it out.")
    strokes = [file for path in args.strokes or () for file in images_at(path)]
    plan, protect = learning.read_plan(args), [*args.inputs, *strokes, args.settings]
    check_target(args.output, protect)
    if args.output.suffix.lower() in (*IMAGE_SUFFIXES, PROJECT_SUFFIX, ILASTIK_SUFFIX):
        raise InputError(f"{args.output} is named like an image or a project. End a model's name in .tbmodel.")
    project, due = _from_strokes(args, strokes, plan) if strokes else _from_file(args, plan)
    learning.warn_of_gaps(project)
    if remark := remark_on_unshared(project.images):
        say(remark)

    from treebrush.formats.model_file import write_model  # only now, so that a mistake is told at once
    from treebrush.project.workbench import Workbench

    workbench = Workbench()
    project = learning.tune(workbench, project, None if args.no_tune else due)
    write_model(args.output, workbench.model(project), [*protect, *(entry.path for entry in project.images)])


def _from_strokes(args: argparse.Namespace, strokes: list[Path], plan: Plan) -> tuple[Project, Plan]:
    entries = entries_with(args.inputs, reading_options(args), len(strokes), args.stack)
    tell_readings(entries)
    return replace(painted_project(entries, strokes, open_source, args.values), settings=plan.start), plan


def _from_file(args: argparse.Namespace, plan: Plan) -> tuple[Project, Plan | None]:
    """The project, and how it is still to be tuned. A tuned one keeps its settings, as it does in the window."""
    path = args.inputs[0]
    if args.inputs[1:] or path.is_dir() or suffix_of(path) in IMAGE_SUFFIXES:
        raise InputError(f"{path} needs its strokes. Add --strokes, with one file for each image.")
    project, untuned = reopen(path, say)
    if len(project.painted) < 2:
        raise InputError(f"{path} has strokes of fewer than two classes. Paint at least two, and save it.")
    project = project.with_settings_by_hand(**{name: getattr(plan.start, name) for name in plan.locked})
    if args.scheme not in (None, project.scheme):
        project, untuned = replace(project, scheme=plan.scheme), True
    return project, plan_of(project) if untuned else None
