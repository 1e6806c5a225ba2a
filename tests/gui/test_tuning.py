import csv
import threading
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from driving import PATIENCE
from particles import painted_project, particles

from treebrush.algorithms import Segmenter, Settings
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.tuning.plan import Plan
from treebrush.algorithms.tuning.schemes import SCHEMES
from treebrush.algorithms.tuning.tuner import TuningStep
from treebrush.gui.actions.next_stroke import NextStroke
from treebrush.gui.actions.opening import start
from treebrush.gui.panels.smoothing import SmoothingPanel
from treebrush.gui.panels.truth import TruthPanel
from treebrush.gui.panels.tuning import SCHEME_NAMES, TuningPanel
from treebrush.main import main
from treebrush.project.storing.project_file import Document
from treebrush.project.workbench import Workbench


class Script:
    """Stands in for the tuner, to move the settings for certain and to pause it after its second step."""

    def __init__(self):
        self.plans, self.paused, self.go_on = [], threading.Event(), threading.Event()
        self.go_on.set()

    def __call__(self, project, plan, truth):
        self.plans.append(plan)
        for number, smoothing in enumerate((plan.start.smoothing, 10.0, 6.0)):
            while number == 2 and not self.go_on.wait(0.002):
                self.paused.set()
                check_cancelled()
            settings = plan.start if "smoothing" in plan.locked else replace(plan.start, smoothing=smoothing)
            yield TuningStep(number, "", (), (), settings, 0.3 - number / 10, 0.4, False)

    def pause_after(self, user, act):
        self.go_on.clear()
        self.paused.clear()
        act()
        user.qtbot.waitUntil(self.paused.is_set, timeout=PATIENCE)


@pytest.fixture
def script(monkeypatch):
    monkeypatch.setattr(Workbench, "tuning", script := Script())
    return script


def open_noisy(user):
    """Two halves that only smoothing tells apart, with three strokes on each. Returns the pixels and the truth."""
    truth = np.broadcast_to(1 + (np.arange(128) >= 64), (96, 128)).astype(np.uint8)
    pixels = (90 + 14 * truth + np.random.default_rng(1).normal(0, 30, truth.shape)).clip(0, 255).astype(np.uint8)
    user.open(pixels)
    for key, left in (("1", 8), ("2", 76)):
        user.key(key)
        for row in (12, 48, 84):
            user.drag((row, left), (row, left + 40))
    user.wait()
    return pixels, truth


def tuning_panel(user):
    panel = user.window.findChild(TuningPanel)
    user.window.bring_forward(panel)
    user.qtbot.waitUntil(lambda: panel.plots.up_to_date, timeout=PATIENCE)
    return panel


def test_the_exported_mask_is_that_of_the_segment_command(user):
    open_noisy(user)
    user.choose("Export strokes", user.folder / "strokes.png")
    user.choose("Export mask", user.folder / "window.png")
    image, strokes, mask = (str(user.folder / name) for name in ("image.png", "strokes.png", "command.png"))
    assert not main(["segment", image, "--strokes", strokes, "-o", mask])
    assert len(user.session.tuning.shown.steps) > 3
    assert np.array_equal(PIL.Image.open(mask), PIL.Image.open(user.folder / "window.png"))


def test_tuning_is_no_undo_step_marks_nothing_and_does_not_loop(user, script):
    user.open_painted()
    session = user.session
    assert (session.project.settings.smoothing, session.project.set_by_hand) == (6, frozenset())
    assert session.results.final.request.project.settings == session.project.settings
    assert script.plans == [Plan()]
    assert user.window.findChild(SmoothingPanel).sliders["smoothing"].readout.text().startswith("tuned")
    user.key("Ctrl+Z")
    assert list(session.project.painted) == [1]


def test_a_slider_that_was_set_stays_and_resetting_it_tunes_it_again(user, script):
    user.open_painted()
    user.window.findChild(SmoothingPanel).sliders["smoothing"].groove.setValue(80)
    user.drag((5, 90))
    user.wait()
    assert user.session.project.settings.smoothing == 20
    assert script.plans[-1] == Plan(Settings(smoothing=20.0), frozenset({"smoothing"}))
    user.choose("Reset the smoothing")
    assert user.session.project.settings.smoothing == 6


def test_a_stroke_interrupts_tuning_and_an_export_waits_for_it(user, script):
    user.open_painted()
    user.choose("Undo the tuning")
    session, results = user.session, []
    script.pause_after(user, lambda: user.drag((5, 90)))
    wait = session.pending_project.tuned
    session.tasks.run("Exporting", lambda job: wait(), results.append)
    user.drag((9, 90))
    user.qtbot.waitUntil(lambda: session.results.latest.request is session.results.request, timeout=PATIENCE)
    assert not results and session.project.settings == Settings()
    script.go_on.set()
    user.wait()
    assert results[0].settings.smoothing == 6
    assert results[0].images[0].strokes[0] != session.strokes


