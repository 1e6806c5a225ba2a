"""Finds and measures the objects in one plane or volume of a finished mask, for the window and for batches alike."""

import math

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.objects.counting import Counting
from treebrush.algorithms.objects.finding import Clues, find_objects
from treebrush.algorithms.objects.measures import Measures
from treebrush.algorithms.objects.measuring import Measurements, measure
from treebrush.algorithms.objects.options import CleanUp
from treebrush.formats.ground import pixel_stretch
from treebrush.formats.image import Image
from treebrush.formats.legend import Legend
from treebrush.formats.tables.mask_reports import NamedRegions, read_planes, reported, spacing_of
from treebrush.formats.tables.reports import Report
from treebrush.project.entry import ImageEntry
from treebrush.project.results.finishing import blocks

PIXEL_BYTES = 1 << 30  # of a plane or volume that is read for its intensities


def measured_objects(
    image: Image,
    entry: ImageEntry,
    planes: range,
    mask: Labels,
    certainty: Array,
    counting: Counting,
    clean_up: CleanUp,
) -> Measurements:
    """`mask` and `certainty` are those of these planes. The sizes in `counting` and `clean_up` are this image's."""
    solid, pixels = len(planes) > 1, _pixels(image, planes)
    spacing, region = spacing_of(image.pixel_size, solid)[0], entry.measured.read() > 0 if entry.measured else None
    given = None
    if any(at in entry.objects for at in planes):
        layers = [entry.objects[at].read() if at in entry.objects else np.zeros(image.shape, "u2") for at in planes]
        given = np.stack(layers).reshape(mask.shape)
    clues = Clues(pixels, certainty, given, entry.edits, planes.start)
    numbers = find_objects(mask if region is None else mask * region, counting, clues, clean_up, spacing or ())
    return measure(
        mask,
        spacing,
        pixels,
        region=region,
        clean_up=clean_up.after_finding(),
        without_objects=counting.without_objects,
        objects=numbers,
        stretch=None if solid else pixel_stretch(image, image.pixel_size),
    )


def reported_objects(
    name: str, image: Image, entry: ImageEntry, planes: range, found: Measurements, legend: Legend, measures: Measures
) -> tuple[Measurements, Report]:
    """Return the objects that count, and their report."""
    solid, frames = len(planes) > 1, blocks(image)
    plain = Report(
        name, found.classes, found.objects, spacing_of(image.pixel_size, solid)[1], legend, image.channel_names
    )
    plain = plain.at_frame(planes.start // len(frames[0]), len(frames), image.frame_interval)
    regions = NamedRegions(entry.regions.read(), dict(enumerate(entry.region_names, 1))) if entry.regions else None
    pixels = _pixels(image, planes) if "intensity" in measures.groups else None
    return reported(plain, found, measures, pixels, regions, None if solid else pixel_stretch(image, image.pixel_size))


def is_readable(image: Image, planes: int) -> bool:
    return planes * math.prod(image.shape) * len(image.channel_names) * image.dtype.itemsize <= PIXEL_BYTES


def _pixels(image: Image, planes: range) -> Array | None:
    if not is_readable(image, len(planes)):
        return None
    return read_planes(image, list(planes) if len(planes) > 1 else planes.start)
