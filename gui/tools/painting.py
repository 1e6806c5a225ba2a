"""What the tools that change the strokes share."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.tool import Tool
from treebrush.gui.tasks import Job
from treebrush.project.editing.accepting import outside
from treebrush.project.editing.painting import Footprint, paint
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass

ACCEPTED = "This is accepted, so it does not change. Ctrl+Shift+Y releases all of it, and Shift+Y can release a part"


class PaintingTool(Tool):
    """A tool that changes the strokes. It leaves those of hidden classes alone, and all that is accepted."""

    layer = "strokes"  # the field of an image's entry that `paint_now` changes

    @property
    def paint_class(self) -> PaintClass | None:
        return self.session.project.paint_class(self.session.current_class)

    def class_to_paint(self) -> int | None:
        """The current class's number, or None after telling the user why it cannot be painted."""
        chosen = self.paint_class
        if chosen and chosen.visible:
            return chosen.number
        self.session.message.emit(f"{chosen.name} is hidden. Show it to paint it." if chosen else "Add a class first.")
        return None

    def _hidden(self) -> list[int]:
        return [each.number for each in self.session.project.classes if not each.visible]

    def paint_now(self, footprints: Mapping[int, list[Footprint]], number: int, label: str, gesture: Hashable) -> None:
        """Paint each plane's footprints, and tell the user if some of their pixels are accepted."""
        session = self.session
        if not (entry := session.entry):
            return
        planes, blank, hidden = dict(getattr(entry, self.layer)), Strokes(session.strokes.shape), self._hidden()
        for plane, wanted in footprints.items():
            allowed = list(outside(wanted, entry.accepted.get(plane)))
            if allowed != wanted:
                session.message.emit(ACCEPTED)
            planes[plane] = paint(planes.get(plane, blank), allowed, number, hidden)
        changes: dict[str, Any] = {self.layer: planes}
        session.edit_image(replace(entry, **changes), label, gesture)

    def paint_in_job(self, make_footprints: Callable[[], Iterable[Footprint]], number: int, label: str) -> None:
        """For areas that may be large."""
        session, hidden = self.session, self._hidden()
        plane, shape, accepted = session.plane, session.strokes.shape, session.accepted
        wanted = cache(lambda: list(make_footprints()))
        footprints = cache(lambda: list(outside(wanted(), accepted)))

        def store(entry: ImageEntry, strokes: Strokes) -> None:
            if session.project.paint_class(number):
                session.edit(session.project.with_strokes(entry.id, plane, strokes), label)
            if footprints() != wanted():
                session.message.emit(ACCEPTED)

        self.change_in_job(
            "Filling",
            lambda entry: entry.strokes_on(plane, shape),
            lambda old: paint(old, footprints(), number, hidden),
            store,
        )

    def change_in_job(
        self,
        label: str,
        read: Callable[[ImageEntry], Strokes],
        change: Callable[[Strokes], Strokes],
        store: Callable[[ImageEntry, Strokes], object],
    ) -> None:
        """Change the image on screen, even if another is shown by the end. What is drawn meanwhile is kept."""
        session, history = self.session, self.session.history

        def attempt(entry: ImageEntry) -> None:
            def work(job: Job) -> Strokes:
                changed = change(read(entry))
                changed.counts  # noqa: B018 - counted here, off the GUI thread
                return changed

            def finish(changed: Strokes) -> None:
                now = session.project.image(entry.id)
                if now and session.history is history and now.source == entry.source:
                    store(now, changed) if read(now) == read(entry) else attempt(now)

            session.tasks.run(label, work, finish)

        if session.entry:
            attempt(session.entry)
