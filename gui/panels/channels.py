"""The channels: which are shown, in what colour and contrast, and which are trained on."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QPushButton, QTreeWidget, QTreeWidgetItem, QWidget

from treebrush.formats.bands import band_titles
from treebrush.formats.composite import ChannelLook, as_rgb, rgb_bands
from treebrush.formats.image import Image
from treebrush.gui import dialogs
from treebrush.gui.session import Session
from treebrush.gui.widgets.band_picker import BandPicker
from treebrush.gui.widgets.controls import action_push_button, column, described, label, plain_tip, row, swatch
from treebrush.gui.widgets.slider import ValueSlider
from treebrush.gui.window import Window
from treebrush.project.entry import Look

NAME, SHOW, TRAIN = range(3)
STEPS = 1000
ROWS_IN_SIGHT = 11
CHECKED, UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


def install(window: Window) -> None:
    session = window.session
    tip = "Put every channel's colour and contrast back as they were on opening"
    reset = window.menus.add(
        "Image/looks", "Reset the contrast", "Ctrl+Shift+R", tip, lambda: panel.reset(), enabled=lambda: session.image
    )
    panel = ChannelPanel(session, action_push_button(reset, "Reset all"))
    window.add_tab("Channels", "Each channel's colour and contrast, and which to train on", panel)


class ChannelPanel(QWidget):
    def __init__(self, session: Session, reset: QWidget) -> None:
        super().__init__()
        self.session = session
        self._image: Image | None = None
        self._defaults: tuple[ChannelLook, ...] = ()  # of that image
        self.table = described(QTreeWidget(), "Channels", "Click a channel to set its colour and contrast")
        self.table.setHeaderLabels(["Channel", "Show", "Train"])
        self.table.headerItem().setToolTip(TRAIN, "The channels from which the classes are learnt")
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.table.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setSectionsClickable(True)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.black = ValueSlider("Darkest", "This value and all below it are shown black", 0, 1, STEPS)
        self.white = ValueSlider("Brightest", "This value and all above it are shown in full colour", 0, 1, STEPS)
        colour = described(QPushButton("Colour…"), "Channel colour", "Change the colour this channel is shown in")
        note = label("Colour and contrast change only the display, never the result.", "muted", wrap=True)
        buttons = row(colour, None, reset)
        self._how = label(
            "Click Show or Train to tick every channel, and again for the chosen one alone.", "muted", True
        )
        self.bands = BandPicker()
        parts = self.bands, self.table, self._how, self.black, self.white, buttons, note, None
        self.setLayout(column(*parts, margin=12, spacing=10))

        self.table.currentItemChanged.connect(self._show_contrast)
        self.table.itemChanged.connect(self._ticked)
        header.sectionClicked.connect(self._tick_all_or_one)
        self.black.moved.connect(lambda value: self._move_limit(self.black.gesture, black=value))
        self.white.moved.connect(lambda value: self._move_limit(self.white.gesture, white=value))
        self.bands.picked.connect(lambda bands: self._keep(_plain(as_rgb(session.looks, bands)), "bands shown"))
        colour.clicked.connect(self._recolour)
        for signal in (session.image_changed, session.project_changed):
            signal.connect(self._follow_project)
        for signal in (session.image_changed, session.looks_changed, session.settings_changed):
            signal.connect(self._show_channels)

    def reset(self) -> None:
        self._keep((), "reset the contrast")

    def _keep(self, looks: tuple[Look, ...], label: str, gesture: Hashable = None) -> None:
        if entry := self.session.entry:
            self.session.edit_image(replace(entry, looks=looks), label, gesture)

    def _follow_project(self) -> None:
        """The project holds what the user chose, so it is saved and undone like the rest."""
        session = self.session
        if session.image is not self._image:
            self._image, self._defaults = session.image, session.looks
        looks, chosen = self._defaults, session.entry.looks if session.entry else ()
        if len(chosen) == len(looks):  # a relinked image may have other channels
            looks = tuple(replace(default, **vars(own)) for default, own in zip(looks, chosen, strict=True))
        if looks != session.looks:
            session.set_looks(looks)

    @property
    def _chosen(self) -> int:
        return max(0, self.table.currentIndex().row())

    @property
    def _trained(self) -> set[int]:
        everything = set(range(len(self.session.looks)))
        return everything.intersection(self.session.project.settings.channels or everything)

    @property
    def _looks(self) -> list[Look]:
        return list(_plain(self.session.looks))

    def _change(self, label: str, gesture: Hashable = None, **values: Any) -> None:
        looks = self._looks
        looks[self._chosen] = replace(looks[self._chosen], **values)
        self._keep(tuple(looks), label, gesture)

    def _move_limit(self, gesture: Hashable, **limit: float) -> None:
        """The two limits never meet. Crossed, they invert the channel."""
        if self.session.looks:
            moved = replace(self.session.looks[self._chosen], **limit)  # type: ignore[arg-type]
            if moved.black != moved.white:
                self._change("contrast", (gesture, self._chosen), **limit)

    def _recolour(self) -> None:
        if self.session.looks and (colour := dialogs.colour(self, self.session.looks[self._chosen].colour)):
            self._change("channel colour", colour=colour)

    def _ticked(self, item: QTreeWidgetItem, column: int) -> None:
        self._tick(column, self._ticked_in(column))

    def _ticked_in(self, column: int) -> set[int]:
        items = map(self.table.topLevelItem, range(self.table.topLevelItemCount()))
        return {index for index, item in enumerate(items) if item and item.checkState(column) == CHECKED}

    def _tick_all_or_one(self, column: int) -> None:
        if column != NAME and (everything := set(range(len(self.session.looks)))):
            self._tick(column, {self._chosen} if self._ticked_in(column) == everything else everything)

    def _tick(self, column: int, ticked: set[int]) -> None:
        session = self.session
        if column == SHOW:
            looks = (replace(look, visible=index in ticked) for index, look in enumerate(self._looks))
            self._keep(tuple(looks), "channels shown")
        elif ticked:
            channels = None if len(ticked) == len(session.looks) else tuple(sorted(ticked))
            session.edit(session.project.with_settings_by_hand(channels=channels), "channels to train on")
        else:
            session.message.emit("Training needs at least one channel.")
            self._show_channels()

    def _show_channels(self) -> None:
        image, table, trained = self.session.image, self.table, self._trained
        names = band_titles(image) if image else ()
        self.bands.show_bands(names, rgb_bands(self.session.looks))
        self.bands.setVisible(image is not None and len(names) > 2 and not image.is_rgb)
        with QSignalBlocker(table):
            if table.topLevelItemCount() != len(names):
                table.clear()
                table.addTopLevelItems([QTreeWidgetItem() for _ in names])
                shown = (index for index, look in enumerate(self.session.looks) if look.visible)
                table.setCurrentIndex(table.model().index(next(shown, 0), 0))
            for index, (name, look) in enumerate(zip(names, self.session.looks, strict=True)):
                item = table.topLevelItem(index)
                assert item is not None
                item.setText(NAME, name)
                item.setToolTip(NAME, plain_tip(name))
                item.setIcon(NAME, swatch(look.colour))
                item.setCheckState(SHOW, CHECKED if look.visible else UNCHECKED)
                item.setCheckState(TRAIN, CHECKED if index in trained else UNCHECKED)
        rows = table.sizeHintForRow(0) * min(len(names), ROWS_IN_SIGHT)
        table.setFixedHeight(table.header().sizeHint().height() + rows + 2 * table.frameWidth())
        self._how.setVisible(len(names) > 1)
        self._show_contrast()

    def _show_contrast(self) -> None:
        if self._chosen < len(self.session.looks):
            look = self.session.looks[self._chosen]
            for slider, value in ((self.black, look.black), (self.white, look.white)):
                slider.extent = look.extent
                slider.show_value(value, f"{value:.0f}" if look.extent[1] - look.extent[0] > 100 else f"{value:.5g}")


def _plain(looks: Iterable[ChannelLook]) -> tuple[Look, ...]:
    return tuple(Look(each.colour, each.black, each.white, each.visible) for each in looks)
