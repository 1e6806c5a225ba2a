"""Exports. Each waits for the final result and writes it off the GUI thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QStandardPaths
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QToolButton

from treebrush.formats import masks
from treebrush.formats.composite import rendering
from treebrush.formats.image import Image
from treebrush.formats.images.suffixes import TIFF_SUFFIXES, stem_of, suffix_of
from treebrush.formats.pictures.figure_style import FigureStyle
from treebrush.formats.reading import MAX_PIECE_PIXELS
from treebrush.formats.tables.report_names import table_paths
from treebrush.gui import dialogs, theme
from treebrush.gui.actions.opening import work_folder
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.controls import described
from treebrush.gui.window import Window

if TYPE_CHECKING:
    from treebrush.project.results.exports import Exports

PNG, TIFF, JPEG = {"PNG": (".png",)}, {"TIFF": (".tif", ".tiff")}, {"JPEG": (".jpg", ".jpeg")}
NIFTI, NRRD = {"NIfTI": (".nii.gz", ".nii")}, {"NRRD": (".nrrd",)}
ZARR, GEOJSON, ROIS = {"OME-Zarr": (".zarr",)}, {"GeoJSON": (".geojson", ".json")}, {"ImageJ ROI set": (".zip",)}


def install(window: Window) -> None:
    session, menus = window.session, window.menus

    def ready() -> object:
        return session.results.request

    tip = "Save the result as an image whose values are the class numbers"
    mask = menus.add(
        "File/export", "Export &mask…", "Ctrl+E", tip, partial(_mask, window), icon="export", enabled=ready
    )
    window.add_to_toolbar(mask, with_text=True)
    others = menus.submenu("File/export", "More e&xports")
    more = described(QToolButton(), "More exports", "Tables, outlines, probabilities and pictures")
    more.setProperty("role", "more")
    more.setMenu(others)
    more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    theme.set_icon(more, "unfolded")
    window.toolbar.addWidget(more)
    add = partial(menus.add, others, enabled=ready)
    tip = "Save the class and object tables, the size histogram and an image of the object numbers in a folder"
    add("Export measurements…", "Ctrl+Alt+E", tip, partial(_tables, window), icon="export")
    tip = "Save a label image with a number for each object and 0 between them, as Cellpose and StarDist do"
    add("Export objects…", "Ctrl+Alt+N", tip, partial(_objects, window))
    tip = "Save one black-and-white image for each class"
    add("Export a mask per class…", "Ctrl+Shift+M", tip, partial(_class_masks, window))
    tip = "Save the posterior maps as a float TIFF with one channel for each class"
    add("Export &probabilities…", "Ctrl+Shift+E", tip, partial(_posteriors, window))
    tip = "Save a picture of the mask over the image, with a legend and a scale bar"
    add("Export an overlay picture…", "Ctrl+Alt+P", tip, partial(_overlay, window))
    tip = "Save the same at a journal's column width and 300 or 600 dots an inch, with outlines or filled"
    add("Export a figure for print…", "Ctrl+Alt+F", tip, partial(_figure, window))
    tip = "Save the objects' outlines as GeoJSON, in pixels"
    add("Export outlines for QuPath…", "Ctrl+Alt+U", tip, partial(_outlines, window, "qupath"))
    add(
        "Export outlines for QGIS…", "Ctrl+Alt+G", "Save the objects' outlines as GeoJSON, in map coordinates",
        partial(_outlines, window, "map"), enabled=lambda: ready() and session.image and session.image.geo,
    )  # fmt: skip
    tip = "Save the objects' outlines as a set of ROIs"
    add("Export outlines for ImageJ…", "Ctrl+Alt+J", tip, partial(_outlines, window, "imagej"))
    add(
        "Export classified objects…", "Ctrl+Alt+K", "Save an image whose values are the classified objects' types",
        partial(_kinds, window), enabled=lambda: ready() and session.project.has_kinds,
    )  # fmt: skip
    add(
        "Export strokes…", "Ctrl+Shift+K", "Save what you painted as a label image", partial(_strokes, window),
        enabled=lambda: session.entry and session.entry.strokes,
    )  # fmt: skip


def inputs(window: Window) -> tuple[Path, ...]:
    """What no export replaces: the images and the project's file."""
    session, document = window.session, window.document.path
    files = (*(entry.path for entry in session.project.images), *(session.image.files if session.image else ()))
    return (*files, document) if document else files


def file_for_export(window: Window, title: str, name: str, kinds: dialogs.FileKinds) -> Path | None:
    _go_to_exports(window)
    if path := dialogs.file_to_save(window, title, name, kinds):
        window.export_folder = path.parent
    return path


def folder_for_export(window: Window, title: str) -> Path | None:
    _go_to_exports(window)
    if folder := dialogs.folder(window, title):
        window.export_folder = folder
    return folder


def _go_to_exports(window: Window) -> None:
    """With this work's last export, or beside the work. The last dialog's folder may be another project's."""
    documents = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
    dialogs.remember_folder(window.export_folder or work_folder(window) or documents)


def choose_target(window: Window, what: str, kinds: dialogs.FileKinds, one_plane: bool = False) -> Path | None:
    """Ask where to write. The name offered is the image's, then `what`, then the first suffix of `kinds`."""
    session = window.session
    if not (session.image and session.entry):
        return None
    image = session.image
    plane = f"-slice-{session.plane + 1}" if one_plane and image.planes > 1 else ""
    name = f"{session.entry.stem}{plane}-{what}{next(iter(kinds.values()))[0]}"
    path = file_for_export(window, f"Export {what}", name, kinds)
    return path if path and _still_shows(window, image) else None


