"""Three lists that say which bands are shown as red, green and blue."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from treebrush.formats.image import RGB_NAMES
from treebrush.gui.widgets.controls import label, narrow_combo


class BandPicker(QWidget):
    picked = Signal(object)  # the three bands' indices

    def __init__(self) -> None:
        super().__init__()
        self.lists = [narrow_combo(f"{name} band", f"The band shown as {name.lower()}", 12) for name in RGB_NAMES]
        self._names: Sequence[str] = ()
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(4)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, box in zip(RGB_NAMES, self.lists, strict=True):
            box.setPlaceholderText("Choose a band")
            box.activated.connect(self._pick)
            form.addRow(label(name), box)

    def show_bands(self, names: Sequence[str], chosen: Sequence[int] | None) -> None:
        for box, band in zip(self.lists, chosen or (-1, -1, -1), strict=True):
            if names != self._names:
                box.clear()
                box.addItems(list(names))
            box.setCurrentIndex(band)
        self._names = names

    def _pick(self) -> None:
        """Give each list that is still empty a band of its own, so that the first choice shows a colour picture."""
        chosen = [box.currentIndex() for box in self.lists]
        spare = (band for band in (2, 1, 0) if band not in chosen)
        self.picked.emit([next(spare) if band < 0 else band for band in chosen])
