"""The tool that accepts the result in an area, or releases it."""

from dataclasses import replace

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.session import Session
from treebrush.gui.tasks import Job
from treebrush.gui.tools.regions import RegionTool
from treebrush.gui.widgets.controls import described
from treebrush.project.editing.accepting import Acceptance, acceptance, released, with_accepted
from treebrush.project.editing.painting import Point, paint, polygon


class Accept(RegionTool):
    name, key, icon = "Accept an area", "Shift+Y", "accept"
    tip = "Drag over a part whose result is right. It then never changes, and the model learns from it"
    region_name = "accepted area"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        described(self.subtract, "Release", "Release what you draw round, so that it follows the model again")
        self.subtract.setText("Release")
        described(self.clear_button, "Release all", "Release all that is accepted on this image or slice")
        self.clear_button.setText("Release all")

    def clear(self) -> None:
        session = self.session
        if entry := session.entry:
            session.edit_image(released(entry, session.plane), "release")

    def finished(self, corners: list[Point]) -> None:
        session = self.session
        if not self.subtract.isChecked():
            accept_shown(session, corners)
            return
        plane, shape = session.plane, session.strokes.shape
        self.change_in_job(
            "Releasing",
            lambda entry: entry.accepted.get(plane) or Strokes(shape),
            lambda accepted: paint(accepted, polygon(corners, shape), 0),
            lambda entry, rest: session.edit_image(released(entry, plane, rest), "release"),
        )


def accept_shown(session: Session, corners: list[Point] | None = None) -> None:
    """Accept the result on screen within an outline, or on the whole plane."""
    now, request, history = session.snapshot, session.results.request, session.history
    if not (now and request):
        session.message.emit("There is no result to accept yet. Paint two classes first")
        return
    if request.as_batch:
        session.message.emit("Turn off View as unpainted first: it does not show the result that would be accepted")
        return
    # The settings on screen count, and not those that tuning may still find: the user has judged this result.
    now = replace(now, project=replace(now.project, settings=request.project.settings))
    known = session.known_masks

    def work(job: Job) -> Acceptance | None:
        area = None if corners is None else list(polygon(corners, now.image.shape))
        return None if area == [] else acceptance(known(job), now.project, now.entry, now.plane, area)

    def store(new: Acceptance | None) -> None:
        project = session.project
        entry = project.image(now.entry.id)
        if not (new and new.labels.tiles and entry and session.history is history and entry.source == now.entry.source):
            return
        if not new.labels.counts.keys() <= project.names.keys():
            session.message.emit("A class was removed meanwhile, so nothing was accepted")
            return
        session.edit_image(with_accepted(entry, now.plane, new), "accept")
        what = "this area" if corners else "this slice" if now.image.planes > 1 else "the whole image"
        session.message.emit(f"Accepted {what}. It stays as it is until you release it (Ctrl+Shift+Y)")

    session.tasks.run("Accepting", work, store)
