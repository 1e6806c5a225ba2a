"""What the Measure and Classify tabs share."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from treebrush.gui.session import Session
from treebrush.gui.state.analysis import Findings
from treebrush.gui.widgets.controls import described, label


class LivePanel(QWidget):
    """A tab that shows the findings, or says why there are none."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.live = session, (live := session.analysis)
        self.note = label(role="muted", wrap=True)
        self.whole = described(QPushButton("Segment it all"), "Segment it all", "Segment every tile and slice")
        self.whole.clicked.connect(lambda: live.segment_whole(session.pending_project))
        self._shown: Findings | None = None
        live.changed.connect(self._follow)
        live.watchers.append(self.isVisible)

    def show_findings(self, findings: Findings | None) -> None:
        raise NotImplementedError

    def show_state(self) -> None:
        live = self.live
        note = (
            "Finding the objects…" if self.session.results.request else "Paint strokes of two classes to get objects."
        )
        if live.needs_whole_mask:
            note = "Objects are found on the whole mask, and only a part of this large image is segmented so far."
        self.note.setText(live.problem or note)
        self.note.setVisible(not live.findings)
        self.whole.setVisible(live.needs_whole_mask)

    def showEvent(self, event: QShowEvent) -> None:
        self.live.refresh()
        self._shown = self.live.findings
        self.show_findings(self._shown)
        self._follow()

    def _follow(self) -> None:
        if self.isVisible():
            if self.live.findings is not self._shown:
                self._shown = self.live.findings
                self.show_findings(self._shown)
            self.show_state()
