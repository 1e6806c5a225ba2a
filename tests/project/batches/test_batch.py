import errno
import gc
import hashlib
import io
import json
import os
import socket
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from batch_runs import PIXELS, SHAPE, TRUTH, rows, statuses
from numpy.testing import assert_array_equal
from specimens import blobs, loaded, photographed, saved, scribbled, wrong

from treebrush.algorithms import InputError, Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.cleanup import clean
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.tiles import tiling
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images import read_image
from treebrush.formats.model_file import Exclusion
from treebrush.formats.strokes import read_mask
from treebrush.project.batches import batch, collecting, processing
from treebrush.project.batches.batch import Batch
from treebrush.project.images.sources import entries_for
from treebrush.project.models import Options, apply_model, predict, read_model, train_model, write_model


def test_a_model_file_gives_the_same_masks_and_is_small(model, tmp_path):
    write_model(tmp_path / "m", model)
    again = read_model(tmp_path / "m")
    assert_array_equal(predict(again, PIXELS), predict(model, PIXELS))
    assert again.digest == hashlib.sha256((tmp_path / "m").read_bytes()).hexdigest()
    assert (tmp_path / "m").stat().st_size < 200_000


def test_every_damaged_part_of_a_model_file_is_refused(model, tmp_path):
    path = tmp_path / "m"
    write_model(path, model)
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def npy(array):
        stream = io.BytesIO()
        np.save(stream, array)
        return stream.getvalue()

    def contents(**changes):
        return {"contents.json": json.dumps(json.loads(members["contents.json"]) | changes)}

    changes = [{name: npy(np.zeros((1, 2, 3)))} for name in members]
    changes += [
        {"model/experts/0/regression/plus.npy": npy(model.model.experts[0].classifier.regression.metric.plus + 500)},
        {"model/classes.npy": npy(np.array([{}]))},
    ]
    changes += [
        contents(version=3),
        contents(features="other"),
        contents(settings={"smoothing": 99}),
        contents(model=1),
    ]
    for change in changes:
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in (members | change).items():
                archive.writestr(name, data)
        with pytest.raises(InputError, match=str(path)):
            read_model(path)
    for length in (0, 3, 100, len(whole) - 5):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=str(path)):
            read_model(path)


def test_a_batch_goes_past_a_bad_file_keeps_namesakes_apart_and_gathers_its_tables(model, tmp_path):
    names = ["a.png", "bad.png", "a.tif", "deeper/a.png", "a_2.png", "sizes.png"]
    truths = [blobs(SHAPE, 10 + k) for k in range(len(names))]
    inputs = [saved(tmp_path / "in" / name, photographed(truth)) for name, truth in zip(names, truths, strict=True)]
    inputs[1].write_bytes(inputs[1].read_bytes()[:300])
    outcomes = apply_model(model, inputs, tmp_path / "out", Options(posteriors=True))
    assert statuses(outcomes) == ["done", "failed", "done", "done", "done", "done"]
    assert "bad.png" in outcomes.pop(1).messages[0]
    assert [each.mask.name for each in outcomes] == ["a.png", "a_3.tif", "a_4.png", "a_2.png", "sizes_2.png"]
    masks = [loaded(each.mask) for each in outcomes]
    assert all(wrong(mask, truth) < 0.06 for mask, truth in zip(masks, truths[:1] + truths[2:], strict=True))
    assert not any(each.messages for each in outcomes)
    assert_array_equal(1 + tifffile.imread(tmp_path / "out/a.posteriors.tif").argmax(axis=0), masks[0])
    fractions = [np.mean(mask == 1) for mask in masks]
    table = [float(row["area_fraction"]) for row in rows(tmp_path / "out/classes.csv") if row["class"] == "1"]
    assert table == pytest.approx(fractions)
    assert float(rows(tmp_path / "out/summary.csv")[0]["mean_fraction"]) == pytest.approx(np.mean(fractions))
    assert len({row["file"] for row in rows(tmp_path / "out/objects.csv")}) == 5
    record = json.loads((tmp_path / "out/record.json").read_text())
    assert (record["model"]["sha256"], Settings.from_dict(record["settings"])) == (model.digest, model.settings)
    assert loaded(tmp_path / "out/contact-sheet.png").std() > 10


@pytest.mark.parametrize("cause", [(errno.ENOSPC, "No space left on device"), ("5120 requested and 512 written",)])
def test_a_full_disk_ends_the_run(model, tmp_path, monkeypatch, cause):
    def full(descriptor):
        raise OSError(*cause)

    inputs = [saved(tmp_path / f"in/{k}.png", PIXELS[:40]) for k in range(3)]
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="the disk is full"):
        apply_model(model, inputs, tmp_path / "out")
    assert not [path for path in (tmp_path / "out").glob("*") if path.is_file()]


