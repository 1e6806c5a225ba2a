"""Notices images that are missing or have changed, and links them to other files. Their strokes are always kept."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images import OPENED_SUFFIXES, suffix_of
from treebrush.formats.name_patterns import NamePattern
from treebrush.gui import dialogs
from treebrush.gui.actions.opening import read_entries
from treebrush.gui.state.opened import OpenedImage
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.notice import Notice
from treebrush.gui.window import Window
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import listed
from treebrush.project.storing import links
from treebrush.project.storing.links import Fingerprint, Inspection

ACCEPT = "Use as it is"


def install(window: Window) -> None:
    watcher = LinkWatcher(window)
    window.menus.add(
        "File/import",
        "Re&link the image…",
        "Ctrl+L",
        "Find a missing image, or put another file under this image's strokes",
        watcher.relink,
        enabled=lambda: window.session.project.images,
    )


class LinkWatcher(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.window, self.session = window, window.session
        self.missing: set[Path] = set()
        self.changed: dict[Path, Fingerprint] = {}
        self.notice = Notice(
            {
                "Relink…": ("Choose the file that the strokes belong to", self.relink),
                ACCEPT: ("Keep the strokes on the changed image", self._accept),
            }
        )
        window.add_notice(self.notice)
        self._paths: list[Path] = []
        self._misfit = ""
        self._last_seen: dict[Path, Fingerprint] = {}  # since this work was opened
        self._all_executor, self._shown_executor = (
            self.session.tasks.executor(self._surveyed),
            self.session.tasks.executor(self._inspected),
        )
        self._shown: object = None
        window.started.connect(self._start)
        self.session.project_changed.connect(self._follow_project)
        self.session.image_changed.connect(self._inspect_shown)
        self.session.problem.connect(self._follow_problem)

    # Looking

    def _start(self) -> None:
        self.missing, self.changed, self._shown, self._misfit = set(), {}, None, ""
        self._last_seen = {}
        self.notice.tell("")
        self._inspect_all()
        self._inspect_shown()
        self._check_fit()

    def _follow_project(self) -> None:
        """Adding, removing or relinking an image, or undoing that."""
        if [entry.path for entry in self.session.project.images] != self._paths:
            self._inspect_all()
        self._check_fit()

    def _check_fit(self) -> None:
        """Painting on an image of another size would spoil the strokes, so the canvas takes no input then."""
        entry, image = self.session.entry, self.session.image
        misfit = (entry.misfit(image) or "") if entry and image else ""
        self.window.canvas.setEnabled(not misfit)
        if misfit != self._misfit:
            self._misfit = misfit
            self._tell()

    def _follow_problem(self, text: str) -> None:
        """An image may go or change at any time. This bar then says so, with the way out, in place of the banner."""
        if any(text.startswith((f"{path} does not exist", f"{path} has changed since")) for path in self._paths):
            self.window.banner.hide()
            self.notice.tell("")
            self._inspect_all()

    def _inspect_all(self) -> None:
        """Only a file that was painted on, and has a new size or time, is read."""
        self._paths = paths = [entry.path for entry in self.session.project.images]
        seen, images = self.window.document.seen, self.session.project.images
        known = {entry.path for entry in self.session.project.images if entry.path in seen and entry.marked}

        def inspect() -> Inspection:
            found = links.inspect(known, seen, images)
            absent = (path for path in paths if path not in known and not links.exists(path))
            return replace(found, missing=found.missing.union(absent))

        self._all_executor.submit(inspect)

    def _inspect_shown(self) -> None:
        entry, image = self.session.entry, self.session.image
        if image is not self._shown:
            self._shown = image
            self._shown_executor.cancel()
            if entry and image:
                seen = self.window.document.seen if entry.marked else {}
                self._shown_executor.submit(lambda: links.inspect([entry.path], seen, [entry]))
            self._check_fit()

    def _surveyed(self, found: Inspection) -> None:
        self.missing.clear()
        self._inspected(found)

    def _inspected(self, found: Inspection) -> None:
        self.missing = (self.missing | found.missing) - found.sound.keys() - found.changed.keys()
        self.changed = {path: now for path, now in self.changed.items() if path not in found.sound} | {**found.changed}
        self.window.set_document(replace(self.window.document, seen={**self.window.document.seen, **found.sound}))
        self._tell()
        self._follow_contents({**found.sound, **found.changed})

    def _follow_contents(self, files: Mapping[Path, Fingerprint]) -> None:
        before, self._last_seen = self._last_seen, {**self._last_seen, **files}
        if any(not now.matches(before.get(path, now)) for path, now in files.items()):
            self.session.reload()

    def _among(self, paths: Iterable[Path]) -> list[ImageEntry]:
        wanted = set(paths)
        return [entry for entry in self.session.project.images if entry.path in wanted]

    def _tell(self) -> None:
        missing, changed = self._among(self.missing), self._among(self.changed)
        if self._misfit:
            text = f"{self._misfit} Relink the image that they were painted on, or clear them."
        elif missing:
            text = f"{_listed(missing)} cannot be found in {missing[0].path.parent}. The strokes are kept."
        elif changed:
            text = f"{_listed(changed)} changed after being painted on. Check that the strokes still fit."
        else:
            text = ""
        self.notice.buttons[ACCEPT].setVisible(not (self._misfit or missing))
        if text != self.notice.text.text():  # once put off, it comes back only with news
            self.notice.tell(text)

    # Mending

    def _accept(self) -> None:
        document, changed, self.changed = self.window.document, self.changed, {}
        self.window.set_document(replace(document, seen={**document.seen, **changed}))
        self.session.mark_saved(None)  # the file still tells of the old image
        self._tell()

    def relink(self) -> None:
        shown = [entry] if (entry := self.session.entry) else []
        troubled = [*self._among(self.missing), *self._among(self.changed)]
        first = [each for each in shown if self._misfit or each in troubled]
        old = next(iter([*first, *troubled, *shown, *self.session.project.images]), None)
        if old is None:
            return
        title = f"Find {old.path.name}"
        if suffix_of(old.named_path) in (*OPENED_SUFFIXES, ".ilp") and old.path.suffix.lower() != ".zarr":
            path = next(iter(dialogs.files_to_open(self.window, title, {"Images": OPENED_SUFFIXES})), None)
        else:
            path = dialogs.folder(self.window, title)
        if path:
            # The bar names several images, and the file that was picked may be any of them.
            old = next((each for each in (old, *troubled) if each.path.name == path.name), old)
            same_kind = path.suffix.lower() == old.path.suffix.lower()
            options = {name: value for name, value in old.options.items() if same_kind or name != "dataset"}
            if "pattern" in options and path.is_file() and not NamePattern.parse(options["pattern"]).parts(path.name):
                del options["pattern"]  # one file takes the place of a set
            read_entries(self.window, [replace(old, path=path, options=options)], lambda new, _: self._link(old, new))

    def _link(self, old: ImageEntry, opened: OpenedImage) -> None:
        session, project, new = self.session, self.session.project, opened.entry.path

        def search(job: Job) -> dict[Path, Path]:
            if misfit := old.misfit(opened.image):
                raise InputError(f"{misfit} Choose the image that was painted on.")
            if new != old.path and any(each.path == new and each.options == old.options for each in project.images):
                raise InputError(f"{new.name} is another of this project's images. Choose the file of {old.path.name}.")
            return links.moves_like(old.path, new, project)

        def link(moves: dict[Path, Path]) -> None:
            if not (entry := session.project.image(old.id)):
                return
            # Each new file is compared with the old one, which shows up a wrong choice.
            seen = self.window.document.seen
            carried = {to: seen[path] for path, to in moves.items() if path in seen}
            self.window.set_document(replace(self.window.document, seen={**seen, **carried}))
            chosen = replace(entry, path=new, options=opened.entry.options)
            session.edit(links.relinked(session.project, moves).with_images([chosen]), "relink")
            session.message.emit(f"Relinked {new.name}" + (f" and {len(moves) - 1} more" if len(moves) > 1 else ""))
            self.window.banner.hide()
            self._inspect_all()
            if not session.image or new == old.path:
                session.show_image(old.id)

        session.tasks.run("Looking for the other images", search, link)


def _listed(entries: list[ImageEntry]) -> str:
    return listed([entry.name for entry in entries])
