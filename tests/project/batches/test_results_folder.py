"""A batch replaces only what it wrote and nobody has changed, and only once the successor is complete."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from batch_runs import record_in, rows, statuses
from numpy.testing import assert_array_equal
from specimens import blobs, loaded, photographed, saved

from treebrush.algorithms import InputError, Settings
from treebrush.formats.manifest import Manifest
from treebrush.formats.outputs import state
from treebrush.formats.packing import pack
from treebrush.project.batches.batch import Batch
from treebrush.project.images.sources import entries_for
from treebrush.project.models import Options, apply_model, predict


@pytest.fixture
def other(model):
    return replace(model, settings=Settings(repetitions=0))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def inputs(tmp_path):
    return [drawn(tmp_path / f"in/{k}.png", k) for k in range(3)]


MINUTE = re.compile(rb"[\d-]{10}, at \d\d:\d\d UTC")


def drawn(path, seed):
    return saved(path, photographed(blobs((40, 40), seed), seed, noise=60))


def contents(folder):
    """Of the files that the user sees, less the minute in which the report was made."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".receipts" not in path.parts)
    return {path.relative_to(folder).as_posix(): MINUTE.sub(b"", path.read_bytes()) for path in files}


def test_a_batch_resumes_and_keeps_nothing_stale(model, inputs, out):
    assert statuses(apply_model(model, inputs[:2], out)) == ["done"] * 2
    assert statuses(apply_model(model, inputs, out)) == ["kept", "kept", "done"]
    table = rows(out / "objects.csv")
    (out / "0.png").unlink()
    os.utime(inputs[1], (1, 1)), os.utime(out / "2.png", (1, 1))
    assert statuses(apply_model(model, inputs, out)) == ["done", "done", "kept"]
    (out / ".receipts/2.receipt").write_text("damaged")
    assert statuses(apply_model(model, inputs, out)) == ["kept", "kept", "done"]
    assert rows(out / "objects.csv") == table


def test_a_study_that_was_moved_whole_resumes(model, tmp_path):
    apply_model(model, [drawn(tmp_path / "here/in/a.png", 0)], tmp_path / "here/out")
    there = shutil.copytree(tmp_path / "here", tmp_path / "there")
    assert statuses(apply_model(model, [there / "in"], there / "out")) == ["kept"]


def test_a_stopped_run_of_another_model_leaves_the_earlier_results_whole_and_resumes(model, other, inputs, out):
    apply_model(model, inputs, out, Options(posteriors=True))
    before, steps = contents(out), Batch(other, entries_for(inputs), out).steps()
    assert_array_equal(loaded(next(steps).outcome.mask), predict(other, loaded(inputs[0])))
    steps.close()
    assert contents(out) == before
    outcomes = apply_model(other, inputs, out)
    assert outcomes[0].status == "kept" and [each.mask for each in outcomes] == [out / each.name for each in inputs]
    assert contents(out).keys() == {name for name in before if "posteriors" not in name}
    for path in inputs:
        assert_array_equal(loaded(out / path.name), predict(other, loaded(path)))
        assert (out / path.name).read_bytes() != before[path.name]


@pytest.mark.parametrize("name", ["summary.csv", "record.json", "contact-sheet.png", "sizes.png"])
def test_the_users_own_or_edited_table_refuses_the_run_before_any_work(model, inputs, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} is not one of"):
        apply_model(model, inputs, out)
    assert list(out.iterdir()) == [out / name]
    (out / name).unlink()
    apply_model(model, inputs[:1], out)
    (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match=f"{name} has been changed"):
        apply_model(model, inputs, out)
    assert contents(out) == before


def test_tables_that_are_no_longer_needed_go_but_the_users_namesakes_stay(model, inputs, out, tmp_path):
    np.save(tmp_path / "volume.npy", np.stack([loaded(inputs[0])] * 5))
    saved(out / "contact-sheet-2.png", loaded(inputs[0]))
    apply_model(model, [inputs[0], tmp_path / "volume.npy"], out)
    (out / "tables-3d-px/summary.csv").write_text("mine")
    apply_model(model, inputs, out)
    assert (out / "contact-sheet-2.png").exists() and contents(out / "tables-3d-px") == {"summary.csv": b"mine"}


@pytest.mark.parametrize("kind", ["png", "zarr"])
def test_a_corrected_mask_is_never_replaced_though_its_size_and_time_are_the_same(model, other, inputs, out, kind):
    apply_model(model, inputs[:2], out, Options(format=kind))
    file = out / ("0.png" if kind == "png" else "0.zarr/0/0/0")
    times, corrected = file.stat(), file.read_bytes()[::-1]
    file.write_bytes(corrected), os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    for each, options in ((model, Options(format=kind)), (other, Options(format=kind)), (model, Options(format="tif"))):
        first, second = apply_model(each, inputs[:2], out, options)
        assert "has been changed" in first.messages[0] and second.mask.exists() and file.read_bytes() == corrected
        assert {row["file"] for row in rows(out / "classes.csv")} == {"1.png"}


def test_a_mask_that_is_corrected_during_the_run_is_spared(model, other, inputs, out):
    apply_model(model, inputs, out)
    steps = Batch(other, entries_for(inputs), out).steps()
    next(steps)
    (out / "0.png").write_text("corrected")
    before = contents(out)
    with pytest.raises(InputError, match=r"0\.png has been changed"):
        list(steps)
    assert contents(out) == before


def test_a_file_that_no_batch_wrote_is_never_replaced(model, inputs, out):
    own = drawn(out / "0.png", 9).read_bytes()
    for _ in range(2):
        first, second = apply_model(model, inputs[:2], out)
        assert "is not one of" in first.messages[0] and second.mask and (out / "0.png").read_bytes() == own


