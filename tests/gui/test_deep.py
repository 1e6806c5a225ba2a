import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import PATIENCE, two_halves
from PySide6.QtWidgets import QApplication

from treebrush.algorithms.compute.threads import Cancelled, check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.features import dino, weights
from treebrush.algorithms.tiles import tiling
from treebrush.gui.panels.pretrained import DOWNLOAD, FOLDER, PretrainedSwitch

WEIGHTS = b"w" * 3000


class Network:
    """Stands in for DINOv2, and waits while it is not `free`."""

    def __init__(self):
        self.free, self.threads = threading.Event(), set()
        self.free.set()

    def __call__(self, picture):
        weights.locate()
        self.threads.add(threading.current_thread().name)
        while not self.free.wait(0.005):
            check_cancelled()
        rows, columns = (side // dino.PATCH for side in picture.shape[:2])
        means = picture.reshape(rows, dino.PATCH, columns, dino.PATCH, 3).mean(axis=(1, 3))
        return np.sin(means @ np.random.default_rng(0).normal(size=(3, dino.WIDTH))).astype(np.float16)


@pytest.fixture
def network(monkeypatch):
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(weights, "installed", lambda: True)
    monkeypatch.setitem(vars(weights.DINO), "sha256", hashlib.sha256(WEIGHTS).hexdigest())
    monkeypatch.setattr(dino, "_run", network := Network())
    monkeypatch.setattr(dino, "_network", lambda path: None)
    monkeypatch.setattr(dino, "WIDTH", 48)
    monkeypatch.setattr(dino, "_kept", type(dino._kept)())
    return network


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "weights").mkdir()
    (folder / weights.WEIGHTS_FILE).write_bytes(WEIGHTS)
    return folder


