"""The top of the Measure tab: the image's pixel size, and where it came from."""

from dataclasses import replace

from PySide6.QtWidgets import QPushButton, QWidget

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import PixelSize
from treebrush.formats.units import converted
from treebrush.gui.widgets.controls import action_button, column, described, label, plain_menu_text, row, small_button
from treebrush.gui.widgets.lengths import PIXEL_SIZE_TIP, USUAL_UNIT, LengthField, size_words
from treebrush.gui.window import Window
from treebrush.project.editing.calibration import DRAWN, TYPED, typed_size

ORIGINS = {TYPED: "Typed by you", DRAWN: "From the scale bar that you drew over"}
UNKNOWN = "The file does not say: type it, or drag over a scale bar with the ruler"
DISPROVED = "The file states the size that you corrected on a painted image: type this one's"


class PixelSizeBox(QWidget):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self.session = session = window.session
        self._live, self._menus = window.session.analysis, window.menus
        scale_bar = window.menus.actions["Scale bar"]
        self.field = LengthField("Pixel size", PIXEL_SIZE_TIP)
        self.field.text.editingFinished.connect(lambda: self._apply() if self.field.text.isModified() else None)
        self.field.unit.activated.connect(self._change_unit)
        self.origin = label(role="muted", wrap=True)
        self.reset = small_button(
            "reset", "Reset the pixel size", "Back to what the file says", lambda: self._set(None)
        )
        tip = "Give every image of the project this pixel size, whatever its file says"
        sharing = window.menus.add(
            "Image/series",
            "Use this pixel size for all",
            "Ctrl+Shift+L",
            tip,
            self._share,
            enabled=lambda: self._to_share,
        )
        self.share = described(QPushButton(), sharing.text(), tip)
        self.share.setProperty("role", "link")
        self.share.clicked.connect(sharing.trigger)
        sharing.enabledChanged.connect(self.share.setVisible)
        self.share.hide()
        self._shown: tuple[object, ...] = None, None, None
        top, bottom = (
            row(label("Pixel size"), self.field, action_button(scale_bar)),
            row(self.origin, self.share, self.reset),
        )
        bottom.setStretch(0, 1)
        self.setLayout(column(top, bottom, spacing=0))
        session.project_changed.connect(self._follow)
        session.image_changed.connect(self._follow)
        self._live.changed.connect(self._follow)
        window.started.connect(lambda: None if self._size else self.field.show_unit(USUAL_UNIT))

    @property
    def _size(self) -> PixelSize | None:
        """The image's own."""
        entry, image = self.session.entry, self.session.image
        return (entry.pixel_size or image.pixel_size) if entry and image and not self._disproved else None

    @property
    def _disproved(self) -> bool:
        """Whether the figures on screen are in pixels although the file states a size."""
        entry, image, findings = self.session.entry, self.session.image, self._live.findings
        measured = entry and findings and findings.project.image(entry.id)
        if not (entry and image and findings and measured) or entry.pixel_size or measured.pixel_size:
            return False
        return findings.analysis.pixel_size is None and image.pixel_size is not None

    @property
    def _to_share(self) -> PixelSize | None:
        """What was typed or drawn for this image or, if it has no size at all, for another; unless all have it."""
        entry, images = self.session.entry, self.session.project.images
        given = (each.pixel_size for each in ([entry] if entry and self._size else images))
        size = next(filter(None, given), None)
        return size if size and any(each.pixel_size != size for each in images) else None

    def _share(self) -> None:
        project, size = self.session.project, self._to_share
        images = [replace(each, pixel_size=size) for each in project.images]
        self.session.edit(project.with_images(images), "pixel size for all")
        self.session.message.emit(f"All {len(images):,} images now have this pixel size")

    def _change_unit(self) -> None:
        """A typed number keeps its digits, since its unit is chosen second. A measured length keeps its length."""
        size, (text, unit) = self._size, self.field.typed
        if size and size.source != TYPED and not self.field.text.isModified():
            x, y, z = (converted(length, size.unit, unit) for length in (size.x, size.y, size.z))
            if x and y and unit != size.unit:
                self._set(replace(size, x=x, y=y, z=z, unit=unit))
            self._show()
        elif text:
            self._apply()

    def _apply(self) -> None:
        text, unit = self.field.typed
        try:
            self._set(typed_size(text, unit, self._size) if text.strip() else None)
        except InputError as error:
            self._show()
            self.session.report(error)

    def _set(self, size: PixelSize | None) -> None:
        if entry := self.session.entry:
            self.session.edit_image(replace(entry, pixel_size=size), "pixel size")
        self._show()

    def _follow(self) -> None:
        if size := self._to_share:
            self.share.setText(plain_menu_text(f"Use {size_words(size)} for all"))
        if (state := (self._size, self._disproved, self.session.image)) != self._shown:
            same_image = self._shown[2] is state[2]
            self._shown = state
            self._menus.refresh()
            if not (same_image and self.field.text.isModified()):  # the figures may come while the user types
                self._show()

    def _show(self) -> None:
        size, entry, image = self._size, self.session.entry, self.session.image
        self.reset.setVisible(bool(entry and entry.pixel_size))
        solid = bool(image and "Z" in image.stack_axes)
        if size is None:
            self.field.text.setText("")
            self.field.text.setPlaceholderText("x × y × z" if solid else "unknown")
            self.origin.setText(DISPROVED if self._disproved else UNKNOWN)
            return
        lengths = (size.x, size.y, size.z) if solid and size.z else (size.x, size.y)[: 1 + (size.x != size.y)]
        self.field.text.setText(" × ".join(f"{length:.6g}" for length in lengths))
        self.field.text.setCursorPosition(0)
        self.field.show_unit(size.unit)
        origin = ORIGINS.get(size.source, f"From the file ({size.source})")
        self.origin.setText(origin + (". Without x × y × z, volumes are in pixels" if solid and not size.z else ""))
