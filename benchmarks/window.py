"""Times the window: python benchmarks/window.py [--megapixels 1 16] [--seconds 4]

Mouse events enter through Qt's window-system interface on a fixed schedule, as a mouse's do. Run it on a real
screen or under `xvfb-run -s "-screen 0 1366x768x24"`; offscreen, the copy to the screen is not counted.

- Preview: from when a move was due until a frame is on screen whose result includes that move.
- Stall: the longest gap between the ticks of a 1 ms timer on the GUI thread, while the button is down. It includes
  waiting for a core, so run this on an idle machine.
- Tuning: from lifting the brush until the first point is drawn, and until the tuned result is there.
- Gigapixel: from opening a pyramidal TIFF to its first sharp frame; then Preview, at actual size.
- Many images: from opening a folder of 1,000 to its first frame; then the stalls while the strip scrolls.
- Start: from launching the process until the window has drawn a sample and will take a stroke.
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from treebrush.gui.actions.opening import open_paths
from treebrush.gui.app import launch
from treebrush.gui.panels.thumbnails import Strip
from treebrush.gui.panels.tuning_plots import TuningPlots
from treebrush.gui.window import FIRST_SIZE, Window
from treebrush.resources.samples import SAMPLES

MOUSE_HZ = 125
STROKE_SECONDS = 1.0
LAUNCHES = 5
GIGAPIXEL_SIDE = 32_768
MANY = 1000
LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def run_until(done: Callable[[], object], tick: Callable[[], None] = lambda: None) -> None:
    loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: loop.quit() if done() else tick())
    timer.start()
    loop.exec()
    timer.stop()


def write_image(path: Path, megapixels: float, bands: int) -> None:
    """The colour sample, repeated; as colour if there are three bands."""
    import PIL.Image
    import tifffile

    side, tile = round(1000 * math.sqrt(megapixels)), np.asarray(PIL.Image.open(SAMPLES[0].image))
    times = -(-side // len(tile))
    pixels = np.tile(tile[..., np.arange(bands) % 3], (times, times, 1))[:side, :side]
    if bands == 3:
        tifffile.imwrite(path, pixels)
    else:
        tifffile.imwrite(path, np.moveaxis(pixels, 2, 0), imagej=True, metadata={"axes": "CYX"})


def stroke(window: Window, height: float) -> tuple[list[float], list[float]]:
    """Drags a wave across the image at a share of its height. Returns each move's delay, and each gap, in seconds."""
    canvas, session, handle = window.canvas, window.session, window.windowHandle()
    view = canvas.camera.view
    rows, columns = view.bottom - view.top, view.right - view.left

    def place(share: float) -> QPoint:
        point = (view.top + rows * (height + 0.04 * math.sin(12 * share)), view.left + columns * (0.1 + 0.8 * share))
        return canvas.mapTo(window, canvas.camera.to_pane(point)).toPoint()

    start, count = time.perf_counter(), round(MOUSE_HZ * STROKE_SECONDS)
    moves = deque((start + index / MOUSE_HZ, place(index / count)) for index in range(1, count + 1))
    unanswered: deque[tuple[float, int]] = deque()
    delays, ticks = [], [start]

    def tick() -> None:
        ticks.append(now := time.perf_counter())
        due = [moves.popleft() for _ in range(sum(when <= now for when, _ in moves))]
        if due:
            before = session.results.request
            QTest.mouseMove(handle, due[-1][1], 0)  # Qt merges the moves that waited, as here
            if session.results.request is not before:
                unanswered.extend((when, session.results.request.number) for when, _ in due)

    def on_screen(number: int) -> None:
        while unanswered and unanswered[0][1] <= number:
            delays.append(time.perf_counter() - unanswered.popleft()[0])

    def painted() -> None:
        if shown := canvas.result_layer.shown:  # Qt copies the frame to the screen before any timer fires
            QTimer.singleShot(0, lambda: on_screen(shown.result.request.number))

    canvas.painted.connect(painted)
    QTest.mousePress(handle, LEFT, NO_KEYS, place(0), 0)
    run_until(lambda: not moves and not unanswered, tick)
    QTest.mouseRelease(handle, LEFT, NO_KEYS, place(1), 0)
    canvas.painted.disconnect(painted)
    return delays, np.diff(ticks).tolist()


def time_opening(window: Window, path: Path) -> float:
    session, canvas, frames = window.session, window.canvas, []
    session.mark_saved(session.project)
    before, start = session.image, time.perf_counter()

    def painted() -> None:
        frames.append(session.image is not before and canvas.image_layer.sharp)

    canvas.painted.connect(painted)
    open_paths(window, [path])
    run_until(lambda: any(frames))
    seconds = time.perf_counter() - start
    canvas.painted.disconnect(painted)
    run_until(lambda: session.idle and not session.results.warming_up)
    return seconds


def gaps_until(done: Callable[[], object], tick: Callable[[], None] = lambda: None) -> list[float]:
    ticks = [time.perf_counter()]
    run_until(done, lambda: (tick(), ticks.append(time.perf_counter())))
    return np.diff([*ticks, time.perf_counter()]).tolist()


def time_painting(window: Window, seconds: float, classes: int = 3) -> tuple[list[float], list[float]]:
    session = window.session
    for _ in range(classes - 2):
        window.menus.actions["Add class"].trigger()
    delays, gaps = [], []
    ready = max(1, classes - 2)  # the stroke after which the timing starts
    heights = np.linspace(0.1, 0.9, 1 + ready + math.ceil(seconds / STROKE_SECONDS))
    for index, height in enumerate(heights):
        session.choose_class(1 + index % classes)
        stroke_delays, stroke_gaps = stroke(window, height)
        gaps += stroke_gaps
        if index == ready:  # the first result waits for the image's features, which is no preview's delay
            run_until(lambda: session.idle)
        elif index > ready:  # the next stroke comes after a short pause, and has to interrupt the slow stages
            delays += stroke_delays
            until = time.perf_counter() + 0.3
            run_until(lambda until=until: time.perf_counter() > until)
    return delays, gaps


