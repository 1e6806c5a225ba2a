"""Measure the classes and objects in masks."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measures import GROUPS
from treebrush.algorithms.objects.options import Zero
from treebrush.cli.mask_values import MaskReader
from treebrush.cli.measuring import class_numbers, measure_one, measures_of
from treebrush.cli.messages import say, tell_readings
from treebrush.cli.options import (
    add_interval_option,
    add_pattern_option,
    add_reading_options,
    add_values_option,
    reading_options,
)
from treebrush.cli.progress import progress
from treebrush.cli.regions import split_name
from treebrush.formats.images import images_at, is_folder, stem_of
from treebrush.formats.legend import PIXELS
from treebrush.formats.manifest import Draft, locked_manifest
from treebrush.formats.masks import write_numbers, write_posteriors
from treebrush.formats.tables.report_names import image_files, report_files
from treebrush.formats.units import METRES, known_unit
from treebrush.project.batches.file_names import is_reserved
from treebrush.project.editing.calibration import LENGTHS
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import pairing_names
from treebrush.project.images.names import distinct_names, folded, images_of
from treebrush.project.images.sources import entries_with, inputs_at, open_source

if TYPE_CHECKING:
    from treebrush.formats.model_file import SavedModel
    from treebrush.formats.tables.reports import Report

CLASS_OPTIONS = {
    "--drop": "drop only these classes' small objects (default: all)",
    "--fill-holes": "fill these classes' holes",
    "--split": "count these classes' touching objects apart",
    "--grow": "grow these classes' objects over what has no objects, until they meet",
    "--largest": "count only the largest object of each of these classes",
    "--no-objects": "give these classes, such as a matrix, an area but no objects",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("masks", nargs="+", type=Path, metavar="MASK", help="label images, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the tables go")
    parser.add_argument("--images", nargs="+", type=Path, metavar="FILE", help="each mask's image, or folders")
    add_reading_options(parser)
    add_pattern_option(parser)
    parser.add_argument("--model", type=Path, help="a model or project whose examples classify the objects")
    add_interval_option(parser)
    add_values_option(parser, "--values", "the masks'")
    parser.add_argument("--zero", choices=get_args(Zero), help="what pixels of 0 are (default: told from the masks)")

    scale = parser.add_argument_group("scale", "By default it comes from the mask, or else from its image.")
    scale.add_argument("--pixel-size", nargs="+", type=float, metavar="SIZE", help="X, or X Y, or X Y Z")
    scale.add_argument("--unit", help="of the pixel size and the results: nm, um, mm, m, ... or px")

    regions = parser.add_argument_group("regions", "LEFT,TOP,WIDTH,HEIGHT in pixels, or an image that is not 0 inside.")
    regions.add_argument("--exclude", action="append", default=[], metavar="REGION", help="count this nowhere")
    regions.add_argument("--region", action="append", default=[], metavar="REGION", help="measure only this")
    regions.add_argument(
        "--count-in", action="append", default=[], metavar="NAME=REGION",
        help="count each object in one named region; a mask without NAME= gives a region for each of its classes",
    )  # fmt: skip

    tables = parser.add_argument_group("tables")
    tables.add_argument("--columns", nargs="+", default=[], choices=GROUPS, help="measure these too")
    tables.add_argument("--no-border", action="store_true", help="leave out the objects that touch the border")
    tables.add_argument(
        "--marker", nargs=3, action="append", default=[], metavar=("NAME", "COLUMN", "THRESHOLD"),
        help="count the objects whose value in a column is at least the threshold",
    )  # fmt: skip

    cleaning = parser.add_argument_group("clean-up", "A CLASS is a number or a name.")
    cleaning.add_argument("--min-pixels", type=int, default=0, metavar="N", help="drop objects smaller than this")
    cleaning.add_argument("--max-hole-pixels", type=int, metavar="N", help="fill no hole larger than this")
    cleaning.add_argument("--max-growth", type=int, metavar="N", help="grow no object by more pixels than this")
    for option, text in CLASS_OPTIONS.items():
        cleaning.add_argument(option, nargs="+", action="extend", default=[], metavar="CLASS", help=text)


def run(args: argparse.Namespace) -> None:
    from treebrush.algorithms.objects.thickness import thickness_map
    from treebrush.formats.tables.report_files import write_reports
    from treebrush.formats.tables.reports import comparable

    _check_options(args)
    model = _sorting_model(args.model) if args.model else None
    masks = list(dict.fromkeys(mask for path in args.masks for mask in _masks_at(path)))
    sources = [image for path in args.images or () for image in images_at(path)]
    images: list[ImageEntry | None] = [None] * len(masks)
    if sources:
        tell_readings(entries := entries_with(sources, reading_options(args), len(masks)))
        images = [entries[at] for at in images_of(masks, pairing_names(entries), "masks")]
    counted_in = [split_name(text)[1] for text in args.count_in]
    inputs = {os.path.realpath(path) for path in (*masks, *sources, *args.region, *args.exclude, *counted_in)}
    reader = MaskReader(masks, args.values, args.zero)
    unmatched = {*args.drop, *args.fill_holes, *args.split, *args.grow, *args.largest, *args.no_objects}
    reports: list[Report] = []
    names, stems, parts = distinct_names(masks), _distinct_stems(masks), set[str]()
    measures = measures_of(args)
    outputs = [*report_files(measures), *(name for stem in stems for name in image_files(stem, measures))]
    for path in (args.output / name for name in outputs):
        if os.path.realpath(path) in inputs:
            raise InputError(f"{path} is one of the inputs, and would be replaced. Choose another folder.")
    with locked_manifest(args.output) as manifest:
        manifest.check(outputs)
        draft = manifest.new_folder()
        jobs = list(zip(masks, images, names, stems, strict=True))
        for path, entry, name, stem in progress(jobs, "Measuring"):
            if os.path.realpath(path) in parts:  # of a multi-file mask that is measured already
                continue
            mask = reader.read(path)
            parts.update(map(os.path.realpath, mask.image.parts))
            image = None if entry is None else open_source(entry)
            unmatched -= {word for word in unmatched if class_numbers([word], mask)}
            measured = measure_one(name, mask, image, model, args)
            reports += comparable([*reports[:1], *measured.reports])[-len(measured.reports) :]
            numbers, *thickness = (draft / each for each in image_files(stem, measures))
            write_numbers(numbers, measured.number_image(), mask.image)
            for each in thickness:
                write_posteriors(each, measured.stacked(thickness_map)[..., None], mask.image, ["Thickness"])
        if unmatched:
            raise InputError(f"No mask has a class {min(unmatched)!r}. Give a class's number, or its name in full.")
        write_reports(draft, reports)
        manifest.publish(Draft.of(draft))
    count = sum(len(report.objects) for report in reports)
    print(f"Objects: {count:,}. Unit: {reports[0].unit}. Tables: {args.output}", file=sys.stderr)


def _masks_at(path: Path) -> list[Path]:
    """In a folder, the pictures that `apply` and `measure` put beside masks are left out."""
    if not is_folder(path):
        return [path]
    found = [each for each in inputs_at(path) if not is_reserved(stem_of(each))]
    if not found:
        raise InputError(f"{path} holds no masks. Name masks, or a folder that holds some.")
    return found


def _sorting_model(path: Path) -> "SavedModel":
    from treebrush.project.models import load_model

    model = load_model(path, say)
    if model.sorter is None:
        raise InputError(
            f"{path} has learnt no types of objects. Click examples in the window's Classify tab, and save."
        )
    return model


def _check_options(args: argparse.Namespace) -> None:
    if args.unit not in (None, PIXELS) and not known_unit(args.unit):
        raise InputError(f"There is no unit {args.unit!r}. Use one of {', '.join(METRES)}, um or {PIXELS}.")
    if args.pixel_size and args.unit in (None, PIXELS):
        raise InputError("--pixel-size needs a unit of length. Add --unit um, for example.")
    least, most = LENGTHS
    if args.pixel_size and (len(args.pixel_size) > 3 or not all(least < size < most for size in args.pixel_size)):
        raise InputError("--pixel-size takes one to three numbers above 0: X, or X Y, or X Y Z.")
    if args.model and not args.images:
        raise InputError("--model sorts objects by their pixels too. Add --images.")
    if args.drop and not args.min_pixels:
        raise InputError("--drop needs a size. Add --min-pixels.")
    if args.max_growth is not None and not args.grow:
        raise InputError("--max-growth needs classes to grow. Add --grow.")
    if "intensity" in args.columns and not args.images:
        raise InputError("--columns intensity reads the images. Add --images.")
    if args.max_hole_pixels is not None and not args.fill_holes:
        raise InputError("--max-hole-pixels needs classes to fill. Add --fill-holes.")


def _distinct_stems(paths: Sequence[Path]) -> list[str]:
    """For each mask, a stem for its own file that no other mask gets."""
    stems: dict[str, str] = {}
    for path in paths:
        stem, copy = stem_of(path), 1
        while folded(stem) in stems:
            copy += 1
            stem = f"{stem_of(path)}-{copy}"
        stems[folded(stem)] = stem
    return list(stems.values())
