"""The main window: an empty frame, and the places where plugins add to it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QMainWindow,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from treebrush.gui import dialogs, theme
from treebrush.gui.canvas.interaction import InteractiveCanvas
from treebrush.gui.canvas.tool import Tool
from treebrush.gui.canvas.view import View
from treebrush.gui.event_loop import Dispatcher
from treebrush.gui.menus import Menus
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, holder, scrolling, spacer
from treebrush.gui.widgets.notice import Notice
from treebrush.project.storing.project_file import Document

Area = Qt.DockWidgetArea
FIRST_SIZE = QSize(1366, 768)
MOST_OF_SCREEN = 0.9  # leaves room for the window's frame; on a smaller screen it starts maximised
LEFT_WIDTH = 224
RIGHT_WIDTH = 300


class Window(QMainWindow):
    dropped = Signal(object)  # a list of paths
    view_added = Signal(object, QAction)
    started = Signal()  # other work has replaced the last
    document_changed = Signal()
    recent_changed = Signal()
    closed = Signal()  # the user has agreed; the session's threads end next

    def __init__(self, plugins: Iterable[Callable[["Window"], None]]) -> None:
        super().__init__()
        self.session = session = Session(Dispatcher(self).post)
        self.menus = Menus(self)
        self.canvas = InteractiveCanvas(session)
        self.canvas.setAccessibleName("Image")
        self.banner = Notice({})
        self.work_area = column(self.canvas, spacing=0)  # add a bar under the canvas here
        self.work_area.setStretch(0, 1)
        self.pages = QStackedWidget()  # the work area, then the page shown while there is no image
        self.pages.addWidget(holder(self.work_area))
        self.welcome_extras = column()  # under the samples on that page
        self.left_panel = column(margin=10, spacing=14)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Panels")
        self.tabs.setUsesScrollButtons(False)  # the panel widens instead, so that no tab is out of sight
        self.toolbar = self.addToolBar("Tools")
        self.openers: dict[str, Callable[[Path], None]] = {}  # by suffix, for files that are not images
        # Saves the work and then calls its argument, unless the user backs out or it fails.
        self.save_work: Callable[[Callable[[], object]], None] = lambda then: None
        self.document = Document()
        self.export_folder: Path | None = None  # where this work was last exported to
        self._docks: dict[QDockWidget, QAction] = {}
        self._tool_actions, self._view_actions = QActionGroup(self), QActionGroup(self)
        self._tool_options: dict[QWidget, QAction] = {}
        self._agreed_to_close = False
        self._lay_out()
        session.problem.connect(self.banner.tell)
        self.canvas.view_changed.connect(session.analysis.refresh)
        for install in plugins:
            install(self)
        session.image_changed.connect(self._follow_image)
        session.saved_changed.connect(self.show_title)
        for signal in (session.project_changed, session.image_changed, session.busy_changed, session.class_chosen):
            signal.connect(self.menus.refresh)
        self._restore_layout()
        self._follow_image()

    # Places for plugins

    def add_tab(self, title: str, tip: str, page: QWidget) -> None:
        """A tab in the right-hand panel, which scrolls when it is too tall."""
        self.tabs.setTabToolTip(self.tabs.addTab(scrolling(page), title), tip)

    def bring_forward(self, widget: QWidget) -> None:
        """Show the tab that holds `widget`, and the panel too if it is hidden."""
        pages = map(self.tabs.widget, range(self.tabs.count()))
        self.tabs.setCurrentWidget(next(page for page in pages if page and page.isAncestorOf(widget)))
        if not (shown := self.menus.actions["Right panel"]).isChecked():
            shown.trigger()

    def add_dock(self, title: str, key: str, content: QWidget, area: Area) -> QDockWidget:
        """A panel at one edge. The View menu hides it, and so does having no image."""
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(content)
        self.addDockWidget(area, dock)

        def toggle(shown: bool) -> None:
            QSettings().setValue(f"panels/{title}", shown)
            self._follow_image()

        shown = bool(QSettings().value(f"panels/{title}", True, bool))
        self._docks[dock] = self.menus.add("View/window", title, key, "Show or hide it", toggle, checked=shown)
        return dock

    def add_notice(self, notice: QWidget) -> None:
        """A bar above the image, and above the empty window too."""
        self._centre.insertWidget(self._centre.indexOf(self.pages), notice)

    def add_tool(self, tool: Tool, in_toolbar: bool = True) -> QAction:
        def choose(checked: bool) -> None:
            self.canvas.set_tool(tool)
            for options, slot in self._tool_options.items():
                slot.setVisible(options is tool.options)

        action = self.menus.add(
            "Tools/tools", tool.name, tool.key, f"{tool.name}: {tool.tip}", choose, icon=tool.icon, checked=False
        )
        self._tool_actions.addAction(action)
        if in_toolbar:
            self.add_to_toolbar(action, before=self._options_start)
        if tool.options and tool.options not in self._tool_options:
            self._tool_options[tool.options] = self.toolbar.insertWidget(self._options_end, tool.options)
            self._tool_options[tool.options].setVisible(False)
        if len(self._tool_actions.actions()) == 1:
            action.trigger()
            self.started.connect(action.trigger)  # new work is painted first, whatever the last ended with
        return action

    def add_view(self, view: View, enabled: Callable[[], object] | None = None) -> QAction:
        """The list of views leaves it out while `enabled` is false."""
        action = self.menus.add(
            "View/views", view.name, view.key, view.tip, lambda _: self.canvas.set_view(view), checked=False,
            enabled=enabled,
        )  # fmt: skip
        self._view_actions.addAction(action)
        first = self._view_actions.actions()[0]
        action.enabledChanged.connect(lambda on: first.trigger() if action.isChecked() and not on else None)
        self.view_added.emit(view, action)
        if action is first:
            action.trigger()
        return action

    def add_to_toolbar(self, action: QAction, before: QAction | None = None, with_text: bool = False) -> None:
        """At the right-hand end, or before `toolbar_tools` for the left-hand group."""
        if before:
            self.toolbar.insertAction(before, action)
        else:
            self.toolbar.addAction(action)
        button = self.toolbar.widgetForAction(action)
        button.setAccessibleName(action.iconText())
        if with_text:
            button.setProperty("toolButtonStyle", Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def set_document(self, document: Document) -> None:
        self.document = document
        self.document_changed.emit()
        self.show_title()

    @property
    def has_unsaved_work(self) -> bool:
        return self.session.history.unsaved and bool(self.document.path or self.session.project.holds_work)

    def when_work_is_safe(
        self, then: Callable[[], object], instead: Mapping[str, Callable[[], object]] | None = None
    ) -> None:
        """Call `then`, which drops the present work, once the user has saved it or let it go.

        `instead` holds further answers, which keep the work open.
        """
        if not self.has_unsaved_work:
            then()
            return
        answers = ["Save" if self.document.path else "Save…", "Discard", *(instead or ())]
        answer = dialogs.ask(self, "Your latest changes are not saved. Save them first?", answers)
        if answer == "Discard":
            then()
        elif answer and instead and answer in instead:
            instead[answer]()
        elif answer:
            self.save_work(then)

    def show_title(self) -> None:
        entry = self.session.entry
        name = " – ".join(each.name for each in (self.document.path, entry) if each)
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – Treebrush" if name else "Treebrush[*]")
        self.setWindowModified(self.session.history.unsaved)

    # The frame

    def _lay_out(self) -> None:
        self.setWindowIcon(theme.icon("treebrush"))
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._centre = column(self.banner, self.pages, spacing=0)
        self._centre.setStretch(1, 1)
        self.setCentralWidget(holder(self._centre))
        self.toolbar.setObjectName("Tools")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar_tools = self.toolbar.addSeparator()
        self._options_start = self.toolbar.addSeparator()
        self._options_end = self.toolbar.addWidget(spacer())
        left = self.add_dock("Left panel", "F9", scrolling(holder(self.left_panel)), Area.LeftDockWidgetArea)
        right = self.add_dock("Right panel", "F10", self.tabs, Area.RightDockWidgetArea)
        left.setMinimumWidth(LEFT_WIDTH)
        right.setMinimumWidth(RIGHT_WIDTH)
        self.resizeDocks([left, right], [LEFT_WIDTH, RIGHT_WIDTH], Qt.Orientation.Horizontal)

    def _follow_image(self) -> None:
        working = bool(self.session.image or self.session.project.images)
        self.pages.setCurrentIndex(0 if working else self.pages.count() - 1)
        self.toolbar.setVisible(working)
        for dock, wanted in self._docks.items():
            dock.setVisible(working and wanted.isChecked())
        self.show_title()

    def _restore_layout(self) -> None:
        settings = QSettings()
        geometry, state = settings.value("window/geometry"), settings.value("window/state")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableSize()
            self.resize(FIRST_SIZE.boundedTo(room * MOST_OF_SCREEN))
            if self.size() != FIRST_SIZE:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        if isinstance(state, QByteArray):
            self.restoreState(state)
        titles = [self.tabs.tabText(index) for index in range(self.tabs.count())]
        if (title := settings.value("window/tab")) in titles:
            self.tabs.setCurrentIndex(titles.index(title))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape leaves a field, so that letters are the tools' keys again."""
        if event.key() == Qt.Key.Key_Escape:
            self.canvas.setFocus()
        super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source would delete the file
        # Qt falls back on the source's own action if a copy is not offered.
        welcome = event.dropAction() == Qt.DropAction.CopyAction and not QApplication.activeModalWidget()
        event.setAccepted(welcome and any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.dropped.emit([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        writing = [job.label for job in self.session.tasks.running if job.writes]
        if writing and not self._agreed_to_close:
            question = f"{writing[0]} has not finished, and closing would stop it."
            if dialogs.ask(self, question, ["Keep going", "Stop and close"]) != "Stop and close":
                event.ignore()
                return
        if not self._agreed_to_close:
            self.when_work_is_safe(self.close_unasked)
        event.setAccepted(self._agreed_to_close)

    def close_unasked(self) -> None:
        if self._agreed_to_close:
            return
        self._agreed_to_close = True
        QSettings().setValue("window/geometry", self.saveGeometry())
        QSettings().setValue("window/state", self.saveState())
        QSettings().setValue("window/tab", self.tabs.tabText(self.tabs.currentIndex()))
        self.closed.emit()
        self.close()  # does nothing inside `closeEvent`, which then accepts
        self.hide()  # the worker may be compiling, which cannot be interrupted
        self.session.close()
