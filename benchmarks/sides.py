"""Times a volume's side views: python benchmarks/sides.py [--side 256] [--depth 128]

The volume is a drawn foam of three phases. Moves come on a mouse's schedule, as in window.py, and each delay runs
until both side views hold a picture that includes the move. Run it on an idle machine.
"""

import argparse
import math
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import tifffile
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from scipy.ndimage import gaussian_filter, zoom
from window import LEFT, MOUSE_HZ, NO_KEYS, keep_settings_in, run_until, summary, time_opening

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.app import launch
from treebrush.gui.panels.side_views import SideViews
from treebrush.gui.window import FIRST_SIZE, Window


def foam(depth: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    smooth = gaussian_filter(random.normal(size=(depth // 4, side // 4, side // 4)), 2).astype(np.float32)
    truth = 1 + np.digitize(zoom(smooth, 4, order=1), np.quantile(smooth, [0.3, 0.7])).astype(np.uint8)
    return 50 * truth + random.integers(0, 70, truth.shape, np.uint8), truth


def stroke(window: Window, on_side: bool) -> tuple[list[float], list[float]]:
    """Drags for a second across the slice, or down through most slices. Returns each move's delay, and each gap."""
    session, handle, views = window.session, window.windowHandle(), window.findChild(SideViews).views
    widget, count = views[1] if on_side else window.canvas, MOUSE_HZ
    shares = 0.2 + 0.6 * np.arange(count + 1) / count
    places = [QPointF(widget.width() * (0.5 + 0.1 * math.sin(9 * at)), widget.height() * at) for at in shares]
    places = [widget.mapTo(window, place).toPoint() for place in places]
    start = time.perf_counter()
    moves = deque((start + index / MOUSE_HZ, place) for index, place in enumerate(places[1:], 1))
    unanswered: deque[tuple[float, int]] = deque()
    delays, ticks, coming = [], [start], None

    def tick() -> None:
        nonlocal coming
        ticks.append(now := time.perf_counter())
        if due := [moves.popleft() for _ in range(sum(when <= now for when, _ in moves))]:
            before = session.results.request
            QTest.mouseMove(handle, due[-1][1], 0)
            if session.results.request is not before:
                unanswered.extend((when, session.results.request.number) for when, _ in due)
        if coming and all(view.pictures["result"] is not old for view, old in zip(views, coming[1], strict=True)):
            while unanswered and unanswered[0][1] <= coming[0]:
                delays.append(now - unanswered.popleft()[0])
            coming = None

    def answered() -> None:
        nonlocal coming
        if session.results.latest.sides:
            coming = session.results.latest.request.number, [view.pictures["result"] for view in views]

    session.results.changed.connect(answered)
    QTest.mousePress(handle, LEFT, NO_KEYS, places[0], 0)
    run_until(lambda: not moves and not unanswered, tick)
    QTest.mouseRelease(handle, LEFT, NO_KEYS, places[-1], 0)
    session.results.changed.disconnect(answered)
    return delays, np.diff(ticks).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", type=int, default=256)
    parser.add_argument("--depth", type=int, default=128)
    args = parser.parse_args()
    pixels, truth = foam(args.depth, args.side)
    with tempfile.TemporaryDirectory() as folder:
        keep_settings_in(folder)
        tifffile.imwrite(path := Path(folder, "foam.tif"), pixels, imagej=True, metadata={"axes": "ZYX"})
        window = launch([])
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(FIRST_SIZE)
        session, views = window.session, window.findChild(SideViews).views
        session.problem.connect(print)
        time_opening(window, path)

        def report(what: str, done: object) -> None:
            run_until(done)
            print(f"  {what}: {time.perf_counter() - start:.2f} s, {time.process_time() - work:.2f} s of CPU")

        print("From the first strokes")
        start, work = time.perf_counter(), time.process_time()
        session.set_strokes(Strokes.from_array(truth[0] * (np.arange(args.side) % 40 < 3)), "strokes")
        report("to the side views' first preview", lambda: all("result" in view.pictures for view in views))
        report("to their exact mask", lambda: session.idle)
        for name, on_side in (("the slice", False), ("a side view", True)):
            delays, gaps = stroke(window, on_side)
            print(f"Painting on {name}\n  move to side previews (target 50 ms): {summary(delays)}")
            print(f"  GUI thread's stalls (target 16 ms): {summary(gaps)}")
            start, work = time.perf_counter(), time.process_time()
            report("from lifting the brush to the slice's result", lambda: session.results.final)
            report("to the side views' exact mask", lambda: session.idle)
        window.close_unasked()


if __name__ == "__main__":
    main()
