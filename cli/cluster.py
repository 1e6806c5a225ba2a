"""Segment an unpainted image into classes that it suggests itself."""

import argparse
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.clustering import METHODS
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.cli.messages import results
from treebrush.cli.options import add_reading_options
from treebrush.cli.progress import progress
from treebrush.formats.image import Image
from treebrush.formats.images import read_image
from treebrush.formats.legend import Legend
from treebrush.formats.masks import check_mask_path, write_strokes
from treebrush.formats.masks.streaming import TILE_SIDE
from treebrush.formats.outputs import all_or_none
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import same_place
from treebrush.project.project import PaintClass, Project
from treebrush.project.results.writing import Piece, result_writer


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", type=Path)
    add("-o", "--output", metavar="MASK", type=Path, required=True, help="a .png or .tif file")
    add("--classes", metavar="N", type=int, help="how many classes (default: as many as the image suggests)")
    add("--method", choices=METHODS, default="auto", help="; ".join(f"{name}: {job}" for name, job in METHODS.items()))
    add("--strokes-out", metavar="FILE", type=Path, help="also write the safe interiors as strokes, to edit and train")
    add("--plane", metavar="N", type=int, help="which plane of a stack, from 1")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.classes is not None and args.classes < 1:
        raise InputError(f"--classes must be 1 or more, not {args.classes}.")
    image = read_image(args.image, args.pages, args.dataset)
    plane, flat = _plane(image, args.plane), replace(image, stack_axes="", stack_shape=())
    for path in filter(None, (args.output, args.strokes_out)):
        check_mask_path(path, like=flat)
    if args.strokes_out and same_place(args.strokes_out, args.output):
        raise InputError(f"{args.output} is named for both the mask and the strokes. Give each its own name.")

    from treebrush.project.editing.suggesting import suggest  # only now, so that a mistake is told at once

    clustering = suggest(Project(), ImageEntry(args.image), image, plane, args.method)
    try:
        count = clustering.checked_count(args.classes)
    except InputError as error:
        raise InputError(f"{args.image}: {error}") from error
    classes = Project(tuple(map(PaintClass.numbered, range(1, count + 1))))
    legend = Legend(classes.names, classes.colours)
    with all_or_none(args.strokes_out), result_writer(flat, legend, args.output) as put:
        for part in progress(list(Region.whole(image.shape).tiles(TILE_SIDE)), "Writing"):
            put(Piece(part, 0, clustering.mask(count, part)))
        if args.strokes_out:
            write_strokes(args.strokes_out, {0: clustering.strokes(count)}, flat, legend.names, legend.colours)
    print(f"{args.output}: {count} of up to {clustering.most} classes, by {clustering.method}", file=results())


def _plane(image: Image, given: int | None) -> int:
    if given is None and image.planes > 1:
        raise InputError(f"{image.path} is a stack of {image.planes} planes. Choose one with --plane.")
    if given is not None and not 1 <= given <= image.planes:
        raise InputError(f"{image.path} has no plane {given}. Choose one from 1 to {image.planes}.")
    return (given or 1) - 1
