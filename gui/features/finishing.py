"""The excluded and measured regions and the touch-up brush, and views that show the mask as it is exported."""

from dataclasses import replace

from PySide6.QtCore import QObject

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.objects.options import NO_CLEAN_UP
from treebrush.gui.canvas.view import Scene
from treebrush.gui.state.analysing import masks_for
from treebrush.gui.threads.engine import Result
from treebrush.gui.tools.brush import BrushSize
from treebrush.gui.tools.regions import Exclude, OwnRegion
from treebrush.gui.tools.touch_up import TouchUp
from treebrush.gui.widgets.marks import DrawnLayer, draw_regions
from treebrush.gui.window import Window
from treebrush.project.project import ImageEntry, Project
from treebrush.project.results.finishing import Finish, block_of, finished


def install(window: Window) -> None:
    canvas, session = window.canvas, window.session
    size = window.findChildren(BrushSize)[0]
    exclude, region = Exclude(canvas), OwnRegion(canvas)
    for tool in (TouchUp(canvas, size), exclude, region):
        window.add_tool(tool, in_toolbar=False)

    def clear_touch_ups() -> None:
        if entry := session.entry:
            rest = {plane: each for plane, each in entry.touch_ups.items() if plane != session.plane}
            session.edit(session.project.with_images([replace(entry, touch_ups=rest)]), "clear the touch-ups")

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
    for signal in (session.project_changed, session.image_changed, session.result_changed, canvas.tool_changed):
        signal.connect(layer.refresh)
    canvas.result_layer.adapt_scene = Finisher(window).finished_scene


class Finisher(QObject):
    """Gives each view the finished mask instead of the engine's."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._session, self._canvas, self._live = window.session, window.canvas, window.live
        self._memo = Memo()  # the rendering lane's
        self._shown: object = None
        self._live.watchers.append(self._cleans_volume)
        self._session.project_changed.connect(self._follow)
        self._live.changed.connect(self._follow)

    def _cleans_volume(self) -> bool:
        image = self._session.image
        return bool(image and len(block_of(image, 0)) > 1 and Finish(self._session.project.clean_up).cleans)

    def _follow(self) -> None:
        project, entry = self._session.project, self._session.entry
        if (state := entry and (Finish.of(project, entry), self._live.findings)) != self._shown:
            self._shown = state
            self._canvas.result_layer.refresh()

    def finished_scene(self, scene: Scene) -> Scene:
        result, project = scene.result, self._session.project
        if entry := project.image(result.request.entry.id):
            mask = self._finished(result, project, entry)
            if mask is not result.segmentation.mask:
                raw = result.segmentation
                segmentation = replace(raw, mask=mask, find_independent=lambda: raw.independent)
                scene = replace(scene, result=replace(result, segmentation=segmentation))
        return scene

    def _finished(self, result: Result, project: Project, entry: ImageEntry) -> Labels:
        """In two steps, so that the touch-up brush does not wait for the clean-up."""
        mask, region, plane = result.segmentation.mask, result.segmentation.region, result.request.plane
        finish, findings = Finish(project.clean_up, entry.excluded), self._live.findings
        if result.request.as_batch:  # which knows nothing of an image's touch-ups
            findings, entry = None, replace(entry, touch_ups={})
        if finish.cleans and findings and self._live.current and plane in findings.analysis.planes:
            return findings.mask[plane - findings.analysis.planes.start][region.slices]
        if len(block_of(result.request.image, plane)) > 1:  # one slice says little of an object's volume
            finish = replace(finish, clean_up=NO_CLEAN_UP)
        elif finish.cleans and len(project.images) > 1:
            scales = entry.id, [(each.path, each.pixel_size, bool(each.strokes)) for each in project.images]
            asked = result.request.project
            zoom = self._memo("zoom", scales, lambda: masks_for(self._session).source(asked, entry).zoom)
            finish = replace(Finish.of(project, entry, zoom), touch_ups={})
        cleaned = self._memo("cleaned", (result, finish), lambda: finished(mask, finish, plane, region))
        return finished(cleaned, Finish(touch_ups=entry.touch_ups), plane, region)
