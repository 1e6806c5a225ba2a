"""Every export of one image's final result: in one go if it is small, else tile by tile."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats import masks, outlines
from treebrush.formats.atomic import check_target, replacing
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.legend import PIXELS, Legend
from treebrush.formats.pictures.figure_style import FigureStyle
from treebrush.formats.pictures.overlay import write_overlay
from treebrush.formats.pictures.print_figure import write_print_figure
from treebrush.formats.tables.report_files import write_reports
from treebrush.formats.tables.report_names import image_files, table_paths
from treebrush.project.entry import ImageEntry
from treebrush.project.images.thinning import paste_thinned
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser, Analysis
from treebrush.project.results.finishing import WHOLE_PIXELS, blocks, check_fits_whole, pixel_count
from treebrush.project.results.writing import mask_writer, posteriors_writer

OVERLAY_PIXELS = 32_000_000  # a larger image is thinned
GEOJSON_SUFFIXES = (".geojson", ".json")


@dataclass(frozen=True)
class Exports:
    """Each method checks its path before the long work, and writes all of its files or none."""

    analyser: Analyser
    project: Project
    entry: ImageEntry
    plane: int = 0  # for what shows one slice: the overlay and the outlines
    protect: tuple[Path, ...] = ()

    @property
    def _image(self) -> Image:
        return self.analyser.masks.scaled(self.project, self.entry)

    def mask(self, path: Path) -> None:
        masks.check_mask_path(path, self.protect, self._image)
        with mask_writer(path, self._image, Legend(self.project.names, self.project.colours)) as put:
            for tile in self.analyser.masks.tiles(self.project, self.entry):
                put(*tile)
            check_cancelled()

    def class_masks(self, path: Path) -> list[Path]:
        check_fits_whole(self._image, "a mask per class", "Export the mask, which holds every class.")
        masks.check_mask_path(path, self.protect, self._image)
        mask = self.analyser.masks.whole(self.project, self.entry)
        check_cancelled()
        used = {*self.project.painted, *(n for each in self.entry.touch_ups.values() for n in each.counts)}
        names = {number: name for number, name in self.project.names.items() if number in used}
        return masks.write_class_masks(path, mask, self._image, names, self.protect)

    def posteriors(self, path: Path) -> None:
        """The engine's own, which neither clean-up nor touch-ups change; 0 in the excluded region."""
        image, names = self._image, [self.project.names[number] for number in self.project.painted]
        masks.check_values_path(path, self.protect, image)
        with posteriors_writer(path, image, names) as put:
            for piece, plane in self.analyser.masks.pieces(self.project, self.entry):
                put(piece.region, piece.posteriors, plane)

    def overlay(self, path: Path, render: Callable[[Array], Array], style: FigureStyle | None = None) -> None:
        """`render` turns (h, w, C) pixels into (h, w, 3) uint8. `style` is for print.

        The background and hidden classes are left bare.
        """
        check_target(path, self.protect)
        image, project = self._image, self.project
        step = math.ceil(math.sqrt(math.prod(image.shape) / OVERLAY_PIXELS))
        view, size = Region.whole(image.shape, step), image.pixel_size or PixelSize(1, 1, PIXELS, "")
        mask = self._thinned(view)
        hidden = [each.number for each in project.classes if not each.visible]
        mask = mask * ~np.isin(mask, [*hidden, self.analyser.counting(project).background or 0])
        rendering, legend = render(image.read(view, self.plane)), Legend(project.names, project.colours)
        check_cancelled()
        size = replace(size, x=size.x * step, y=size.y * step)
        if style:
            write_print_figure(path, rendering, mask, legend, size, style, self.protect)
        else:
            write_overlay(path, rendering, mask, legend, size, protect=self.protect)

    def outlines(self, path: Path, reader: Literal["qupath", "map", "imagej"]) -> None:
        check_target(path, self.protect)
        geo = self._image.geo
        if reader != "imagej" and path.suffix.lower() not in GEOJSON_SUFFIXES:
            raise InputError(f"{path} would not be recognised as GeoJSON. End it in {GEOJSON_SUFFIXES[0]}.")
        if reader == "map" and geo is None:
            raise InputError(f"{self._image.name} has no place on a map. Export the outlines for QuPath, in pixels.")
        analysis = self._analysis(self.plane, flat=True)
        found, legend, kinds = analysis.measurements, analysis.report.legend, analysis.report.kinds
        place = map(int, np.unravel_index(self.plane, self._image.stack_shape or (1,)))
        plane, turn = dict(zip(self._image.stack_axes.lower(), place, strict=False)), self._image.fiji_orientation
        if reader == "map" and geo:
            outlines.write_map_geojson(path, found, legend, geo, self.protect, kinds)
        elif reader == "imagej":
            outlines.write_imagej_rois(path, found, legend, self.protect, kinds, turn, plane)
        else:
            outlines.write_qupath_geojson(path, found, legend, self.protect, kinds, plane, turn)

    def tables(self, folder: Path) -> list[Path]:
        """The files of `treebrush measure`."""
        measures, reports, maps = self.project.measures, [], list[Array]()
        paths = table_paths(folder, self.entry.stem, measures)
        for path in paths:
            check_target(path, self.protect)
        numbers, *thickness = (folder / name for name in image_files(self.entry.stem, measures))

        def number_image(analysis: Analysis) -> Array:
            reports.append(analysis.report)
            if thickness:
                maps.append(analysis.thickness)
            return analysis.measurements.number_image

        image = self._stacked(number_image)
        with ExitStack() as files:
            masks.write_numbers(files.enter_context(replacing(numbers, self.protect)), image, self._image)
            for path in thickness:
                draft = files.enter_context(replacing(path, self.protect))
                masks.write_posteriors(draft, np.stack(maps).reshape(*image.shape, 1), self._image, ["Thickness"])
            write_reports(folder, reports, self.protect)
        return paths

    def objects(self, path: Path) -> None:
        """A label image of the objects, with the numbers of their table."""
        masks.check_values_path(path, self.protect, self._image)
        masks.write_numbers(path, self._stacked(lambda each: each.measurements.number_image), self._image, self.protect)

    def kinds(self, path: Path) -> None:
        masks.check_mask_path(path, self.protect, self._image)

        legends = []

        def kind_image(analysis: Analysis) -> Array:
            if analysis.report.kinds is None:
                raise InputError(
                    "No object has a type yet. Click examples under Classify, on an image that is no volume."
                )
            legends.append(analysis.report.kinds.legend)
            return analysis.kind_image()

        image = self._stacked(kind_image)
        masks.write_mask(path, image, self._image, legends[0].names, legends[0].colours, self.protect)

    def _analysis(self, plane: int, flat: bool = False) -> Analysis:
        measured = self.analyser.measured(self.project, self.entry, plane, flat)
        return self.analyser.sorted(self.project, self.entry, measured)

    def _stacked(self, draw: Callable[[Analysis], Array]) -> Array:
        image = self._image
        if image.planes > 1:
            self.analyser.masks.gather(self.project, self.entry)
        parts = [draw(self._analysis(planes.start)) for planes in blocks(image)]
        check_cancelled()
        return np.stack(parts).reshape(*image.stack_shape, *image.shape)

    def _thinned(self, view: Region) -> Array:
        source, step = self.analyser.masks, view.step
        if view.step == 1 or pixel_count(self._image) <= WHOLE_PIXELS:
            return source.plane(self.project, self.entry, self.plane)[view.slices]
        small = np.zeros(view.shape, np.uint16)
        for region, mask, plane in source.tiles(self.project, self.entry):
            if plane == self.plane:
                paste_thinned(small, step, region, mask)
        return small
