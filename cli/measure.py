"""Measure the classes and objects in masks."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from treebrush.algorithms.errors import InputError
from treebrush.algorithms.objects.options import Zero
from treebrush.cli.mask_values import MaskReader
from treebrush.cli.measuring import class_numbers, measure_one
from treebrush.cli.options import add_reading_options, add_values_option
from treebrush.cli.progress import progress
from treebrush.formats.atomic import replacing
from treebrush.formats.images import images_at, is_folder, read_image
from treebrush.formats.legend import PIXELS
from treebrush.formats.masks import write_numbers
from treebrush.formats.outputs import output_folder, remove_drafts
from treebrush.formats.tables.report_names import NUMBERS_ENDING, REPORT_FILES
from treebrush.formats.units import METRES, known_unit
from treebrush.project.editing.calibration import LENGTHS
from treebrush.project.images.names import folded, images_of

if TYPE_CHECKING:
    from treebrush.formats.model_file import SavedModel
    from treebrush.formats.tables.reports import Report

CLASS_OPTIONS = {
    "--drop": "drop only these classes' small objects (default: all)",
    "--fill-holes": "fill these classes' holes",
    "--split": "count these classes' touching objects apart",
    "--no-objects": "give these classes, such as a matrix, an area but no objects",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("masks", nargs="+", type=Path, metavar="MASK", help="label images, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the tables go")
    parser.add_argument("--images", nargs="+", type=Path, metavar="FILE", help="each mask's image, or folders")
    add_reading_options(parser)
    parser.add_argument("--model", type=Path, help="a model or project whose kinds the objects are sorted into")
    add_values_option(parser, "--values", "the masks'")
    parser.add_argument("--zero", choices=get_args(Zero), help="what pixels of 0 are (default: told from the masks)")

    scale = parser.add_argument_group("scale", "By default it comes from the mask, or else from its image.")
    scale.add_argument("--pixel-size", nargs="+", type=float, metavar="SIZE", help="X, or X Y, or X Y Z")
    scale.add_argument("--unit", help="of the pixel size and the results: nm, um, mm, m, ... or px")

    regions = parser.add_argument_group("regions", "LEFT,TOP,WIDTH,HEIGHT in pixels, or an image that is not 0 inside.")
    regions.add_argument("--exclude", action="append", default=[], metavar="REGION", help="count this nowhere")
    regions.add_argument("--region", action="append", default=[], metavar="REGION", help="measure only this")

    cleaning = parser.add_argument_group("clean-up", "A CLASS is a number or a name.")
    cleaning.add_argument("--min-pixels", type=int, default=0, metavar="N", help="drop objects smaller than this")
    cleaning.add_argument("--max-hole-pixels", type=int, metavar="N", help="fill no hole larger than this")
    for option, text in CLASS_OPTIONS.items():
        cleaning.add_argument(option, nargs="+", action="extend", default=[], metavar="CLASS", help=text)


def run(args: argparse.Namespace) -> None:
    from treebrush.formats.tables.report_files import write_reports
    from treebrush.formats.tables.reports import comparable

    _check_options(args)
    model = _sorting_model(args.model) if args.model else None
    masks = list(dict.fromkeys(mask for path in args.masks for mask in _masks_at(path)))
    sources = [image for path in args.images or () for image in images_at(path)]
    images: list[Path | None] = [None] * len(masks)
    if sources:
        images = [sources[at] for at in images_of(masks, sources, "masks")]
    protect = [*masks, *sources, *args.region, *args.exclude, *([args.model] if args.model else ())]
    # Checking every output against every input would take time that grows with the square of their number.
    at_risk = [path for path in protect if Path(path).resolve().name.casefold().endswith(NUMBERS_ENDING)]
    reader = MaskReader(masks, args.values, args.zero)
    unmatched = {*args.drop, *args.fill_holes, *args.split, *args.no_objects}
    reports: list[Report] = []
    # Every file stays a draft until the last mask is measured.
    with output_folder(args.output), ExitStack() as drafts:
        names, stems = _distinct_names(masks)
        remove_drafts(args.output, (*REPORT_FILES, *(stem + NUMBERS_ENDING for stem in stems)))
        jobs = list(zip(masks, images, names, stems, strict=True))
        for path, image_path, name, stem in progress(jobs, "Measuring"):
            mask = reader.read(path)
            image = None if image_path is None else read_image(image_path, args.pages, args.dataset)
            unmatched -= {word for word in unmatched if class_numbers([word], mask)}
            measured = measure_one(name, mask, image, model, args)
            reports += comparable([*reports[:1], *measured.reports])[-len(measured.reports) :]
            target = args.output / (stem + NUMBERS_ENDING)
            draft = drafts.enter_context(replacing(target, protect if target.is_symlink() else at_risk))
            write_numbers(draft, measured.number_image(), mask.image)
        if unmatched:
            raise InputError(f"No mask has a class {min(unmatched)!r}. Give a class's number, or its name in full.")
        write_reports(args.output, reports, protect)
    count = sum(len(report.objects) for report in reports)
    print(f"Objects: {count:,}. Unit: {reports[0].unit}. Tables: {args.output}", file=sys.stderr)


def _masks_at(path: Path) -> list[Path]:
    """In a folder, the pictures that `apply` and `measure` put beside masks are left out."""
    if not is_folder(path):
        return [path]
    from treebrush.project.batches.ledger import is_reserved

    found = [each for each in images_at(path) if not is_reserved(each.stem) and not each.name.endswith(NUMBERS_ENDING)]
    if not found:
        raise InputError(f"{path} holds no masks. Name masks, or a folder that holds some.")
    return found


def _sorting_model(path: Path) -> "SavedModel":
    from treebrush.project.models import load_model

    model = load_model(path)
    if model.sorter is None:
        raise InputError(f"{path} has learnt no kinds of objects. Click examples in the window's Sort tab, and save.")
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
    if args.max_hole_pixels is not None and not args.fill_holes:
        raise InputError("--max-hole-pixels needs classes to fill. Add --fill-holes.")


def _distinct_names(paths: Sequence[Path]) -> tuple[list[str], list[str]]:
    """What each mask is called in the tables, and a stem for its own file that no other mask gets."""
    uses = Counter(path.name for path in paths)
    stems: dict[str, str] = {}
    for path in paths:
        stem, copy = path.stem, 1
        while folded(stem) in stems:
            copy += 1
            stem = f"{path.stem}-{copy}"
        stems[folded(stem)] = stem
    return [path.name if uses[path.name] == 1 else str(path) for path in paths], list(stems.values())
