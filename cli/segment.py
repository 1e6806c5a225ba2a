"""Segment one image, stack or folder of slices from a file of strokes."""

import argparse
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.labels.meaning import Meaning
from treebrush.algorithms.labels.value_map import value_map
from treebrush.cli import learning
from treebrush.cli.messages import say, tell_readings
from treebrush.cli.options import (
    add_caption_option,
    add_pattern_option,
    add_reading_options,
    add_values_option,
    reading_options,
)
from treebrush.cli.progress import progress
from treebrush.formats.image import Image
from treebrush.formats.images import is_folder
from treebrush.formats.legend import Legend
from treebrush.formats.masks import check_mask_path, check_values_path
from treebrush.formats.name_patterns import NO_PATTERN
from treebrush.formats.outputs import remove_drafts
from treebrush.formats.strokes import AmbiguousLabels, read_labels, settled
from treebrush.project.editing.from_strokes import painted_project
from treebrush.project.editing.importing import truth_meaning, with_truth
from treebrush.project.entry import ImageEntry
from treebrush.project.images.exclusion import caption_of
from treebrush.project.images.names import same_place
from treebrush.project.images.sources import open_source
from treebrush.project.project import Project
from treebrush.project.results.writing import Piece, result_writer


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="an image, or a folder of its slices or channels")
    parser.add_argument("--strokes", required=True, type=Path, metavar="FILE", help="a label image or a painting")
    add_values_option(parser, "--values", "the strokes'")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="MASK", help=".png, .tif, .zarr, .nii.gz, .nrrd"
    )
    parser.add_argument("--posteriors", type=Path, metavar="FILE", help="also write the posterior maps: .tif or .zarr")
    learning.add_tuning_options(parser)
    parser.add_argument("--truth", type=Path, metavar="MASK", help="tune against this mask, not held-out strokes")
    add_values_option(parser, "--truth-values", "the truth's")
    add_reading_options(parser)
    add_pattern_option(parser)
    add_caption_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.truth and args.no_tune:
        raise InputError("--truth is for tuning, which --no-tune turns off. Leave one of them out.")
    if args.truth_values is not None and not args.truth:
        raise InputError("--truth-values is for a truth mask. Add --truth, or leave it out.")
    plan, entry = learning.read_plan(args), _entry(args)
    tell_readings([entry])
    image, inputs = open_source(entry), (args.strokes, args.settings, args.truth)
    if args.exclude_captions:
        entry = replace(entry, excluded=caption_of(image))
    elif image.caption_rows:
        say(f"{args.image}: its caption strip is segmented too. Add --exclude-captions to leave it out.")
    check_mask_path(args.output, inputs, image)
    if args.posteriors:
        check_values_path(args.posteriors, inputs, image)
        if same_place(args.posteriors, args.output):
            raise InputError(f"{args.output} cannot hold both the mask and the posteriors. Give each its own name.")
    project = replace(painted_project([entry], [args.strokes], lambda _: image, args.values), settings=plan.start)
    (entry,) = project.images
    truth = (entry, *_truth(args.truth, args.truth_values, image, project)) if args.truth else None
    learning.warn_of_gaps(project)

    from treebrush.project.workbench import Workbench  # only now, so that a mistake is told at once

    workbench = Workbench(lambda _: image)
    project = learning.tune(workbench, project, None if args.no_tune else plan, truth)
    count, pieces = workbench.pieces(project, entry)
    for path in filter(None, (args.output, args.posteriors)):
        remove_drafts(path.parent, [path.name])
    with result_writer(image, Legend(project.names, project.colours), args.output, args.posteriors) as put:
        for result, plane in progress(pieces, "Segmenting", count):
            put(Piece(result.region, plane, result.mask, result.posteriors))


def _entry(args: argparse.Namespace) -> ImageEntry:
    """With a pattern, one file stands for all of its image."""
    options = reading_options(args)
    if args.pattern == NO_PATTERN and not is_folder(args.image):
        del options["pattern"]
    return ImageEntry(args.image, options)


def _truth(path: Path, values: str | None, image: Image, project: Project) -> tuple[int, Strokes]:
    """The plane on which the most is known, and its classes."""
    given, (entry,) = None if values is None else value_map(values), project.images
    file = read_labels(path, image, project.names, given)
    meaning = truth_meaning(project, entry, file) if given is None else Meaning(values=settled([file], given))
    if meaning.doubt:
        raise AmbiguousLabels(path, meaning, "--truth-values")
    planes = with_truth(project, entry.id, file.strokes(meaning.values, project.names)).images[0].truth
    known = {at: sum(each.counts.get(number, 0) for number in project.painted) for at, each in planes.items()}
    if not any(known.values()):
        raise InputError(f"{path} holds none of the strokes' classes. Give its values theirs with --truth-values.")
    plane = max(known, key=known.__getitem__)
    return plane, planes[plane]