@pytest.mark.parametrize("second", ["day 2", "today"])
def test_a_mask_outlives_the_renaming_of_its_images_folder(model, tmp_path, out, second):
    apply_model(model, [drawn(tmp_path / "today/img.png", 1)], out)
    mask, renamed = (out / "img.png").read_bytes(), (tmp_path / "today").rename(tmp_path / "day 1")
    assert statuses(apply_model(model, [renamed], out)) == ["kept"]
    (outcome,) = apply_model(model, [drawn(tmp_path / second / "img.png", 2)], out)
    assert outcome.mask.name == "img_2.png" and (out / "img.png").read_bytes() == mask
    assert record_in(out)["left_by_other_runs"] == ["img.png"]


def test_the_mask_of_an_overwritten_image_is_set_aside(model, inputs, out):
    for day in range(3):
        apply_model(model, [drawn(inputs[0], day)], out)
    for day, folder in enumerate(("earlier-1", "earlier-2", ".")):
        assert_array_equal(mask := loaded(out / folder / "0.png"), predict(model, loaded(drawn(inputs[0], day))))
        assert int(rows(out / folder / "classes.csv")[0]["pixels"]) == np.sum(mask == 1)


def test_inputs_that_fail_cost_no_results(model, other, inputs, out):
    apply_model(model, inputs, out)
    before, wrong_model = contents(out), replace(model, traits=replace(model.traits, dtype="uint16"))
    assert statuses(apply_model(wrong_model, inputs, out)) == ["failed"] * 3 and contents(out) == before
    inputs[0].unlink(), inputs[1].write_text("no image")
    with pytest.raises(InputError, match="does not exist"):
        apply_model(model, inputs[:1], out)
    assert statuses(apply_model(other, inputs, out)) == ["failed", "failed", "done"]
    assert all(contents(out)[name] == before[name] for name in ("0.png", "1.png"))
    assert record_in(out)["left_by_other_runs"] == ["0.png", "1.png"]


def test_a_second_run_in_the_folder_is_refused_until_the_first_ends_or_is_killed(model, other, inputs, out):
    steps = Batch(model, entries_for(inputs), out).steps()
    next(steps)
    with pytest.raises(InputError, match="Another run"):
        apply_model(other, inputs, out)
    list(steps)
    code = "import sys, pathlib, treebrush.formats.manifest as m\n"
    code += "with m.locked_manifest(pathlib.Path(sys.argv[1])) as held: print(held.new_folder(), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        draft = Path(first.stdout.readline().decode().strip())
        with pytest.raises(InputError, match="Another run"):
            apply_model(other, inputs, out)
        assert draft.exists()
        first.kill()
    assert statuses(apply_model(model, inputs, out)) == ["kept"] * 3 and not draft.exists()


def test_a_run_that_dies_at_any_rename_loses_nothing_and_can_be_finished(model, other, inputs, tmp_path, monkeypatch):
    apply_model(model, inputs[:1], tmp_path / "before"), apply_model(other, inputs[:2], tmp_path / "after")
    before, after, rename = contents(tmp_path / "before"), contents(tmp_path / "after"), Path.replace
    for last in itertools.count():
        out, calls = shutil.copytree(tmp_path / "before", tmp_path / f"out{last}"), itertools.count()

        def dying(source, target, last=last, calls=calls):
            if "drafts" not in Path(target).parts and next(calls) >= last:
                raise KeyboardInterrupt
            return rename(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)
            try:
                apply_model(other, inputs[:2], out)
                break
            except KeyboardInterrupt:
                pass
        assert all(contents(out)[name] in (before[name], after[name]) for name in before.keys() - {"record.json"})
        assert "failed" not in statuses(apply_model(other, inputs[:2], out))
        assert contents(out) | {"record.json": b""} == after | {"record.json": b""}
    assert last > 10


def test_a_manifest_that_a_crash_cut_short_loses_only_its_last_line(model, inputs, out):
    apply_model(model, inputs[:1], out)
    with (out / ".receipts/manifest.jsonl").open("a") as file:
        file.write('\n["1.png", "12')
    apply_model(model, inputs, out)
    assert all(map(Manifest(out).is_ours, contents(out)))


@dataclass
class FirstReceipt:
    """The fields of a receipt of 0.1.0 that are still read."""

    source: str
    recipe: str
    outputs: tuple
    written: str


@pytest.mark.parametrize("edited", ["nothing", "1.png", "summary.csv", "record.json"])
def test_a_folder_of_the_first_release_is_taken_over_but_for_what_was_edited(model, inputs, out, edited):
    (out / ".receipts").mkdir(parents=True)
    for path in inputs:
        (out / path.name).write_text("old")
        receipt = FirstReceipt(str(path), "", (path.name,), state(out / path.name))
        (out / f".receipts/{path.stem}.receipt").write_bytes(pack(receipt))
    (out / "summary.csv").write_text("old")
    (out / "record.json").write_text(json.dumps({"finished": datetime.now(UTC).isoformat(timespec="seconds")}))
    if edited != "nothing":
        os.utime(out / edited, (later := datetime.now(UTC).timestamp() + 60, later))
    before = contents(out)
    if edited in ("summary.csv", "record.json"):
        with pytest.raises(InputError, match="not replaced"):
            apply_model(model, inputs, out)
        assert contents(out) == before
        return
    masks = [each.mask and each.mask.name for each in apply_model(model, inputs, out)]
    assert masks == ["0.png", "1.png" if edited == "nothing" else None, "2.png"]
    assert contents(out / "earlier-1") == {name: old for name, old in before.items() if name != edited}
