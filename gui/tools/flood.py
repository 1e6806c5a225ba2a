"""The tool that fills an area of like pixels."""

import numpy as np
from PySide6.QtWidgets import QSpinBox

from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer
from treebrush.gui.tools.painting import PaintingTool
from treebrush.gui.widgets.controls import described, holder, label, row
from treebrush.project.editing.painting import Footprint, flood, flood_bounds


class Flood(PaintingTool):
    name, key, icon = "Fill", "F", "fill"
    tip = "Click to fill the pixels nearby that look alike, up to any strokes. On a stroke, it changes its class"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.tolerance = described(
            QSpinBox(maximum=100, value=8, suffix=" %"),
            "Fill tolerance",
            "How far a pixel may differ from the clicked one, as a share of each shown channel's contrast range. "
            "At 100 % only strokes stop the fill",
        )
        self.options = holder(row(label("Tolerance", "muted"), self.tolerance, None, spacing=8))

    def press(self, pointer: Pointer) -> None:
        session, seed = self.session, pointer.point
        image, plane, strokes = session.image, session.plane, session.strokes
        if not image or not all(0 <= value < length for value, length in zip(seed, image.shape, strict=True)):
            return
        share = self.tolerance.value() / 100
        allowed = [
            share * abs(look.white - look.black) if look.visible and share < 1 else np.inf for look in session.looks
        ]

        def footprints() -> list[Footprint]:
            region = flood_bounds(seed, image.shape)
            return [flood(image.read(region, plane), region, strokes, seed, np.array(allowed))]

        if number := self.class_to_paint():
            self.paint_in_job(footprints, number, "fill")
