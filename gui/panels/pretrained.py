"""The switch for pretrained features, their share, and getting their weights."""

from pathlib import Path

from PySide6.QtCore import QObject, QSettings

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.features import dino, weights
from treebrush.gui import dialogs
from treebrush.gui.panels.smoothing import SmoothingPanel
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.controls import action_checkbox, column, label
from treebrush.gui.widgets.notice import Notice
from treebrush.gui.widgets.slider import ValueSlider
from treebrush.gui.window import Window

FOLDER_KEY = "deep/folder"
DOWNLOAD, FOLDER = "Download", "Choose a folder…"
QUESTION = (
    "Pretrained features need the weights of DINOv2, a network by Meta AI. Download them?\n\n"
    f"From: huggingface.co/{weights.REPOSITORY}\nSize: {weights.MEGABYTES} MB, once\nLicence: {weights.LICENCE}\n\n"
    f"Your images stay on this computer. If you have {weights.WEIGHTS_FILE} already, choose its folder instead."
)
SWITCH_TIP = (
    "Add what a pretrained network (DINOv2) sees. It helps most on photos and textures, and takes a while to start"
)
SHARE_TIP = "How much the pretrained features count beside the ordinary ones"


def install(window: Window) -> None:
    """After `smoothing`, in whose tab it sits."""
    PretrainedSwitch(window)


class PretrainedSwitch(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self.session = window, window.session
        self.pretrained = self.session.pretrained
        self._job: Job | None = None  # that looks for the weights, or downloads them
        remembered = QSettings().value(FOLDER_KEY)
        weights.find_by(weights.Source(Path(str(remembered)) if remembered else None, downloads=False))
        window.closed.connect(lambda: weights.find_by(weights.Source()))
        self.action = window.menus.add(
            "Edit/settings", "Pretrained features", "D", SWITCH_TIP, self._toggle, checked=False,
            enabled=lambda: self.session.image,
        )  # fmt: skip
        self.box, self.state = action_checkbox(self.action), label(role="muted", wrap=True)
        self.share = ValueSlider("Pretrained share", SHARE_TIP, 0, 1)
        self.share.moved.connect(lambda share: self._set_share(round(share, 6), self.share.gesture))
        self.share.reset_asked.connect(lambda: self._set_share(None, None))
        panel = window.findChild(SmoothingPanel)
        assert panel is not None
        panel.front.addLayout(column(self.box, self.state, self.share, spacing=4))
        self.notice = Notice(
            {
                "Get the weights…": ("Download them, or choose their folder", self._ask),
                "Switch off": ("Use the ordinary features alone", lambda: self.session.use_pretrained(False)),
            }
        )
        window.add_notice(self.notice)
        window.started.connect(self._stop_job)
        for signal in (self.session.settings_changed, self.session.tasks.changed, self.session.results.changed):
            signal.connect(self._show)
        self.pretrained.changed.connect(self._show)
        self.pretrained.changed.connect(self._show_trouble)
        self._show()

    @property
    def _fetching(self) -> bool:
        return bool(self._job and self._job in self.session.tasks.running and not self._job.cancelled.is_set())

    def _toggle(self, on: bool) -> None:
        if not on:
            self._stop_job()
            self.session.use_pretrained(False)
        elif weights.installed():
            self._job = self.session.tasks.run("Looking for the weights", lambda job: _have_weights(), self._go_on)
        else:
            dialogs.offer_command(self._window, weights.HOW_TO_INSTALL)
        self._show()

    def _go_on(self, have_weights: bool) -> None:
        if not have_weights:
            self._ask()
        elif self.session.project.settings.deep:
            self.pretrained.reset()
            self.session.results.ask(preview=False)
        else:
            self.session.use_pretrained(True)

    def _ask(self) -> None:
        answer = dialogs.ask(self._window, QUESTION, [DOWNLOAD, FOLDER])
        if answer == DOWNLOAD:
            doing = f"Downloading DINOv2 ({weights.MEGABYTES} MB)"
            self._job = self.session.tasks.run(
                doing, lambda job: weights.fetch(job.progress), lambda _: self._use(None)
            )
        elif answer and (folder := dialogs.folder(self._window, f"The folder that holds {weights.WEIGHTS_FILE}")):
            self._job = self.session.tasks.run(
                "Looking for the weights", lambda job: dino.check_folder(folder), lambda _: self._use(folder)
            )
        self._show()

    def _use(self, folder: Path | None) -> None:
        QSettings().setValue(FOLDER_KEY, str(folder or ""))
        weights.find_by(weights.Source(folder, downloads=False))
        self._go_on(True)

    def _stop_job(self) -> None:
        if self._job:
            self._job.cancel()

    def _set_share(self, share: float | None, gesture: object) -> None:
        self.session.edit(self.session.project.with_settings_by_hand(deep_share=share), "pretrained share", gesture)

    def _show(self) -> None:
        project, pretrained = self.session.project, self.pretrained
        on, share, by_hand = project.settings.deep, project.settings.deep_share, "deep_share" in project.set_by_hand
        self.action.setChecked(on or self._fetching)
        waiting = "Not in use" if pretrained.trouble else "Computing. You can paint meanwhile."
        self.state.setText(waiting if on else "They help most on photos and textures.")
        self.state.setVisible(not on or pretrained.unavailable)
        self.share.setVisible(on)
        origin, result = "auto: " if share is None else "" if by_hand else "tuned: ", self.session.results.latest
        if share is None:
            share = result.segmentation.deep_share if result else 0.0
        self.share.show_value(share, f"{origin}{share:.0%}", by_hand)

    def _show_trouble(self) -> None:
        trouble = self.pretrained.trouble
        self.notice.tell(trouble and f"You see the result without pretrained features. {trouble}")
        self.notice.buttons["Get the weights…"].setVisible(bool(trouble) and weights.installed())


def _have_weights() -> bool:
    try:
        return weights.locate(download=False) is not None
    except InputError:  # their folder has gone
        return False
