"""The options that settle what an image file leaves open, which every command that reads images has."""

import argparse
from typing import get_args

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import PixelSize
from treebrush.formats.images.raster import Pages
from treebrush.formats.units import known_unit
from treebrush.project.editing.calibration import typed_interval, typed_size


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pages", choices=get_args(Pages), help="what an image's pages are, whatever it says")
    parser.add_argument("--dataset", metavar="NAME", help="which image to read from a file that holds several")


def add_interval_option(parser: argparse.ArgumentParser) -> None:
    text = "the time between frames, whatever the files say: 30 s, or 2.5 min"
    parser.add_argument("--frame-interval", nargs=2, metavar=("TIME", "UNIT"), help=text)


def frame_interval(args: argparse.Namespace) -> float | None:
    return typed_interval(" ".join(args.frame_interval)) if args.frame_interval else None


def add_size_option(parser: argparse.ArgumentParser) -> None:
    text = "whatever the files say: 0.5 um, or 0.5x0.5x2 um"
    parser.add_argument("--pixel-size", nargs=2, metavar=("SIZE", "UNIT"), help=text)


def pixel_size(args: argparse.Namespace) -> PixelSize | None:
    if not args.pixel_size:
        return None
    numbers, spelling = args.pixel_size
    if not (unit := known_unit(spelling)):
        raise InputError(f"{numbers} {spelling} is no pixel size. Give a number and a unit, such as 0.25 um.")
    return typed_size(numbers, unit, None)


def add_pattern_option(parser: argparse.ArgumentParser) -> None:
    text = (
        "how files' names give the channel, slice and frame, as in '*_w{c}_z{z}_t{t}.tif', or none (default: guessed)"
    )
    parser.add_argument("--pattern", help=text)


def add_caption_option(parser: argparse.ArgumentParser) -> None:
    text = "leave out a microscope's caption strip, where the file states its height"
    parser.add_argument("--exclude-captions", action="store_true", help=text)


def add_values_option(parser: argparse.ArgumentParser, option: str, whose: str) -> None:
    text = f"what {whose} values are, if that is ambiguous: objects, classes, or as in 0=land,1=water,255=none"
    parser.add_argument(option, metavar="MAP", help=text)


def reading_options(args: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in ("pages", "dataset", "pattern") if (value := getattr(args, name, None))}
