"""The files beside a picture from which GDAL takes its place on the map and its missing pixels.

As in GDAL, NAME.aux.xml overrules the picture's own tags, and a world file counts only if neither gives a place.
A sidecar that makes no sense is passed over. An electron microscope's header counts among them.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from treebrush.formats.image import UNPLACED, GeoReference, TiffTag, Transform
from treebrush.formats.images import geotiff
from treebrush.formats.images.raster import Raster
from treebrush.formats.images.sem_headers import fields_in, header_beside, with_header


def sidecars_of(path: Path) -> tuple[Path, ...]:
    return tuple(filter(None, (*_sidecars(path), header_beside(path))))


def with_sidecars(raster: Raster, path: Path) -> Raster:
    if header := header_beside(path):
        raster = replace(with_header(raster, fields_in(header)), sidecars=(*raster.sidecars, header))
    found = auxiliary, world, projection, mask = _sidecars(path)
    if not any(found):
        return raster
    stated = ElementTree.Element("PAMDataset")
    with suppress(ElementTree.ParseError):
        stated = ElementTree.parse(auxiliary).getroot() if auxiliary else stated
    with suppress(ValueError):
        raster = _with_bands(raster, stated)
    if mask and not raster.valid:
        from treebrush.formats.images.tiff import read_tiff

        valid = replace(read_tiff(mask), orientation=raster.orientation, geo=None)
        raster = replace(raster, valid=valid) if valid.shape == raster.shape else raster
    geo = _reference(raster, stated, world, projection)
    placement = UNPLACED if geo else raster.placement
    return replace(raster, geo=geo, placement=placement, sidecars=(*raster.sidecars, *filter(None, found)))


def _sidecars(path: Path) -> tuple[Path | None, ...]:
    """The auxiliary file, the world file, Esri's projection file and the mask."""

    def first(start: str, *endings: str) -> Path | None:
        names = (start + spelt for ending in endings for spelt in (ending, ending.upper()))
        return next(filter(os.path.isfile, map(path.with_name, names)), None)

    suffix = path.suffix.lower()
    return (
        first(path.name, ".aux.xml"),
        first(path.stem, f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld") if suffix else None,
        first(path.stem, ".prj"),
        first(path.name, ".msk"),
    )


def _with_bands(raster: Raster, stated: ElementTree.Element) -> Raster:
    bands = {int(band.get("band", 0)): band for band in stated.iterfind("PAMRasterBand")}
    count = raster.levels[0].shape[raster.axes.index("S")] if "S" in raster.axes else 1
    values = [geotiff.nodata(bands[number].findtext("NoDataValue")) for number in sorted(bands)]
    known = tuple(value for value in values if value is not None)
    if len(known) == count and len(set(map(repr, known))) > 1:
        raster = replace(raster, nodata=None, nodata_colour=known)
    elif known:
        raster = replace(raster, nodata=known[0])
    if colour := geotiff.nodata_colour(stated.iterfind("Metadata/MDI"), "key"):
        raster = replace(raster, nodata_colour=colour)
    return raster


def _reference(
    raster: Raster, stated: ElementTree.Element, world: Path | None, projection: Path | None
) -> GeoReference | None:
    own = raster.geo or (raster.note.geo if raster.note else None)
    transform = _from_gdal(stated.findtext("GeoTransform", "")) or (own.transform if own else None)
    transform = transform or (_from_world_file(world.read_text("utf-8-sig", "replace")) if world else None)
    if transform is None:
        return None
    tags = own.tags if own else raster.placement.tiff_tags
    system: tuple[TiffTag, ...] = geotiff.system_tags(text) if (text := stated.findtext("SRS")) else ()
    system = system or tuple(tag for tag in tags if tag[0] in geotiff.SYSTEM_TAGS)
    system = system or (geotiff.system_tags(projection.read_text("utf-8-sig", "replace")) if projection else ())
    geo = geotiff.placed(transform, system)
    # The sidecar of one of our PNGs only repeats its note, which has the first file's very tags.
    repeats = raster.note and own and geo and geo.transform == own.transform and own.epsg in (None, geo.epsg)
    return own if repeats or geo is None else geo


def _from_gdal(text: str) -> Transform | None:
    with suppress(ValueError):
        c, a, b, f, d, e = map(float, text.split(","))
        return a, b, c, d, e, f
    return None


def _from_world_file(text: str) -> Transform | None:
    """Its last two lines place the first pixel's centre. Some are written with decimal commas."""
    with suppress(ValueError):
        a, d, b, e, x, y = map(float, text.replace(",", ".").split()[:6])
        return a, b, x - (a + b) / 2, d, e, y - (d + e) / 2
    return None
