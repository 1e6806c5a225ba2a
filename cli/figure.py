"""Draw a mask over its image as a figure for print, with a legend and a scale bar."""

import argparse
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.cli.mask_values import MaskReader
from treebrush.cli.measuring import class_numbers
from treebrush.cli.options import (
    add_pattern_option,
    add_reading_options,
    add_size_option,
    add_values_option,
    pixel_size,
    reading_options,
)
from treebrush.formats.pictures.figure_style import COLUMN_WIDE, FigureStyle
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="an image, or a folder of its slices or channels")
    parser.add_argument("mask", type=Path, metavar="MASK", help="its label image")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FIGURE", help=".png, .tif or .jpg")
    parser.add_argument("--outlines", action="store_true", help="draw the classes' outlines (default: filled)")
    parser.add_argument("--width", type=float, default=COLUMN_WIDE.width, metavar="MM", help="(default: %(default)g)")
    parser.add_argument("--dpi", type=int, default=COLUMN_WIDE.dpi, metavar="N", help="(default: %(default)d)")
    parser.add_argument("--hide", nargs="+", default=[], metavar="CLASS", help="leave these classes bare")
    parser.add_argument("--plane", type=int, metavar="N", help="the slice or frame of a stack, from 1")
    add_size_option(parser)
    add_values_option(parser, "--values", "the mask's")
    add_reading_options(parser)
    add_pattern_option(parser)


def run(args: argparse.Namespace) -> None:
    from treebrush.formats.pictures.print_figure import write_print_figure

    style, size = FigureStyle(args.width, args.dpi, args.outlines), pixel_size(args)
    image = open_source(ImageEntry(args.image, reading_options(args)))
    mask = MaskReader([args.mask], args.values, None).read(args.mask)
    if mask.image.shape != image.shape:
        raise InputError(f"{args.mask} is {size_text(mask.image.shape)}, but {args.image} {size_text(image.shape)}.")
    if mask.image.planes != image.planes:
        raise InputError(
            f"{args.mask} has {mask.image.planes} slices or frames, but {args.image} has {image.planes}. "
            "Say how to read the image with --pages or --pattern."
        )
    plane = 1 if args.plane is None and image.planes == 1 else args.plane or 0
    if not 1 <= plane <= image.planes:
        raise InputError(f"Say which slice or frame of {args.image} to draw, with --plane from 1 to {image.planes}.")
    if unknown := [word for word in args.hide if not class_numbers([word], mask)]:
        raise InputError(f"{args.mask} has no class {unknown[0]!r}. Give a class's number, or its name in full.")
    labels = mask.labels.reshape(-1, *image.shape)[plane - 1]
    shown, inputs = labels * ~np.isin(labels, class_numbers(args.hide, mask)), (args.image, args.mask, *image.files)
    write_print_figure(args.output, image, shown, mask.legend, size or mask.image.pixel_size, style, inputs, plane - 1)