def _still_shows(window: Window, image: Image | None) -> bool:
    """Jobs end while a dialog is open, and one of them may bring another image."""
    if window.session.image is not image:
        window.session.problem.emit("Nothing was exported, since another image has opened meanwhile. Export again.")
    return window.session.image is image


def export_result(window: Window, path: Path, write: Callable[["Exports"], object]) -> None:
    """`write` runs in a job, on the work as it stands now, once its settings are tuned."""
    session, protect = window.session, inputs(window)
    entry, plane, pending, known = session.entry, session.plane, session.pending_project, session.known_masks
    if entry is None:
        return

    def work(job: Job) -> object:
        from treebrush.project.results.analysis import Analyser
        from treebrush.project.results.exports import Exports

        return write(Exports(Analyser(known(job)), pending.tuned(), entry, plane, protect))

    _run(window, path, work)


def _run(window: Window, path: Path, work: Callable[[Job], object]) -> None:
    def done(outcome: object) -> None:
        files = f"{len(outcome)} files in {outcome[0].parent}" if isinstance(outcome, list) else path
        window.banner.hide()  # it may tell of an earlier try
        window.session.message.emit(f"Exported {files}")

    window.session.tasks.run(f"Exporting {path.name}", work, done, writes=True)


def _mask_kinds(window: Window) -> dialogs.FileKinds:
    """A TIFF's mask is a TIFF first, which other tools read with its scale and place."""
    entry, image = window.session.entry, window.session.image
    if image and (image.stack_axes or image.shape[0] * image.shape[1] > MAX_PIECE_PIXELS):
        return _for_scans(image, TIFF | ZARR)
    first = TIFF | PNG if entry and suffix_of(entry.path) in TIFF_SUFFIXES else PNG | TIFF
    return _for_scans(image, first | ZARR)


def _for_scans(image: Image | None, kinds: dialogs.FileKinds) -> dialogs.FileKinds:
    """Adds NIfTI and NRRD: first for a scan, whose viewers lay only those over it."""
    own = image and masks.voxel_format(image)
    first: dialogs.FileKinds = NRRD if own == "nrrd" else NIFTI if own else {}
    return {**first, **kinds, **NIFTI, **NRRD}


def _mask(window: Window) -> None:
    if path := choose_target(window, "mask", _mask_kinds(window)):
        export_result(window, path, lambda exports: exports.mask(path))


def _objects(window: Window) -> None:
    if path := choose_target(window, "objects", TIFF | ZARR):
        export_result(window, path, lambda exports: exports.objects(path))


def _kinds(window: Window) -> None:
    if path := choose_target(window, "kinds", _mask_kinds(window)):
        export_result(window, path, lambda exports: exports.kinds(path))


def _class_masks(window: Window) -> None:
    image = window.session.image
    if path := choose_target(window, "class", _mask_kinds(window)):
        # Without regard to case, as on the usual disks of Windows and macOS.
        stems = tuple(f"{stem_of(path)}-{number}-".casefold() for number in window.session.project.names)
        alike = (each for each in path.parent.glob("*") if suffix_of(each) == suffix_of(path))
        taken = (each for each in alike if f"{stem_of(each)}-".casefold().startswith(stems))
        if dialogs.may_replace(window, taken) and _still_shows(window, image):
            export_result(window, path, lambda exports: exports.class_masks(path))


def _posteriors(window: Window) -> None:
    if path := choose_target(window, "probabilities", _for_scans(window.session.image, TIFF | ZARR)):
        export_result(window, path, lambda exports: exports.posteriors(path))


def _figure(window: Window) -> None:
    questions: dict[str, dict[str, int]] = {
        "Classes": {"Outlines": True, "Filled": False},
        "Width": {"One column, 85 mm": 85, "One and a half, 120 mm": 120, "Two columns, 170 mm": 170},
        "Resolution": {"300 dots an inch": 300, "600 dots an inch": 600},
    }
    rows = [
        dialogs.ChoiceRow(QPixmap(), title, "", [(QIcon(), text) for text in answers], 0)
        for title, answers in questions.items()
    ]
    if picks := dialogs.choose_each(window, "How should the figure be drawn?", rows):
        outlines, width, dpi = (list(each.values())[at] for each, at in zip(questions.values(), picks, strict=True))
        _overlay(window, FigureStyle(width, dpi, bool(outlines)))


def _overlay(window: Window, style: FigureStyle | None = None) -> None:
    render = partial(rendering, looks=window.session.looks)
    if path := choose_target(window, "figure" if style else "overlay", PNG | JPEG | TIFF, one_plane=True):
        export_result(window, path, lambda exports: exports.overlay(path, render, style))


def _outlines(window: Window, reader: Literal["qupath", "map", "imagej"]) -> None:
    if path := choose_target(window, "outlines", ROIS if reader == "imagej" else GEOJSON, one_plane=True):
        export_result(window, path, lambda exports: exports.outlines(path, reader))


def _tables(window: Window) -> None:
    entry, image = window.session.entry, window.session.image
    folder = folder_for_export(window, "Choose a folder for the measurements")
    measures = window.session.project.measures
    agreed = entry and folder and dialogs.may_replace(window, table_paths(folder, entry.stem, measures))
    if folder and agreed and _still_shows(window, image):
        export_result(window, folder, lambda exports: exports.tables(folder))


def _strokes(window: Window) -> None:
    session = window.session
    project, entry, image = session.project, session.entry, session.image
    if entry and image and (path := choose_target(window, "strokes", _mask_kinds(window))):
        rest = (entry.calibrated(image), project.names, project.colours, inputs(window))
        _run(window, path, lambda job: masks.write_strokes(path, entry.strokes, *rest))