@pytest.fixture
def ready(network, folder, monkeypatch):
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(folder))
    return network


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A model hub on this computer, and an empty cache. Gives the requests that it got."""
    client, requests = pytest.importorskip("huggingface_hub"), []
    from huggingface_hub import constants

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(200)
            for header in {"Content-Length": len(WEIGHTS), "ETag": "b" * 64, "X-Repo-Commit": weights.REVISION}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(WEIGHTS)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        download, address = client.hf_hub_download, f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(client, "hf_hub_download", lambda *a, **k: download(*a, **k, endpoint=address, token=False))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield requests
        server.shutdown()


def is_deep(user):
    return user.session.results.final.request.project.settings.deep


def until_computing(user):
    switch = user.window.findChild(PretrainedSwitch)
    user.qtbot.waitUntil(lambda: switch.pretrained.unavailable and bool(user.session.results.final), timeout=PATIENCE)
    return switch


def test_without_the_extra_the_switch_says_how_to_install_it(user, monkeypatch):
    monkeypatch.setattr(weights, "installed", lambda: False)
    user.open(two_halves()[0])
    user.answers.append("Copy the command")
    (switch := user.window.findChild(PretrainedSwitch)).box.click()
    command = QApplication.clipboard().text()
    assert weights.HOW_TO_INSTALL.endswith(f"run: {command}") and command in user.questions[0]
    assert not (switch.box.isChecked() or switch.share.isVisible() or user.session.project.settings.deep)


def test_painting_goes_on_while_the_features_are_computed(user, ready):
    truth = user.open_painted()
    ready.free.clear()
    user.key("D")
    switch = until_computing(user)
    user.drag((20, 70), (70, 70))
    user.qtbot.waitUntil(lambda: bool(user.session.results.final), timeout=PATIENCE)
    assert not is_deep(user) and user.session.results.final.request.strokes == user.session.strokes
    ready.free.set()
    user.wait()
    assert is_deep(user) and (user.session.results.final.segmentation.mask == truth).mean() > 0.95
    assert switch.share.isVisible() and not switch.state.isVisible()
    switch.share.groove.setValue(80)
    user.choose("Reset the smoothing")
    assert is_deep(user) and "deep_share" not in user.session.project.set_by_hand

    PIL.Image.fromarray(two_halves((70, 90))[0]).save(other := user.folder / "other.png")
    ready.free.clear()
    user.answers.append([other])
    user.key("Ctrl+Shift+A")
    until_computing(user)
    assert user.session.results.final.request.entry.path == other and not is_deep(user)
    ready.free.set()
    user.wait()
    assert is_deep(user) and ready.threads == {"treebrush-job"}


def test_an_export_waits_for_the_features(user, ready):
    user.open_painted()
    ready.free.clear()
    user.key("D")
    until_computing(user)
    user.answers.append(path := user.folder / "probabilities.tif")
    user.key("Ctrl+Shift+E")
    ready.free.set()
    user.wait()
    assert is_deep(user)
    assert np.array_equal(np.moveaxis(tifffile.imread(path), 0, -1), user.session.results.final.segmentation.posteriors)


def test_cancelling_the_computation_turns_the_switch_off(user, ready):
    user.open_painted()
    ready.free.clear()
    user.key("D")
    switch = until_computing(user)
    user.choose("Stop the running task")
    assert not (switch.box.isChecked() or user.session.project.settings.deep or is_deep(user))


def test_it_ends_even_if_the_features_cannot_all_be_kept(user, ready, monkeypatch):
    monkeypatch.setattr(dino, "KEPT_PICTURES", 0)
    user.open_painted()
    user.key("D")
    user.wait()
    assert is_deep(user)


@pytest.mark.parametrize("tiled", [False, True])
def test_the_switch_can_come_before_the_strokes(user, ready, monkeypatch, tiled):
    if tiled:
        monkeypatch.setattr(tiling, "WHOLE_PIXELS", 1000)
    user.open(two_halves()[0])
    user.choose("Pretrained features")
    user.drag((10, 20), (80, 30))
    user.key("2")
    user.drag((10, 100), (80, 110))
    user.wait()
    assert is_deep(user) and user.session.results.final.tiled == tiled and ready.threads == {"treebrush-job"}


def test_the_download_asks_first(user, network, hub):
    user.open_painted()
    user.choose("Pretrained features", None)
    assert all(words in user.questions[0] for words in ("DINOv2", "huggingface.co", "88 MB", "Apache"))
    assert not hub and not user.window.findChild(PretrainedSwitch).box.isChecked()
    user.choose("Pretrained features", DOWNLOAD)
    user.wait()
    assert is_deep(user) and weights.locate().read_bytes() == WEIGHTS


def test_the_download_tells_its_progress_and_can_be_cancelled(network, hub):
    def cancel(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        weights.fetch(cancel)
    assert weights.locate(download=False) is None
    weights.fetch((shares := []).append)
    assert shares == pytest.approx([1 / 3, 2 / 3, 1])


def test_only_the_pinned_weights_are_taken_and_a_damaged_copy_is_fetched_again(network, hub, folder, monkeypatch):
    weights.fetch().write_bytes(b"cut off")
    assert weights.locate(download=False) is None and weights.fetch().read_bytes() == WEIGHTS
    assert {path.split("/")[-2] for path in hub} == {weights.REVISION}
    monkeypatch.setitem(vars(weights.DINO), "sha256", "0" * 64)
    for find in (weights.fetch, lambda: weights.file_in(folder)):
        with pytest.raises(InputError, match="is not the weights"):
            find()


def test_a_folder_of_weights_is_checked_and_remembered(user, network, hub, folder):
    user.open_painted()
    user.choose("Pretrained features", FOLDER, user.folder)
    assert "holds no model.safetensors" in user.problems.pop() and not user.session.project.settings.deep
    user.choose("Pretrained features", FOLDER, folder)
    user.leave()
    user.launch()
    user.open_painted()
    user.choose("Pretrained features")
    user.wait()
    assert is_deep(user) and weights.locate().parent == folder and not hub


def test_a_project_with_the_switch_on_downloads_nothing_unasked(user, network, hub):
    user.open_painted()
    project, switch = user.session.project, user.window.findChild(PretrainedSwitch)
    user.session.start(replace(project, settings=replace(project.settings, deep=True)))
    user.wait()
    assert switch.notice.isVisible() and not is_deep(user) and user.session.project.settings.deep
    user.choose("Export mask", path := user.folder / "mask.png")
    assert "weights" in user.problems.pop() and not path.exists() and not hub
    user.answers.append(DOWNLOAD)
    switch.notice.buttons["Get the weights…"].click()
    user.wait()
    assert is_deep(user) and not switch.notice.isVisible()


@pytest.mark.skipif(not weights.installed(), reason="needs the deep extra")
def test_the_real_network(user, folder):
    with pytest.raises(InputError, match="damaged"):
        dino.check_folder(folder)
    if weights.locate(download=False) is None:
        pytest.skip("needs the weights")
    truth = user.open_painted()
    user.key("D")
    user.wait()
    assert is_deep(user) and (user.session.results.final.segmentation.mask == truth).mean() > 0.95
