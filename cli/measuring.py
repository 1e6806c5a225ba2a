"""One mask, measured as the options of `measure` say."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.labels.value_map import name_key
from treebrush.algorithms.objects.counting import PLAIN_COUNTING
from treebrush.algorithms.objects.measures import Marker, Measures
from treebrush.algorithms.objects.options import CleanUp
from treebrush.cli.mask_values import ClassMask
from treebrush.cli.options import frame_interval
from treebrush.cli.regions import measured_region, named_regions
from treebrush.formats.ground import pixel_stretch
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.legend import PIXELS
from treebrush.formats.units import converted, known_unit
from treebrush.project.editing.calibration import size_from_lengths

if TYPE_CHECKING:
    from treebrush.formats.model_file import SavedModel
    from treebrush.formats.tables.mask_reports import MeasuredMask


def measure_one(
    name: str, mask: ClassMask, image: Image | None, model: "SavedModel | None", args: argparse.Namespace
) -> "MeasuredMask":
    from treebrush.formats.tables.mask_reports import NamedRegions, measure_mask

    clean_up = CleanUp(
        min_pixels=args.min_pixels,
        drop=class_numbers(args.drop, mask) if args.drop else None,
        fill=class_numbers(args.fill_holes, mask),
        max_hole_pixels=args.max_hole_pixels,
        split=class_numbers(args.split, mask),
        grow=class_numbers(args.grow, mask),
        max_growth=args.max_growth,
        largest=class_numbers(args.largest, mask),
    )
    # A bare stack of labels does not say whether it runs through space or time, but its image may.
    axes = image.stack_axes if image and image.stack_shape == mask.image.stack_shape else mask.image.stack_axes
    size, source = _pixel_size(name, mask, image, "Z" in axes, args), None
    counting = None
    if model and image:
        from treebrush.project.batches.applying import Application
        from treebrush.project.entry import ImageEntry
        from treebrush.project.images.conversion import Outline

        typed = size if args.pixel_size or not image.pixel_size else None
        application = Application(model, ImageEntry(Path(image.name)), Outline.of(image, typed), image=image)
        source, own = application.source, application.finish.clean_up
        if model.counting != PLAIN_COUNTING and mask.objects is None:
            counting = application.counting
        if not args.split and own.split:
            drop = clean_up.drop if args.min_pixels else ()
            clean_up = replace(clean_up, split=own.split, min_pixels=args.min_pixels or own.min_pixels, drop=drop)
    region = measured_region(args.region, args.exclude, mask.image)
    if mask.known is not None:
        region = mask.known if region is None else mask.known & region
    measured = measure_mask(
        name,
        mask.labels,
        mask.legend,
        size,
        image,
        stack_axes=axes,
        region=region,
        clean_up=clean_up,
        without_objects=class_numbers(args.no_objects, mask),
        zero=mask.zero,
        objects=mask.objects,
        measures=measures_of(args),
        regions=NamedRegions(*named_regions(args.count_in, mask.image)) if args.count_in else None,
        counting=counting,
        stretch=pixel_stretch(mask.image if mask.image.pixel_size or not image else image, size),
        frame_interval=frame_interval(args) or mask.image.frame_interval,
    )
    if model and model.sorter and source:
        from treebrush.project.results.analysis import with_kinds

        if measured.reports[0].dimensions > 2:
            raise InputError(f"{name} is a volume, and objects are sorted only in flat images. Leave out --model.")
        frames = zip(measured.reports, measured.frames, measured.planes.tolist(), strict=True)
        reports = [with_kinds(report, found, model.sorter, source, plane) for report, found, plane in frames]
        return replace(measured, reports=reports)
    return measured


def measures_of(args: argparse.Namespace) -> Measures:
    try:
        markers = tuple(Marker(name, column, float(threshold)) for name, column, threshold in args.marker)
    except ValueError as error:
        raise InputError("--marker takes a name, a column and a number, such as Ki67 mean_intensity 120.") from error
    return Measures(tuple(args.columns), not args.no_border, markers)


def _pixel_size(
    name: str, mask: ClassMask, image: Image | None, solid: bool, args: argparse.Namespace
) -> PixelSize | None:
    size = mask.image.pixel_size or (image.pixel_size if image else None)
    if args.unit in (None, PIXELS):
        return None if args.unit else size
    unit = known_unit(args.unit) or args.unit
    if args.pixel_size:
        size = size_from_lengths(args.pixel_size, unit, size)
    elif size and (factor := converted(1.0, size.unit, unit)):
        size = replace(size, x=size.x * factor, y=size.y * factor, z=size.z and size.z * factor, unit=unit)
    else:
        raise InputError(f"{name} has no pixel size that can be given in {unit}. Add --pixel-size.")
    if solid and size.z is None:
        raise InputError(f"{name} is a volume whose slice spacing is unknown. Give --pixel-size X Y Z.")
    return size


def class_numbers(words: Sequence[str], mask: ClassMask) -> tuple[int, ...]:
    """Those of the named or numbered classes that the mask knows."""
    numbers, names = [], mask.legend.names
    for word in words:
        named = [number for number, name in names.items() if number and name_key(name) == name_key(word)]
        number = int(word) if word.isdecimal() else 0
        numbers += named or ([number] if number and (number in names or number in mask.labels) else [])
    return tuple(numbers)
