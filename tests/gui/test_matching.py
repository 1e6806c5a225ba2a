import numpy as np
import PIL.Image
from driving import two_halves
from PySide6.QtWidgets import QLabel

from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.matching import Matcher
from treebrush.project.images import similarity

TONES = (40, 200, 120, 40, 200, 40)


def open_tones(user, tones=TONES):
    (folder := user.folder / "many").mkdir()
    for at, tone in enumerate(tones):
        pixels = np.random.default_rng(at).normal(tone, 8, (64, 64))
        PIL.Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{at:04}-{tone}.png")
    open_paths(user.window, [folder])
    user.wait()
    return folder, user.window.findChild(Matcher)


def tones_in(strip):
    return tuple(int(entry.path.stem.split("-")[1]) for entry in strip.entries.entries)


def test_one_image_of_each_kind_is_offered_and_there_is_a_way_back(user):
    _, matcher = open_tones(user)
    before = user.session.project
    user.choose("Which should I paint?")
    assert tones_in(matcher.strip)[:3] == (40, 200, 120)
    assert list(matcher.strip.badges.values()) == ["for 3", "for 2", "for 1"]
    assert user.session.entry is matcher.strip.entries.entries[0] and matcher.caption.isVisible()
    user.choose("Next image")
    assert user.session.entry.path.stem.endswith("200")
    user.choose("Find similar")
    assert "Image 1 of 6" in [each.text() for each in user.window.findChildren(QLabel)]
    user.choose("Original order")
    assert tones_in(matcher.strip) == TONES and not matcher.strip.badges and not matcher.caption.isVisible()
    assert user.session.project is before


def test_similar_images_come_first_until_the_images_change(user):
    _, matcher = open_tones(user)
    user.choose("Next image")
    user.choose("Find similar")
    user.drag((5, 5), (30, 30))
    assert tones_in(matcher.strip)[:2] == (200, 200) and matcher.strip.currentIndex().row() == 0
    user.choose("Remove from the project", "Remove")
    assert tones_in(matcher.strip) == (40, 120, 40, 200, 40) and not matcher.caption.isVisible()


def test_one_image_gets_a_plain_message(user):
    user.open(two_halves()[0])
    messages = []
    user.session.message.connect(messages.append)
    user.choose("Which should I paint?")
    user.choose("Find similar")
    assert "only image" in messages[0] and "no other image" in messages[1]


def test_unreadable_images_are_named_and_left_out(user):
    folder, matcher = open_tones(user)
    (folder / "0001-200.png").write_bytes(b"cut short")
    user.choose("Find similar")
    assert "0001-200.png could not be read" in matcher.caption.text()
    assert matcher.strip.entries.entries[-1].path.name == "0001-200.png"


def test_nothing_to_compare_is_said(user):
    folder, matcher = open_tones(user, (40, 200))
    (folder / "0001-200.png").unlink()
    user.choose("Which should I paint?")
    assert "0001-200.png could not be read" in user.problems.pop() and not matcher.strip.order


def test_many_images_are_read_once_with_progress(user, monkeypatch):
    _, matcher = open_tones(user, (40, 200) * 20 + (120,))
    shares, read = [], similarity.open_source

    jobs = user.session.tasks.running

    def watched(entry):
        shares.append(next(iter(jobs)).share_done)
        return read(entry)

    monkeypatch.setattr(similarity, "open_source", watched)
    user.choose("Which should I paint?")
    assert 120 in tones_in(matcher.strip)[: len(matcher.strip.badges)]
    user.choose("Find similar")
    assert len(shares) == 41 and len(set(shares)) > 4


def test_the_image_on_screen_stays_in_sight_in_a_long_strip(user):
    _, matcher = open_tones(user, (40,) * 249 + (200,))
    strip = matcher.strip
    strip.go_to(249)
    user.wait()
    for action, row in (("Find similar", 0), ("Original order", 249)):
        user.choose(action)
        assert strip.currentIndex().row() == row
        assert strip.viewport().rect().contains(strip.visualRect(strip.currentIndex()).center())
