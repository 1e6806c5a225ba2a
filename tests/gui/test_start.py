import os
import subprocess
import sys

START = """
import sys
from pathlib import Path
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from driving import keep_settings_in
from treebrush.gui import app
from treebrush.gui.errors import log_place
from treebrush.resources.samples import SAMPLES

def launch(paths, launch=app.launch):
    window = launch([])
    print(*sorted({"numba", "cv2", "scipy", "skimage", "pyqtgraph", "matplotlib", "dask"} & sys.modules.keys()))
    app.open_paths(window, paths)
    window.session.problem.connect(print)
    window.canvas._press = lambda event: 1 / 0
    at, left = QPointF(), Qt.MouseButton.LeftButton
    press = QMouseEvent(QEvent.Type.MouseButtonPress, at, at, left, left, Qt.KeyboardModifier.NoModifier)
    app.QApplication.postEvent(window.canvas, press)
    window.closed.connect(lambda: print("ZeroDivisionError" in Path(log_place()).read_text()))
    window.session.image_changed.connect(lambda: (print(window.session.image.name), QTimer.singleShot(0, window.close)))
    return window

keep_settings_in(Path(sys.argv[1]))
app.launch = launch
sys.exit(app.run([SAMPLES[0].image]))
"""


def test_the_application_starts_without_the_heavy_libraries_survives_an_error_in_a_click_and_ends(tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "HOME": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", START, tmp_path], capture_output=True, text=True, env=environment)
    assert ran.returncode == 0, ran.stderr
    heavy, problem, name, logged = ran.stdout.splitlines()
    assert (heavy, name) == ("", "tissue.png") and "ZeroDivisionError" in problem and logged == "True"
