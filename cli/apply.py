"""Apply a model or a project to many images, and measure them."""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from treebrush.cli.messages import results, say, tell_readings
from treebrush.cli.options import (
    add_caption_option,
    add_interval_option,
    add_pattern_option,
    add_reading_options,
    add_size_option,
    frame_interval,
    pixel_size,
    reading_options,
)
from treebrush.cli.progress import progress
from treebrush.formats.tables.group_file import read_groups
from treebrush.project.images.exclusion import remark_on_unshared
from treebrush.project.images.sources import as_in_project, entries_for, inputs_at, left_out_of, with_sub_folders
from treebrush.project.project import Project
from treebrush.project.study import StudyDesign

TICKS = 100  # of the progress bar, which a large image moves too


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model or a project")
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="images, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="for masks and tables")
    parser.add_argument("--posteriors", action="store_true", help="also write each image's posterior maps")
    parser.add_argument("--objects", action="store_true", help="also write a label image of each image's objects")
    parser.add_argument(
        "--format", choices=("png", "tif", "zarr", "nii.gz", "nrrd"), help="of the masks (default: by input)"
    )
    parser.add_argument("--match-brightness", action="store_true", help="undo a drift in exposure")
    parser.add_argument(
        "--exclusion", action=argparse.BooleanOptionalAction, help="use the model's excluded region, or do not"
    )
    add_size_option(parser)
    add_interval_option(parser)
    parser.add_argument("--stack", action="store_true", help="take a folder of numbered slices as one stack")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")
    add_reading_options(parser)
    add_pattern_option(parser)
    add_caption_option(parser)
    study = parser.add_argument_group("the study")
    study.add_argument("--leave-out", nargs="+", default=(), metavar="NAME", help="images that count in no summary")
    study.add_argument("--names", default="", metavar="PATTERN", help="such as {condition}/{sample}_*.tif")
    study.add_argument("--groups", type=Path, metavar="CSV", help="a table of each image's sample, condition and so on")
    study.add_argument("--group-by", default="", metavar="FIELDS", help="such as condition, or folder,time")
    study.add_argument("--specimen", default="", metavar="FIELD", help="what tells specimens apart, or file")


def run(args: argparse.Namespace) -> int:
    size, interval, study = pixel_size(args), frame_interval(args), _study(args)
    inputs = args.inputs if args.stack else with_sub_folders(args.inputs)
    for path in () if args.stack else inputs:
        inputs_at(path)  # a folder without images is told at once

    from treebrush.project.batches.applying import Options
    from treebrush.project.batches.batch import Batch
    from treebrush.project.models import load_with_work

    if args.scheduler:
        logging.disable(logging.ERROR)  # Dask logs tracebacks when it is stopped or cut off
    options = Options(
        args.posteriors, args.match_brightness, args.format, args.exclusion, args.exclude_captions, args.objects
    )
    saved, work = load_with_work(args.model, say)
    project = work.project if work else Project()
    entries = entries_for(inputs, reading_options(args), args.stack, project.images, saved.traits.channels)
    if remark := remark_on_unshared(project.images):
        say(remark)
    entries = [
        replace(entry, pixel_size=size or entry.pixel_size, frame_interval=interval or entry.frame_interval)
        for entry in as_in_project(entries, project.images)
    ]
    tell_readings(entries)
    left_out = () if args.stack else left_out_of(inputs, entries)
    whole = project.study.overruled_by(study)
    batch = Batch(saved, entries, args.output, options, str(args.model), left_out, work=work, study=whole)
    batch.check_study(study)
    counts: Counter[str] = Counter()
    steps = batch.steps(args.scheduler)

    def ticks() -> Iterator[int]:
        shown = 0
        for step in steps:
            if outcome := step.outcome:
                counts[outcome.status] += 1
                for message in outcome.messages:
                    say(message if outcome.status == "failed" else f"{outcome.source.parent / outcome.name}: {message}")
            reached = int(TICKS * step.done / len(batch))
            yield from range(shown, reached)
            shown = reached

    with closing(steps):
        for _ in progress(ticks(), "Segmenting", TICKS):
            pass
    if counts["done"] or counts["kept"]:
        for remark in batch.remarks:
            say(remark)
        print(
            f"{counts['done']} segmented, {counts['kept']} kept, {counts['failed']} failed. Results: {args.output}",
            file=results(),
        )
    return 1 if counts["failed"] else 0


def _study(args: argparse.Namespace) -> StudyDesign:
    by = tuple(filter(None, map(str.strip, args.group_by.split(","))))
    return StudyDesign(
        tuple(args.leave_out), args.names, read_groups(args.groups) if args.groups else (), by, args.specimen
    )
