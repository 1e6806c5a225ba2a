"""The keys and the tool that accept a result or release it, and the layer that marks what is accepted."""

from functools import partial

from treebrush.gui.canvas.marks import DrawnLayer, draw_accepted
from treebrush.gui.tools.accepting import Accept, accept_shown
from treebrush.gui.tools.polygon import Polygon
from treebrush.gui.window import Window


def install(window: Window) -> None:
    canvas, session, tool = window.canvas, window.session, Accept(window.canvas)
    window.add_tool(tool)

    def accept() -> None:
        """An outline that is being drawn, with any tool, limits it."""
        corners = canvas.tool.corners if isinstance(canvas.tool, Polygon) else []
        if 0 < len(corners) < 3 or (session.dragging and not corners):
            return
        canvas.tool.cancel()
        accept_shown(session, corners or None)

    add = partial(window.menus.add, "Edit/accept")
    tip = "Keep the result and learn from it: in the outline being drawn, or else on all of this image or slice"
    add("Accept the result", "Y", tip, accept, icon="accept", enabled=lambda: session.results.request)
    tip = "Let all of this image or slice follow the model again"
    add("Release what is accepted", "Ctrl+Shift+Y", tip, tool.clear, enabled=lambda: session.accepted)

    layer = DrawnLayer(canvas, lambda: (session.accepted,) if session.accepted else (), draw_accepted)
    for emitter in (session.project_changed, session.image_changed):
        emitter.connect(layer.refresh)
