"""The tools that paint."""

from treebrush.gui.tools.brush import Brush, BrushSize, Eraser
from treebrush.gui.tools.flood import Flood
from treebrush.gui.tools.pan import PanTool
from treebrush.gui.tools.polygon import Polygon
from treebrush.gui.window import Window

FIRST_WIDTH = 9  # screen pixels: what the brush starts with on an image of a new size


def install(window: Window) -> None:
    canvas, session = window.canvas, window.session
    size = BrushSize()
    size.box.valueChanged.connect(lambda: canvas.update())
    for tool in (Brush(canvas, size), Eraser(canvas, size), Polygon(canvas), Flood(canvas), PanTool(canvas)):
        window.add_tool(tool)
    window.menus.add("Tools/size", "Smaller brush", ("[", ","), "Paint thinner lines", size.shrink)
    window.menus.add("Tools/size", "Larger brush", ("]", "."), "Paint thicker lines", size.grow)

    suited, widest, offered = None, 0, 0

    def suit_image() -> None:
        nonlocal suited, widest, offered
        if session.image and session.image.shape != suited:
            suited = session.image.shape
            widest = min(size.box.maximum(), round(FIRST_WIDTH / canvas.camera.fitted().zoom) | 1)
            if offered in (0, size.box.value()):  # else the user chose a size, which holds for all of this work
                offered = widest
                size.box.setValue(offered)

    def start_afresh() -> None:
        nonlocal suited, offered
        suited, offered = None, 0

    def suit_zoom() -> None:
        """Until the user picks a size, a large image's wide brush narrows as it is zoomed into."""
        nonlocal offered
        if size.box.value() == offered and not session.dragging:
            offered = min(widest, max(FIRST_WIDTH, round(FIRST_WIDTH / canvas.camera.zoom) | 1))
            size.box.setValue(offered)

    session.image_changed.connect(lambda: session.tasks.post(suit_image))  # once the canvas has its size
    window.started.connect(start_afresh)
    canvas.camera_moved.connect(suit_zoom)