def test_stopping_keeps_the_best_so_far_even_for_a_waiting_export(user, script):
    user.open_painted()
    script.pause_after(user, lambda: user.drag((5, 90)))
    wait, results = user.session.pending_project.tuned, []
    user.session.tasks.run("Exporting", lambda job: wait(), results.append)
    user.choose("Stop tuning")
    assert user.session.project.settings.smoothing == results[0].settings.smoothing == 10
    assert user.session.results.final


def test_undone_tuning_stays_undone_until_the_strokes_change(user, script):
    user.open_painted()
    session = user.session
    user.choose("Undo the tuning")
    assert session.project.settings == session.pending_project.tuned().settings == Settings()
    user.key("Ctrl+Z")
    assert session.project.settings.smoothing == 6
    user.key("Ctrl+Y")
    user.wait()
    assert len(script.plans) == 1
    user.drag((5, 90))
    user.wait()
    assert session.project.settings.smoothing == 6


def test_neither_a_reopened_project_nor_one_with_tuning_off_is_tuned_unasked(user, script):
    user.open_painted()
    session = user.session
    session.start(replace(session.project, settings=Settings(smoothing=3.0)), tuned=True)
    user.wait()
    assert session.project.settings.smoothing == 3 and not session.history.unsaved
    user.choose("Tune automatically")
    user.drag((5, 90))
    user.wait()
    assert (len(script.plans), session.project.auto_tune) == (1, False)
    user.choose("Tune now")
    assert session.project.settings.smoothing == 6


def test_the_curves_show_the_chosen_scheme_and_export(user):
    pixels, _ = open_noisy(user)
    panel = tuning_panel(user)
    assert set(SCHEME_NAMES) == set(SCHEMES)
    panel.scheme.setCurrentIndex(panel.scheme.findData("scheme 1"))
    panel.scheme.activated.emit(0)
    user.wait()
    steps = list(Segmenter(pixels).tuning(user.session.strokes, Plan(scheme="scheme 1")))
    curves = {name: curve.plot for name, curve in tuning_panel(user).plots.curves.items()}
    assert list(curves["step"].series[0].values) == [100 * step.error for step in steps]
    assert curves["repetition"].baseline[1] == 100 * steps[0].independent_error
    assert len(curves["q"].series) > 1 and "not the image's error" in panel.remark.text()
    assert [len(edges) for edges in panel.plots.bars.drawings.values()] == [20, 20, 16, 16, *[24] * 5]

    user.choose("Export the curves", user.folder)
    with (user.folder / "tuning-step.csv").open(encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    assert [float(error) for _, error in rows] == pytest.approx([100 * step.error for step in steps])
    assert len(list(user.folder.glob("tuning-*.png"))) == 4
    user.choose("Export the curves", user.folder, "Keep it")


def test_a_truth_mask_gives_the_true_error_and_can_be_tuned_against(user):
    pixels, truth = open_noisy(user)
    truth[40:60, 20:40], truth[:5] = 2, 0
    PIL.Image.fromarray(truth).save(user.folder / "truth.png")
    user.choose("Load a truth mask", [user.folder / "truth.png"])
    session, panel = user.session, user.window.findChild(TruthPanel)
    mask, judged = session.results.final.segmentation.mask, (truth > 0) & (session.strokes.read() == 0)
    assert panel.headline.text() == f"True error: {(mask != truth)[judged].mean():.2%}"
    assert panel.agreement.confusion[1, 0] == ((truth == 2) & (mask == 1) & judged).sum() > 0
    user.choose("Wrong pixels")
    right, wrong = user.seen((30, 30)), user.seen((57, 30))
    assert len(set(right)) == 1 and wrong[2] > wrong[0] + 50

    panel.against.click()
    user.wait()
    assert session.tuning.shown.steps[-1].on_truth
    assert session.project.settings == Segmenter(pixels).tune(session.strokes, truth=truth)
    user.choose("Remove the truth mask")
    assert not session.tuning.shown.steps[-1].on_truth and panel.isHidden() and user.canvas.view.name == "Mask"


def test_a_truth_mask_of_another_size_is_refused(user):
    user.open_painted()
    PIL.Image.fromarray(np.ones((9, 9), np.uint8)).save(user.folder / "truth.png")
    user.choose("Load a truth mask", [user.folder / "truth.png"])
    assert "truth.png" in user.problems.pop() and user.session.truth is None


def test_the_next_stroke_is_asked_for_where_the_result_is_least_sure(user):
    open_noisy(user)
    user.session.edit(user.session.project.with_settings_by_hand(smoothing=3.0), "smoothing")
    user.key("N")
    user.wait()
    pointer, posteriors = user.window.findChild(NextStroke), user.session.results.final.segmentation.posteriors
    y, x = map(int, pointer.point)
    assert posteriors[y, x].max() < np.percentile(posteriors.max(axis=2), 20)
    assert user.canvas.rect().contains(user.canvas.camera.to_pane(pointer.point).toPoint())
    user.drag((y, x))
    assert pointer.point is None


def test_work_that_opens_tuned_does_not_ask_for_strokes(user):
    start(user.window, painted_project(user.folder, particles()[0]), document=Document(tuned=True))
    user.wait()
    assert user.window.findChild(TuningPanel).headline.text() == "The settings are kept"
