"""A batch as a study: a project's own work, images that are left out, groups, and the report."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from batch_runs import PIXELS, SHAPE, TRUTH, rows, statuses
from sample_projects import box
from scipy import ndimage, stats
from specimens import blobs, entry_for, loaded, photographed, project_of, saved, scribbled

from treebrush.algorithms import CleanUp, InputError, Settings, draw_points
from treebrush.algorithms.classifier.novelty import NoveltyDetector
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.counting import Counting, ObjectEdit
from treebrush.formats import read_groups
from treebrush.main import main
from treebrush.project import StudyDesign, apply_model, read_model, save_project, write_model
from treebrush.project.batches import group_tables
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.methods import MEANINGS
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.masking import Masks
from treebrush.project.workbench import Workbench


def square(number, top, left, side):
    return Strokes.from_array(box(number, top, left, side, SHAPE))


def test_a_projects_batch_gives_what_the_window_shows_and_redoes_only_what_changed(tmp_path):
    paths = [saved(tmp_path / "in" / f"{k}.png", photographed(TRUTH, k)) for k in range(4)]
    strokes, sample = scribbled(TRUTH), draw_points(TRUTH)
    strokes[40:43, 40:43] = 3 - TRUTH[41, 41]  # which the model alone would overrule
    sample = replace(sample, points=tuple(replace(p, answer=int(TRUTH[p.row, p.column])) for p in sample.points))
    entries = [
        entry_for(paths[0], {0: strokes}, measured=square(1, 0, 0, 70), truth={0: Strokes.from_array(TRUTH)}),
        entry_for(paths[1], touch_ups={0: square(3, 5, 5, 2)}, points=sample),
        entry_for(paths[2], accepted={0: Strokes.from_array(TRUTH)}),
        entry_for(paths[3]),
    ]
    project = replace(project_of(*entries), auto_tune=False, clean_up=CleanUp(6))
    project = project.with_classes([PaintClass(3, "<script>", "#123456")])
    save_project(project, file := tmp_path / "p.treebrush")
    out = tmp_path / "out"
    assert statuses(apply_model(file, [tmp_path / "in"], out)) == ["done"] * 4

    analyser, table = Analyser(Masks(Workbench())), rows(out / "classes.csv")
    for entry, status in zip(entries, ("corrected", "corrected", "accepted", "automatic"), strict=True):
        assert np.array_equal(loaded(out / entry.path.name), analyser.masks.whole(project, entry))
        own, shown = [r for r in table if r["file"] == entry.path.name], analyser.measured(project, entry, 0).report
        found = [(int(row["pixels"]), int(row["objects"])) for row in own if row["pixels"] != "0"]
        assert found == list(zip(shown.classes.pixels, shown.classes.objects, strict=True))
        assert {(row["status"], row["flags"]) for row in own} == {(status, "")}
    judged = {row["file"]: row["doubt"] != "" for row in rows(out / "images.csv")}
    assert [judged[path.name] for path in paths] == [False, True, False, True]  # none that the model learnt from
    overall = {row["counted"]: row for row in rows(out / "accuracy.csv") if not row["class"]}
    assert overall.keys() == {"points", "pixels"} and float(overall["points"]["users_accuracy"]) > 0.9
    page = (out / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "Olofsson, P." in page and "DINOv2" not in page
    assert len(re.findall('src="data:image/jpeg', page)) == 4 and not re.findall('(?:src|href)="(?!data:|#)', page)
    assert read_model(out / "model-used.tbmodel").digest in page and tmp_path.name not in page

    project = project.with_images([replace(entries[1], touch_ups={0: square(3, 5, 5, 3)})])
    save_project(replace(project, study=StudyDesign(("3.png",))), file)
    assert statuses(apply_model(file, [tmp_path / "in"], out)) == ["kept", "done", "kept", "kept"]
    assert {(row["images"], row["left_out_files"]) for row in rows(out / "summary.csv")} == {("3", "1")}
    assert "3.png" not in {row["file"] for row in rows(out / "objects.csv")}
    assert "as asked: 3.png" in (out / "report.html").read_text("utf-8")


def test_a_projects_batch_keeps_object_edits_and_counts_in_named_regions(tmp_path):
    path, truth = saved(tmp_path / "in/a.png", PIXELS), Strokes.from_array(TRUTH)
    entry = entry_for(path, accepted={0: truth}, regions=square(1, 0, 0, 70), region_names=("edge",))
    project = replace(project_of(entry), auto_tune=False, counting=Counting(background=1))
    before = Analyser(Masks(Workbench())).measured(project, entry, 0).report
    inside = np.unravel_index(ndimage.distance_transform_edt(TRUTH == 2).argmax(), SHAPE)
    entry = replace(entry, edits=(ObjectEdit("delete", 0, (tuple(map(int, inside)),)),))
    save_project(project := project.with_images([entry]), file := tmp_path / "p.treebrush")
    apply_model(file, [path], tmp_path / "out")
    shown = Analyser(Masks(Workbench())).measured(project, entry, 0).report.object_columns()
    found = [(int(row["pixels"]), row["region"]) for row in rows(tmp_path / "out/objects.csv")]
    assert found == list(zip(shown["pixels"], shown["region"], strict=True))
    assert len(found) == len(before.objects) - 1 and "edge" in shown["region"]


def test_groups_are_compared_by_their_specimens_means(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(group_tables, "dot_plot", lambda *_: b"-")
    places = [(c, sample, field) for c in ("dry", "wet") for sample in (1, 2, 3) for field in range(1 + sample % 3)]
    for seed, (condition, sample, field) in enumerate(places):
        saved(Path(condition, f"m{sample}_f{field}.png"), photographed(blobs((48, 64), seed)))
    write_model("m.tbmodel", model)
    command = ["apply", "m.tbmodel", ".", "-o", "out", "--leave-out", "wet/m2_f2.png"]
    assert main([*command, "--names", "{condition}/m{sample}_*.png"]) == 0
    assert "as asked: wet/m2_f2.png" in capsys.readouterr().err
    shares = {
        place: np.mean(loaded(Path("out", f"m{place[1]}_f{place[2]}{'_2' * (place[0] == 'wet')}.png")) == 1)
        for place in places
    }
    del shares["wet", 2, 2]
    dry, wet = ([np.mean([v for p, v in shares.items() if p[:2] == (c, s)]) for s in (1, 2, 3)] for c in ("dry", "wet"))
    first, test = rows(Path("out/by-group.csv"))[0], rows(Path("out/by-group-tests.csv"))[0]
    assert (first["condition"], first["images"], first["specimens"]) == ("dry", "6", "3")
    assert float(first["mean"]) == pytest.approx(np.mean(dry))
    assert float(test["p"]) == pytest.approx(stats.ttest_ind(dry, wet, equal_var=False).pvalue)
    summary = rows(Path("out/summary.csv"))[0]
    assert (summary["specimens"], float(summary["mean_fraction"])) == ("6", pytest.approx(np.mean(dry + wet)))
    page = Path("out/report.html").read_text("utf-8")
    assert f">{100 * np.mean(dry + wet):.1f} ({100 * float(summary['ci95_low']):.1f}–" in page and "Welch, B." in page

    # The names alone say that f0 and f1 are fields of one specimen.
    assert main([*command, "--group-by", "folder"]) == 0
    assert rows(Path("out/by-group-tests.csv"))[0] == test
    assert main(command) == 0 and not Path("out/by-group.csv").exists()
    for wrong, why in ((["--group-by", "dose"], "They have folder"), (["--leave-out", "x.png"], "none of the inputs")):
        assert main([*command, *wrong]) == 1 and why in capsys.readouterr().err


def test_a_films_frames_are_one_specimen_and_its_times_are_not_tested_as_independent(model, tmp_path):
    for name in "ab":
        film = np.stack([PIXELS[:48, at : at + 64] for at in (0, 20, 40 + ord(name) % 9)])
        tifffile.imwrite(tmp_path / f"{name}.tif", film, imagej=True, metadata={"axes": "TYX"})
    apply_model(model, list(tmp_path.glob("*.tif")), out := tmp_path / "out", study=StudyDesign(by=("time",)))
    assert {(row["images"], row["specimens"]) for row in rows(out / "summary.csv")} == {("6", "2")}
    assert [row["time"] for row in rows(out / "by-group.csv")[:3]] == ["frame 1", "frame 2", "frame 3"]
    assert not rows(out / "by-group-tests.csv") and loaded(out / "by-group.png").shape[1] == 2007  # 170 mm


def test_fields_of_one_specimen_are_told_though_other_names_share_no_pattern():
    names = "alloy.png", "bar1_field1.png", "bar1_field2.png", "bar2_field1.png"
    layout = Layout.of([ImageEntry(Path("/x", name)) for name in names], StudyDesign())
    first, second, third, fourth = map(layout.specimen_of, layout.images)
    assert second == third and len({first, second, fourth}) == 3


def test_sets_of_files_and_scenes_of_one_file_are_known_as_the_tables_call_them():
    sets = [
        ImageEntry(Path(f"/x/{stem}_w1.tif"), {"pattern": "{mouse}_s{position}_w{c}.tif"}) for stem in ("a_s1", "b_s1")
    ]
    scenes = [ImageEntry(Path("/x/plate.lif"), {"dataset": name}) for name in ("left", "right")]
    table = ("file", "condition"), ("a_s1.tif", "1"), ("b_s1_w1.tif", "2"), ("plate.lif (left)", "3"), ("plate", "4")
    fields = [each.fields for each in Layout.of([*sets, *scenes], StudyDesign(table=table)).images]
    assert [each["condition"] for each in fields] == list("1234")
    assert (fields[1]["mouse"], fields[3]["scene"]) == ("b", "right")


@pytest.mark.parametrize("pattern", ["", "{condition}/*.png"])
@pytest.mark.parametrize(
    ("names", "specimens"),
    [
        ("t000 t001 t002", 1),
        ("001 002 003", 1),
        ("frame_9 frame_10 frame_11", 1),
        ("a_0 a_1 a_2 b_0 b_1", 2),
        ("GFP2_0007_x10 GFP2_0008_x10", 1),
        ("bar1_t5 bar1_t10 bar2_t5 bar2_t10", 2),
        ("wt_001_pos1 wt_001_pos2 wt_002_pos1 wt_002_pos2", 2),
        (" ".join(f"film{at}" for at in range(1, 40)), 1),
        ("bar_1 bar_2 bar_3", 3),
        ("bar01 bar02 bar03", 3),
        ("sample_001 sample_002", 2),
        ("steel_600 steel_700", 2),
    ],
)
def test_numbered_frames_are_one_specimen_unless_the_user_says_otherwise(names, specimens, pattern):
    entries = [ImageEntry(Path("/x", folder, f"{name}.png")) for folder in ("dry", "wet") for name in names.split()]
    for field, count in (("", 2 * specimens), ("file", len(entries))):
        layout = Layout.of(entries, StudyDesign(pattern=pattern, specimen=field))
        assert len(set(map(layout.specimen_of, layout.images))) == count


def test_a_table_tells_one_files_scenes_apart_and_other_files_scenes_are_other_specimens(tmp_path):
    (file := tmp_path / "groups.csv").write_text("Scene,File,Condition\nleft,a.lif,dry\nright,a.lif,wet\n,b.lif,dry")
    scenes = [ImageEntry(Path(f"/x/{stem}.lif"), {"dataset": name}) for stem in "ab" for name in ("left", "right")]
    layout = Layout.of(scenes, StudyDesign(table=read_groups(file), specimen="scene"))
    assert [each.fields["condition"] for each in layout.images] == ["dry", "wet", "dry", "dry"]
    assert len(set(map(layout.specimen_of, layout.images))) == 4


def test_a_result_that_has_lost_a_class_comes_first_by_the_shares_that_the_model_keeps(model, tmp_path):
    write_model(file := tmp_path / "m.tbmodel", model)
    assert read_model(file).shares == model.shares
    assert model.shares[0][0] == pytest.approx(np.mean(blobs(SHAPE, 0) == 1), abs=0.05)
    paths = saved(tmp_path / "a.png", PIXELS), saved(tmp_path / "b.png", photographed(np.ones_like(TRUTH)))
    apply_model(file, paths, tmp_path / "out")
    assert [row["file"] for row in rows(tmp_path / "out/images.csv")] == ["b.png", "a.png"]


def test_the_methods_give_every_setting_and_the_checksum_of_the_model_beside_them(tmp_path):
    assert {*MEANINGS, "blend", "deep_share"} == Settings().to_dict().keys()
    old = read_model(Path(__file__).parents[1] / "storing/fixtures/version-1.tbmodel")
    pixels = np.dstack([PIXELS] * old.traits.channels).squeeze()
    apply_model(replace(old, settings=Settings(smoothing=3.25)), [saved(tmp_path / "a.png", pixels)], tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<td>smoothing</td><td>3.25</td>" in page and read_model(tmp_path / "out/model-used.tbmodel").digest in page


def test_a_table_finds_numbers_that_lost_their_zeros_and_a_lone_well():
    for names, table in (
        (("x_POS002.tif", "x_POS076.tif"), (("position", "drug"), ("2", "a"), ("76", "b"))),
        (("x_D03f00.tif",), (("well", "drug"), ("D3", "a"), ("D4", "b"))),
    ):
        layout = Layout.of([ImageEntry(Path("/x", name)) for name in names], StudyDesign(table=table))
        assert [each.fields["drug"] for each in layout.images] == list("ab")[: len(names)]


def test_the_files_of_a_projects_film_are_images_of_their_own_when_asked_for_so(tmp_path):
    paths = [saved(tmp_path / "in" / f"a_t{at}.png", photographed(TRUTH, at)) for at in (0, 24)]
    entry = entry_for(paths[0], {0: scribbled(TRUTH)}, options={"pattern": "a_t{t}.png"})
    save_project(replace(project_of(entry), auto_tune=False), file := tmp_path / "p.treebrush")
    outcomes = apply_model(file, [tmp_path / "in"], tmp_path / "out", pattern="none")
    assert [loaded(each.mask).shape for each in outcomes] == [SHAPE] * 2


def test_a_frame_that_is_painted_is_not_flagged_as_unlike(tmp_path, monkeypatch):
    monkeypatch.setattr(NoveltyDetector, "strangeness", lambda self, places: 0.9)
    tifffile.imwrite(film := tmp_path / "film.tif", np.stack([PIXELS] * 2), imagej=True, metadata={"axes": "TYX"})
    entry = entry_for(film, {0: scribbled(TRUTH)})
    save_project(replace(project_of(entry), auto_tune=False), file := tmp_path / "p.treebrush")
    ((message,),) = (each.messages for each in apply_model(file, [film], tmp_path / "out"))
    assert message.startswith("Unlike the training images in frame 2.")


def test_every_image_may_be_left_out(model, tmp_path):
    apply_model(model, [saved(tmp_path / "a.png", PIXELS)], tmp_path / "out", study=StudyDesign(("a.png",)))
    assert not rows(tmp_path / "out/summary.csv") and rows(tmp_path / "out/images.csv")[0]["status"] == "left out"


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ","), ("utf-8-sig", ";"), ("utf-8", "\t")])
def test_a_table_of_groups_is_read_as_spreadsheets_save_it(tmp_path, encoding, separator):
    paths, file = [Path("/x/A01_s1.tif"), Path("/x/B02_s1.tif"), Path("/x/B02_s2.tif")], tmp_path / "groups.csv"
    for text in (
        "Well,Condition,\r\nA1,5 µM,\r\n,,\r\nb02, none\r\n",
        "Condition,File\n5 µM,a01_s1\nnone,x\\B02_s1.tif\nnone,B02_s2.TIF",
    ):
        file.write_bytes(text.replace(",", separator).encode(encoding))
        layout = Layout.of(list(map(ImageEntry, paths)), StudyDesign(table=read_groups(file)))
        assert [each.fields["condition"] for each in layout.images] == ["5 µM", "none", "none"]
        assert (layout.by, layout.specimen) == (("condition",), "well")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_table_of_groups_in_another_encoding_is_refused_with_the_way_out(tmp_path, encoding):
    (file := tmp_path / "groups.csv").write_bytes("file,condition\na.tif,5 µM".encode(encoding))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_groups(file)


@pytest.mark.parametrize("data", [b"", b"file\na.tif", b"a,a\n1,2", b"file,x\na,1\na,2", b"PK\3\4\0\0,\n\0,\1"])
def test_what_is_no_table_of_groups_is_refused_by_name(tmp_path, data):
    (path := tmp_path / "groups.csv").write_bytes(data)
    with pytest.raises(InputError, match=r"groups\.csv"):
        read_groups(path)


def test_a_command_says_once_that_a_project_of_the_first_release_gets_other_masks(tmp_path, capsys):
    for version in (1, 2):
        project = Path(__file__).parents[1] / f"storing/fixtures/version-{version}.treebrush"
        assert main(["train", str(project), "-o", str(tmp_path / "m.tbmodel")]) == 0
        assert capsys.readouterr().err.count("will differ") == (version == 1)
