"""The tools for the excluded and measured regions and for touch-ups, and the layer that marks them."""

from dataclasses import replace

from treebrush.gui.canvas.marks import DrawnLayer, draw_regions
from treebrush.gui.tools.brush import BrushSize
from treebrush.gui.tools.regions import Exclude, OwnRegion
from treebrush.gui.tools.touch_up import TouchUp
from treebrush.gui.window import Window


def install(window: Window) -> None:
    canvas, session = window.canvas, window.session
    size = window.findChildren(BrushSize)[0]
    exclude, region = Exclude(canvas), OwnRegion(canvas)
    for tool in (TouchUp(canvas, size), exclude, region):
        window.add_tool(tool, in_toolbar=False)

    def clear_touch_ups() -> None:
        if entry := session.entry:
            rest = {plane: each for plane, each in entry.touch_ups.items() if plane != session.plane}
            session.edit_image(replace(entry, touch_ups=rest), "clear the touch-ups")

    window.menus.add(
        "Edit/strokes", "Clear the touch-ups", "Ctrl+Shift+T", "Remove every touch-up on this image or slice",
        clear_touch_ups, enabled=lambda: session.entry and session.plane in session.entry.touch_ups,
    )  # fmt: skip

    def marked() -> tuple[object, ...]:
        entry = session.entry
        touch_ups = entry.touch_ups.get(session.plane) if entry and isinstance(canvas.tool, TouchUp) else None
        marks = (exclude.shown, region.region, touch_ups)
        return marks if any(marks) else ()

    layer = DrawnLayer(canvas, marked, draw_regions)
    for signal in (session.project_changed, session.image_changed, session.results.changed, canvas.tool_changed):
        signal.connect(layer.refresh)
