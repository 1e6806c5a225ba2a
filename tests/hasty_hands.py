"""The hands of a random user: they press keys and pick pixels, and wait for as little as they can."""

import numpy as np
from driving import PATIENCE
from PySide6.QtCore import QCoreApplication

LEAST_ZOOM = 3  # screen pixels for each of the image's, so that a click hits the pixel that it aims at


class Hands:
    def __init__(self, user, seed):
        self.user, self.rng = user, np.random.default_rng(seed)

    @property
    def session(self):
        return self.user.session

    def _pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def _press(self, name, *answers):
        """An action's key, if the action is on offer."""
        action, fired = self.user.window.menus.actions[name], []
        self.user.canvas.setFocus()
        QCoreApplication.processEvents()
        if not action.isEnabled():
            return False
        self.user.answers += answers
        link = action.triggered.connect(lambda: fired.append(name))
        self.user.key(action.shortcut())
        action.disconnect(link)
        assert fired or not action.isEnabled(), f"the key of {name} did nothing"
        del self.user.answers[:]
        return bool(fired)

    def _points(self, count):
        """Pixels in sight."""
        canvas = self.user.canvas
        view = canvas.camera.view
        if canvas.camera.zoom < LEAST_ZOOM or min(view.shape) < 16:
            self._press("Fit")
            view = canvas.camera.view
        return self.rng.integers((view.top + 2, view.left + 2), (view.bottom - 2, view.right - 2), (count, 2))

    def _wait_for(self, *labels):
        self._wait_until(lambda: not any(job.label.startswith(labels) for job in self.session.tasks.running))

    def _wait_until(self, done):
        QCoreApplication.processEvents()
        self.user.qtbot.waitUntil(lambda: bool(done()), timeout=PATIENCE)