def test_large_images_are_held_one_at_a_time(model, tmp_path, monkeypatch):
    monkeypatch.setattr(processing, "SMALL_VALUES", 0), monkeypatch.setattr(processing, "WAITING_BYTES", 0)
    monkeypatch.setattr(batch, "thread_count", lambda: 2)
    inputs, held = [saved(tmp_path / f"in/{k}.png", PIXELS[:40]) for k in range(3)], set()
    gc.freeze()  # or each step would walk all that earlier tests have left
    try:
        for _ in Batch(model, entries_for(inputs), tmp_path / "out").steps():
            gc.collect()
            held.add(len({each.path for each in gc.get_objects() if type(each) is Image and each.path in inputs}))
    finally:
        gc.unfreeze()
    assert held == {0, 1}


def test_the_inputs_folder_is_refused_as_output(model, tmp_path):
    path = saved(tmp_path / "a.png", PIXELS)
    with pytest.raises(InputError, match="holds the input"):
        apply_model(model, [path], tmp_path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("phase", [1, 2])
def test_an_image_of_one_phase_gets_that_phase_and_no_warning(model, tmp_path, phase):
    path = saved(tmp_path / "a.png", photographed(np.full(SHAPE, phase)))
    (outcome,) = apply_model(model, [path], tmp_path / "out")
    assert (loaded(outcome.mask) == phase).all()
    assert not outcome.messages


def test_an_unlike_image_is_flagged_and_a_drift_is_corrected(model, tmp_path):
    stripes = (128 + 100 * np.sin(np.indices(SHAPE)[1] / 2)).astype(np.uint8)
    inputs = [saved(tmp_path / "in/stripes.png", stripes), saved(tmp_path / "in/dim.png", PIXELS // 3)]
    for options in (Options(), Options(match_brightness=True)):
        unlike, dim = apply_model(model, inputs, tmp_path / "out", options)
        assert "Unlike the training images" in unlike.messages[0] and "Likely cause" in unlike.messages[0]
        assert not dim.messages
        assert wrong(loaded(dim.mask), TRUTH) < 0.06


def test_other_channels_and_depths_are_converted_or_refused(model):
    expected, wide = predict(model, PIXELS), PIXELS.astype(np.uint16)
    for same in (np.dstack([PIXELS] * 3), wide * 257, PIXELS.astype(np.float32), PIXELS.astype(np.int64)):
        assert_array_equal(predict(model, same), expected)
    refused = {
        "RGB colour": np.dstack([PIXELS, PIXELS // 2, PIXELS]),
        "2-channel": np.dstack([PIXELS] * 2),
        "16-bit": wide * 16,
        "float64": PIXELS / 255,
    }
    for kind, pixels in refused.items():
        with pytest.raises(InputError, match=f"is {kind}, but the model"):
            predict(model, pixels)
    assert wrong(predict(model, wide * 16, match_brightness=True), TRUTH) < 0.06


def test_the_excluded_region_and_clean_up_travel(model, tmp_path):
    bar = np.zeros(SHAPE, np.uint8)
    bar[80:] = 1
    traits = replace(model.traits, pixel_size=PixelSize(0.5, 0.5, "µm", "typed"))
    model = replace(model, exclusions=(Exclusion.of(Strokes.from_array(bar)),))
    write_model(tmp_path / "m", replace(model, traits=traits, clean_up=CleanUp(min_pixels=300)))
    inputs = [saved(tmp_path / "in/a.png", PIXELS), saved(tmp_path / "in/b.png", PIXELS[:90])]
    first, second = apply_model(tmp_path / "m", inputs, tmp_path / "out")
    assert_array_equal(loaded(first.mask) == 0, bar)
    assert "another size" in second.messages[0]
    areas = [float(row["area"]) for row in rows(tmp_path / "out/classes.csv") if row["file"] == "a.png"]
    assert sum(areas) == 80 * 128  # the file has no pixel size, and gets none from the model
    raw = predict(model, PIXELS)
    assert_array_equal(loaded(first.mask), clean(raw, CleanUp(min_pixels=300)))
    assert (loaded(first.mask) != raw).any()
    assert min(int(row["pixels"]) for row in rows(tmp_path / "out/objects.csv")) >= 300


def test_stacks_keep_their_axes_and_volumes_get_tables_of_their_own(model, tmp_path):
    truth = blobs((2, 5, 48, 64), size=5)
    flat = saved(tmp_path / "flat.png", PIXELS)
    tifffile.imwrite(tmp_path / "movie.tif", photographed(truth), imagej=True, metadata={"axes": "TZYX"})
    _, movie = apply_model(model, [flat, tmp_path / "movie.tif"], tmp_path / "out")
    mask = read_mask(movie.mask)
    assert mask.image.stack_axes == "TZ"
    assert wrong(mask.labels, truth) < 0.1
    assert {"volume", "frame", "centroid_z"} <= rows(tmp_path / "out/tables-3d-px/objects.csv")[0].keys()


def test_a_mask_too_large_to_hold_still_gets_its_fractions(model, tmp_path, monkeypatch):
    monkeypatch.setattr(collecting, "WHOLE_PIXELS", 100)
    (outcome,) = apply_model(model, [saved(tmp_path / "a.png", PIXELS)], tmp_path / "out")
    assert "Too large" in outcome.messages[0]
    assert float(rows(tmp_path / "out/classes.csv")[0]["area_fraction"]) == pytest.approx(
        np.mean(loaded(outcome.mask) == 1)
    )


def test_a_series_too_large_to_hold_still_gets_each_frames_fractions(model, tmp_path, monkeypatch):
    monkeypatch.setattr(collecting, "WHOLE_PIXELS", 100)
    movie = photographed(blobs((3, 2, 40, 48), size=3))
    tifffile.imwrite(tmp_path / "movie.tif", movie, imagej=True, metadata={"axes": "TZYX"})
    (outcome,) = apply_model(model, [tmp_path / "movie.tif"], tmp_path / "out")
    found = {int(row["frame"]): int(row["pixels"]) for row in rows(tmp_path / "out/classes.csv") if row["class"] == "1"}
    assert found == {at: np.sum(frame == 1) for at, frame in enumerate(read_mask(outcome.mask).labels, 1)}


def test_a_lost_scheduler_ends_the_run_in_one_line(model, tmp_path):
    distributed = pytest.importorskip("distributed")
    inputs = [saved(tmp_path / "in/a.png", PIXELS)]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", silence_logs=50, **options) as cluster,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(processing, "SMALL_VALUES", 0)
        patch.setattr("treebrush.project.batches.applying.CONNECT_SECONDS", 2)
        steps = Batch(model, entries_for(inputs), tmp_path / "out").steps(cluster.scheduler_address)
        next(steps), cluster.close()
        with pytest.raises(InputError, match="no longer answers"):
            list(steps)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", ["tif", "zarr"])
def test_tiles_stream_to_tiled_files(model, tmp_path, monkeypatch, kind):
    for name, value in {
        "algorithms.tiles.tiling.WHOLE_BYTES": 0,
        "project.results.writing.HELD_PIXELS": 0,
        "project.results.writing.HELD_BYTES": 0,
    }.items():
        monkeypatch.setattr(f"treebrush.{name}", value)
    monkeypatch.setattr(tiling, "LONGEST_SIDE", 256)
    pixels = photographed(blobs((300, 530)))
    (outcome,) = apply_model(model, [saved(tmp_path / "a.tif", pixels)], tmp_path / "out", Options(True, format=kind))
    assert_array_equal(read_mask(outcome.mask).labels, predict(model, pixels))
    posteriors = read_image(tmp_path / f"out/a.posteriors.{kind}").read()
    assert_array_equal(1 + posteriors.argmax(axis=2), predict(model, pixels))


def test_an_address_without_a_scheduler_is_refused_before_any_work(model, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("treebrush.project.batches.applying.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "nonsense://"):
            with pytest.raises(InputError, match="No Dask scheduler"):
                apply_model(model, [saved(tmp_path / "a.png", PIXELS)], tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_gives_the_same_mask_though_a_worker_is_killed_midway(model, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    import psutil

    # A task is a run of planes, so this is many tasks without the millions of pixels that make many tiles.
    monkeypatch.setattr("treebrush.project.batches.applying.PLANES_IN_A_TASK", (2, 2))
    pixels = photographed(blobs((48, 128, 128), size=5))
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "ZYX"})
    killed = []

    class Killer(distributed.SchedulerPlugin):
        """Kills the first worker that has finished a task and is given another."""

        def start(self, scheduler):
            self.scheduler = scheduler

        def transition(self, key, start, finish, *args, **kwargs):
            if finish == "memory" and not killed:
                worker = kwargs["worker"]
                if self.scheduler.workers[worker].processing:
                    killed.append(processes[worker])
                    psutil.Process(processes[worker]).kill()

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster:
        processes = {nanny.worker_address: nanny.pid for nanny in cluster.workers.values()}
        killer = Killer()
        killer.start(cluster.scheduler)
        cluster.scheduler.add_plugin(killer)
        (outcome,) = apply_model(model, [tmp_path / "a.tif"], tmp_path / "out", scheduler=cluster.scheduler_address)
    assert killed
    assert outcome.status == "done", outcome.messages
    assert_array_equal(read_mask(outcome.mask).labels, predict(model, read_image(tmp_path / "a.tif")))


def test_unnamed_pages_are_read_in_the_one_way_that_fits_the_model(model, tmp_path):
    tifffile.imwrite(path := tmp_path / "pages.tif", np.stack([PIXELS] * 5), photometric="minisblack", metadata=None)
    np.save(tmp_path / "bands.npy", np.dstack([PIXELS] * 5))
    banded = train_model([tmp_path / "bands.npy"], [saved(tmp_path / "s.png", scribbled(TRUTH))], tune=False)
    for name, each, shape in (("grey", model, (5, *SHAPE)), ("bands", banded, SHAPE)):
        (outcome,) = apply_model(each, [path], tmp_path / name)
        assert tifffile.imread(outcome.mask).shape == shape
