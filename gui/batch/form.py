"""The batch dialog's form: which model segments which images, and where the results go."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import PixelSize
from treebrush.formats.images import OPENED_SUFFIXES, is_folder, suffix_of
from treebrush.gui import dialogs
from treebrush.gui.batch.names import NamesRow
from treebrush.gui.batch.run import BatchOrder
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described, holder, label, push_button, row
from treebrush.gui.widgets.lengths import PIXEL_SIZE_TIP, LengthField, size_words
from treebrush.project.editing.calibration import typed_interval, typed_size
from treebrush.project.images.exclusion import remark_on_unshared
from treebrush.project.images.names import shared_folder
from treebrush.resources.samples import SAMPLES

MODEL_KINDS = {"Models": (".tbmodel",)}
BRIGHTNESS_TIP = "Give each image the brightness and contrast of the painted ones, for a series whose exposure drifts"
RESULTS_FOLDER = "treebrush-results"
IGNORED = (
    "A saved model ignores touch-ups, accepted areas, object edits and regions. The project's own model keeps them."
)
FORMATS = {
    "As suits each image": None,
    "PNG": "png",
    "TIFF": "tif",
    "OME-Zarr": "zarr",
    "NIfTI": "nii.gz",
    "NRRD": "nrrd",
}


class BatchForm(QWidget):
    changed = Signal()
    chosen = Signal()  # another model, or other images

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._model: Path | None = None
        self._inputs: list[Path] = []
        self._offered: Path | None = None  # the folder for the results, unless the user names one
        self.model, self.inputs = self._told("Model", "What segments the images"), self._told("Images", "What is read")
        self.model.setPlaceholderText("Choose a saved model, or paint two classes")
        self.inputs.setPlaceholderText("Choose a folder or files")
        self.folder = described(QLineEdit(), "Results", "The folder for the masks, the tables and the contact sheet")
        self.folder.setProperty("role", "field")
        self.folder.setPlaceholderText("Type or choose a full path. The folder is made if need be")
        self.folder.textEdited.connect(self.changed)
        self.pixel_size = LengthField("Pixel size", "For every image, whatever its file says. " + PIXEL_SIZE_TIP)
        self.pixel_size.text.setPlaceholderText("Type one for all the images, or leave it empty")
        self.pixel_size.text.textChanged.connect(self.changed)
        self.pixel_size.unit.currentIndexChanged.connect(self.changed)
        tip = "The time between the frames of every time series, whatever its file says: 30 s, or 2.5 min"
        self.interval = described(QLineEdit(placeholderText="Frame interval"), "Frame interval", tip)
        self.interval.setProperty("role", "field")
        self.interval.setFixedWidth(120)
        self.interval.textChanged.connect(self.changed)
        self.scale, self.left_out = label(wrap=True), label(role="muted", wrap=True)
        self.format = described(QComboBox(), "Mask format", "By default a TIFF or a stack gives a TIFF, others a PNG")
        for name, kind in FORMATS.items():
            self.format.addItem(name, kind)
        self.format.activated.connect(self.changed)
        self.posteriors = self._checkbox("Write probabilities too", "Also write each image's posterior maps")
        self.objects = self._checkbox("Write objects too", "Also write a label image of each image's objects")
        self.stack = self._checkbox(
            "The folder is one stack", "Take a folder of numbered slices or frames as one image"
        )
        self.stack.toggled.connect(lambda: self._take(self._model, self._inputs, anew=True))
        self.brightness = described(QCheckBox("Match brightness"), "Match brightness", BRIGHTNESS_TIP)
        self.brightness.clicked.connect(self._keep_brightness)
        tip = "Leave out the region that is stored in the model, on every image of its size"
        self.exclusion = self._checkbox("Exclude the model's region", tip)
        self.exclusion.hide()
        self.captions = self._checkbox("Exclude captions", "Leave out the strip that a file calls its caption")
        self.captions.setChecked(True)
        self.names = NamesRow(session)
        self.names.changed.connect(self.changed)
        self._exclusion_executor = session.tasks.executor(self._offer_exclusion)
        buttons = (
            push_button("Project's model", "Use what was learnt from this project's strokes", partial(self.use, None)),
            push_button("Saved model…", "Use a model file", self._choose_model),
            push_button("Project's", "Use the project's own images", lambda: self._take(self._model, [])),
            push_button(
                "Folder…",
                "Segment every image in a folder, or if it has none, in its sub-folders",
                self._choose_input_folder,
            ),
            push_button("Files…", "Segment some files", self._choose_files),
            push_button("Choose…", "Where to write the results", self._choose_folder),
        )
        self.buttons = {button.text().removesuffix("…"): button for button in buttons}
        self._scale_box = holder(column(row(self.pixel_size, self.interval), self.scale, spacing=2))
        self._rows = rows = QFormLayout(self)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.addRow(label("Model"), row(self.model, *buttons[:2]))
        rows.addRow(label("Images"), row(self.inputs, *buttons[2:5]))
        rows.addRow(label(), self.stack)
        rows.addRow(label("Names"), self.names)
        rows.addRow(label(), self.captions)
        rows.addRow(label(), self.left_out)
        rows.addRow(label("Pixel size"), self._scale_box)
        rows.addRow(label("Results"), row(self.folder, buttons[5]))
        rows.addRow(label("Masks"), row(self.format, self.brightness, self.exclusion, None, spacing=16))
        rows.addRow(label(), row(self.posteriors, self.objects, None, spacing=16))
        for text in (self.scale, self.left_out):
            text.setIndent(2)
            text.setAlignment(Qt.AlignmentFlag.AlignTop)  # level with its row's label

    @property
    def order(self) -> BatchOrder | None:
        """None while something is missing or mistyped."""
        project = self.session.project
        if not (self._folder and (self._model or len(project.painted) > 1) and (self._inputs or project.images)):
            return None
        try:
            size, interval = self._typed_size(), self._typed_interval()
        except InputError:
            return None
        options = {
            "posteriors": self.posteriors.isChecked(),
            "objects": self.objects.isChecked(),
            "match_brightness": self.brightness.isChecked(),
            "format": self.format.currentData(),
            "exclusion": None if self.exclusion.isHidden() else self.exclusion.isChecked(),
            "exclude_captions": self._has_captions and self.captions.isChecked(),
        }
        stack = self._may_be_stack and self.stack.isChecked()
        return BatchOrder(self._model, self._inputs, self._folder, options, stack, size, self.names.pattern, interval)

    def use(self, model: Path | None) -> None:
        """A model's file, or None for the project's model."""
        self._take(model, self._inputs)

    def clear(self) -> None:
        self.folder.clear()
        self.pixel_size.text.clear()
        self.interval.clear()
        self._take(None, [])

    def refresh(self) -> None:
        project, model, inputs = self.session.project, self._model, self._inputs
        trained, count = len(project.painted) > 1, len(project.images)
        self.model.setText(str(model or "This project's, from all its strokes" * trained))
        own = f"This project's {f'{count:,} images' if count > 1 else 'image'}" * bool(count)
        self.inputs.setText(f"{len(inputs):,} files" if len(inputs) > 1 else str(inputs[0]) if inputs else own)
        self._rows.setRowVisible(self.stack, self._may_be_stack)
        self._rows.setRowVisible(self.names, bool(self.names.found.pattern))
        self._rows.setRowVisible(self.captions, self._has_captions)
        self.buttons["Project's model"].setVisible(bool(model and trained))
        self.buttons["Project's"].setVisible(bool(inputs and count))
        if model is None:
            self.brightness.setChecked(project.match_brightness)
        places = set(inputs)
        held = [each for each in project.images if not inputs or places & {each.path, each.path.parent}]
        others = model is None and (inputs or not all(each.excluded for each in project.images))
        unshared = remark_on_unshared(project.images) if others else ""
        ignores = model and any(each.overrides or each.measured for each in held)
        self.left_out.setText(IGNORED if ignores else unshared)
        self._rows.setRowVisible(self.left_out, bool(self.left_out.text()))
        self._rows.setRowVisible(self._scale_box, bool(model or trained))
        for field in (self.pixel_size, self.interval):
            field.setVisible(bool(model or inputs))  # the project's images get theirs in the window
        try:
            self._typed_interval()
            size = self._typed_size()
            way = "type it here" if model or inputs else "set it under Measure"
            usual = f"Each image's own. Those without one are measured in pixels, unless you {way}."
            self.scale.setText(f"Every image is taken to have {size_words(size)}." if size else usual)
        except InputError as error:
            self.scale.setText(str(error))

    @property
    def _folder(self) -> Path | None:
        path = Path(os.path.expanduser(self.folder.text().strip().strip('"')))  # noqa: PTH111 (Path's may raise)
        return path if path.is_absolute() else None

    @property
    def _may_be_stack(self) -> bool:
        return len(self._inputs) == 1 and suffix_of(self._inputs[0]) not in OPENED_SUFFIXES

    @property
    def _has_captions(self) -> bool:
        image = self.session.image
        return self.names.found.has_caption if self._inputs else bool(image and image.caption_rows)

    def _typed_size(self) -> PixelSize | None:
        text, unit = self.pixel_size.typed
        return typed_size(text, unit, None) if text.strip() and (self._model or self._inputs) else None

    def _typed_interval(self) -> float | None:
        text = self.interval.text()
        return typed_interval(text) if text.strip() and (self._model or self._inputs) else None

    def _take(self, model: Path | None, inputs: list[Path], anew: bool = False) -> None:
        """Another model or other images are offered a new folder, so that the last results stay."""
        other = anew or (model, inputs) != (self._model, self._inputs)
        if model != self._model:
            self.exclusion.hide()
            self._exclusion_executor.submit(lambda: _model_exclusion(model) if model else None)
        self._model, self._inputs = model, inputs
        paths = inputs or [entry.path for entry in self.session.project.images]
        if paths and (self._folder is None or (other and self._folder == self._offered)):
            self._offered = unused_folder(paths)
            self.folder.setText(str(self._offered))
        if other:
            stack = self._may_be_stack and self.stack.isChecked()
            self.names.follow(inputs, stack, () if model else self.session.project.images)
            self.chosen.emit()
        self.changed.emit()

    def _offer_exclusion(self, usual: bool | None) -> None:
        self.exclusion.setHidden(usual is None)
        self.exclusion.setChecked(bool(usual))
        self.changed.emit()

    def _told(self, name: str, tip: str) -> QLineEdit:
        field = described(QLineEdit(readOnly=True), name, tip)
        field.setProperty("role", "told")
        field.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return field

    def _checkbox(self, text: str, tip: str) -> QCheckBox:
        box = described(QCheckBox(text), text, tip)
        box.toggled.connect(self.changed)
        return box

    def _choose_model(self) -> None:
        if files := dialogs.files_to_open(self, "Choose a model", MODEL_KINDS):
            self.use(files[0])

    def _choose_input_folder(self) -> None:
        if folder := dialogs.folder(self, "Choose a folder of images"):
            self._take(self._model, [folder])

    def _choose_files(self) -> None:
        if files := dialogs.files_to_open(self, "Choose images", {"Images": OPENED_SUFFIXES}, several=True):
            self._take(self._model, files)

    def _choose_folder(self) -> None:
        if folder := dialogs.folder(self, "Choose a folder for the results"):
            self.folder.setText(str(folder))
            self.changed.emit()

    def _keep_brightness(self, on: bool) -> None:
        if self._model is None:
            self.session.edit(replace(self.session.project, match_brightness=on), "brightness matching")
        self.changed.emit()


def unused_folder(inputs: Sequence[Path]) -> Path:
    """Where results go unless the user says otherwise: in the folder with all the images, and over no earlier batch."""
    parent = inputs[0] if not inputs[1:] and is_folder(inputs[0]) else shared_folder(inputs)
    # Images that lie far apart share at most the root of a drive.
    if len(parent.parts) < 2 or not os.access(parent, os.W_OK) or parent == SAMPLES[0].image.parent:
        parent = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
    folders = (parent / (f"{RESULTS_FOLDER}-{number}" if number > 1 else RESULTS_FOLDER) for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def _model_exclusion(model: Path) -> bool | None:
    """For an executor: whether the model's region holds by default, or None if it has none or cannot be read."""
    from treebrush.formats.model_file import read_model

    with suppress(InputError):  # what is wrong with it is told when the batch starts
        saved = read_model(model)
        return saved.exclusions_chosen if saved.exclusions else None
    return None