def time_tuning(window: Window, plots: TuningPlots) -> tuple[float, float, list[float]]:
    """After one more stroke: the seconds to the first point and to the end, and the gaps meanwhile."""
    session = window.session
    run_until(lambda: session.idle and plots.up_to_date)
    stroke(window, 0.4)
    start, run = time.perf_counter(), session.tuning.pending
    gaps = gaps_until(lambda: plots.drawn is run)
    first = time.perf_counter() - start
    gaps += gaps_until(lambda: session.idle)
    return first, time.perf_counter() - start, gaps


def report_painting(window: Window, folder: Path, sizes: list[float], seconds: float, classes: int, bands: int) -> None:
    """With the curves in sight, which is the most that the window has to draw."""
    plots = window.findChild(TuningPlots)
    for megapixels in sizes:
        write_image(path := folder / f"{megapixels:g}.tif", megapixels, bands)
        time_opening(window, path)
        if not plots.curves:
            QTimer.singleShot(0, lambda: window.bring_forward(plots))
            print(f"First look at the curves, stalls (target 16 ms): {summary(gaps_until(lambda: plots.up_to_date))}")
        delays, gaps = time_painting(window, seconds, classes)
        print(f"{megapixels:g} MP, move to visible preview (target 50 ms): {summary(delays)}")
        print(f"{megapixels:g} MP, GUI thread's stalls (target 16 ms): {summary(gaps)}")
        first, end, gaps = time_tuning(window, plots)
        print(f"{megapixels:g} MP, tuning: first point {first:.2f} s (target 0.3 s at 1 MP), end {end:.2f} s")
        print(f"{megapixels:g} MP, stalls while tuning (target 16 ms): {summary(gaps)}")


def report_gigapixel(window: Window, folder: Path, seconds: float) -> None:
    from large import write_pyramid

    write_pyramid(path := folder / "gigapixel.tif", GIGAPIXEL_SIDE, levels=6)
    print(f"Gigapixel, first picture (target 2 s): {time_opening(window, path):.2f} s")
    window.menus.actions["Actual size"].trigger()
    delays, gaps = time_painting(window, seconds)
    print(f"Gigapixel, move to visible preview (target 300 ms): {summary(delays)}")
    print(f"Gigapixel, GUI thread's stalls (target 16 ms): {summary(gaps)}")
    stroke(window, 0.4)
    print(f"Gigapixel, to the tuned, full result in view: {sum(gaps_until(lambda: window.session.idle)):.2f} s")


def report_many(window: Window, folder: Path, seconds: float) -> None:
    (many := folder / "many").mkdir()
    for index in range(MANY):
        shutil.copy(SAMPLES[0].image, many / f"{index}.png")
    print(f"{MANY:,} images, first picture: {time_opening(window, many):.2f} s")
    bar = window.findChild(Strip).horizontalScrollBar()
    gaps = gaps_until(lambda: bar.value() == bar.maximum(), lambda: bar.setValue(bar.value() + 100))
    print(f"{MANY:,} images, stalls while scrolling (target 16 ms): {summary(gaps)}")
    delays, gaps = time_painting(window, seconds)
    print(f"{MANY:,} images, move to visible preview (target 50 ms): {summary(delays)}")
    print(f"{MANY:,} images, GUI thread's stalls (target 16 ms): {summary(gaps)}")


def time_start(settings: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, __file__, "--start-in", settings], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() == b"usable"
        return time.perf_counter() - start


def start_and_report() -> None:
    window = launch([SAMPLES[0].image])
    frames = []
    window.canvas.painted.connect(lambda: frames.append(window.session.image and window.canvas.image_layer.sharp))
    run_until(lambda: any(frames))
    print("usable", flush=True)
    window.close_unasked()


def keep_settings_in(folder: str) -> None:
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)


def summary(seconds: list[float]) -> str:
    median, most, worst = 1000 * np.percentile(seconds, [50, 95, 100])
    return f"median {median:.1f} ms, 95% under {most:.1f} ms, worst {worst:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megapixels", type=float, nargs="+", default=[1, 16])
    parser.add_argument("--seconds", type=float, default=4, help="of painting on each image")
    parser.add_argument("--classes", type=int, default=3)
    parser.add_argument("--bands", type=int, default=3)
    parser.add_argument(
        "--only-painting", action="store_true", help="leave out the gigapixel, the folder and the start"
    )
    parser.add_argument("--start-in", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.start_in:
        keep_settings_in(args.start_in)
        start_and_report()
        return
    with tempfile.TemporaryDirectory() as folder:
        keep_settings_in(folder)
        window = launch([])
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(FIRST_SIZE)
        window.session.problem.connect(lambda text: print(text, file=sys.stderr))
        print(f"Qt platform: {QApplication.platformName()}")
        report_painting(window, Path(folder), args.megapixels, args.seconds, args.classes, args.bands)
        if args.only_painting:
            window.close_unasked()
            return
        report_gigapixel(window, Path(folder), args.seconds)
        report_many(window, Path(folder), args.seconds)
        window.close_unasked()
        print(f"Start to a usable window (target 1500 ms): {summary([time_start(folder) for _ in range(LAUNCHES)])}")


if __name__ == "__main__":
    main()
