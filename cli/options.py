"""The options that settle what an image file leaves open, which every command that reads images has."""

import argparse
from typing import get_args

from treebrush.formats.images.raster import Pages


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pages", choices=get_args(Pages), help="what an image's pages are, whatever it says")
    parser.add_argument("--dataset", metavar="NAME", help="which image to read from a file that holds several")


def add_values_option(parser: argparse.ArgumentParser, option: str, whose: str) -> None:
    text = f"what {whose} values are, if that is ambiguous: objects, classes, or as in 0=land,1=water,255=none"
    parser.add_argument(option, metavar="MAP", help=text)


def reading_options(args: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in ("pages", "dataset") if (value := getattr(args, name))}
