from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.matching import library as module
from treebrush.algorithms.matching.centres import reduce
from treebrush.algorithms.matching.enumeration import directed
from treebrush.algorithms.matching.library import Library
from treebrush.algorithms.matching.options import BRIGHTNESS, MEASURES, MatchOptions
from treebrush.algorithms.matching.thumbnails import thumbnail
from treebrush.algorithms.studies.mosaics import look_alikes
from treebrush.cli.references import labelled_files, read_thumbnails

FACES = Path(__file__).parents[4] / "shared/data/faces"


def library_of(images, labels=None, *options, **more):
    return Library(
        [thumbnail(each) for each in images], labels or [str(k) for k in range(len(images))], *options, **more
    )


@pytest.fixture(scope="module")
def patterns():
    images, labels = look_alikes(7, 30, 8)
    return images[::2], labels[::2], images[1::2]


def test_the_measures_are_the_papers_formulas():
    query, reference = (np.random.default_rng(0).beta(2, [[[2]], [[5]]], (2, 64, 64)) * 255).astype(np.uint8)
    ours, theirs = (
        [
            np.bincount(part.ravel(), minlength=256) / 256
            for part in image.reshape(4, 16, 4, 16).swapaxes(1, 2).reshape(16, -1)
        ]
        for image in (query, reference)
    )
    changes = [np.exp(-0.125 * abs(np.arange(256) - level)) for level in range(256)]
    smoothed = [sum(share * row / row.sum() for share, row in zip(each, changes, strict=True)) for each in theirs]
    expected = {
        "kl": sum(map(entropy, ours, smoothed)),
        "intersection": 16 - np.minimum(ours, theirs).sum(),
        "l1": np.abs(query.astype(int) - reference).mean(),
    }
    for measure in MEASURES:
        match = library_of([reference], None, MatchOptions(measure)).match(thumbnail(query))
        assert match.distance == pytest.approx(expected[measure], rel=1e-4)


def test_the_table_holds_each_references_distance_as_a_query(patterns):
    library = library_of(*patterns[:2])
    for row, column in np.random.default_rng(0).integers(len(library), size=(5, 2)):
        alone = library_of([patterns[0][column]]).match(thumbnail(patterns[0][row]))
        assert_allclose(library.table[row, column], alone.distance, rtol=1e-5)


@pytest.mark.parametrize("batch", [1, 3, 64])
@pytest.mark.parametrize("threshold", [0, 0.15])
def test_a_search_ends_within_the_threshold_or_at_the_nearest_and_counts_honestly(batch, threshold):
    random = np.random.default_rng(batch)
    points = random.random((50, 3))
    table = np.linalg.norm(points[:, None] - points, axis=2)
    for seed, query in enumerate(random.random((20, 3))):
        distances, asked = np.linalg.norm(points - query, axis=1), []

        def compare(rows, distances=distances, asked=asked):
            asked.extend(rows)
            return distances[rows]

        found = directed(compare, table.__getitem__, 50, threshold, batch, seed)
        assert found.checked == len(asked) == len(set(asked))
        assert found.distance == distances[found.reference] == distances[asked].min()
        assert found.distance < threshold or found.checked == 50


def test_a_reference_is_found_in_two_checks_however_large_the_library():
    """The paper's second theorem."""
    points = np.random.default_rng(0).random((500, 4))
    table = np.linalg.norm(points[:, None] - points, axis=2)
    for query in range(0, 500, 50):
        found = directed(table[query].take, table.__getitem__, 500, 1e-9, 1)
        assert found.reference == query
        assert found.checked <= 2


def test_each_centre_has_the_least_summed_discrepancy_in_its_cluster():
    random = np.random.default_rng(0)
    kinds = random.integers(4, size=60)
    table = random.random((60, 60)) + 5 * (kinds[:, None] != kinds)
    np.fill_diagonal(table, 0)
    reduction = reduce(table, 2)
    assert sorted(kinds[reduction.centres]) == [0, 1, 2, 3]
    for cluster, centre in enumerate(reduction.centres):
        members = np.flatnonzero(kinds == kinds[centre])
        assert (reduction.clusters[members] == cluster).all()
        assert centre == members[table[np.ix_(members, members)].sum(axis=1).argmin()]


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("reduced", [False, True])
def test_new_views_get_their_label_from_few_checks(patterns, measure, reduced):
    references, labels, queries = patterns
    library = library_of(references, labels, MatchOptions(measure), reduced=reduced)
    matches = [library.match(thumbnail(query)) for query in queries]
    assert np.mean([match.label == label for match, label in zip(matches, labels, strict=True)]) > 0.92
    assert all(labels[match.reference] == match.label for match in matches)
    assert np.mean([match.checked for match in matches]) < 0.35 * len(references)
    assert (len(library) < len(references)) == reduced
    assert {labels[at] for at in library.kept} == set(labels)


def test_strangers_are_not_close_and_most_new_views_are(patterns):
    library = library_of(*patterns[:2])
    assert np.mean([library.match(thumbnail(query)).close for query in patterns[2]]) > 0.85
    for stranger in (np.zeros((9, 9), np.uint8), np.random.default_rng(0).integers(256, size=(96, 96), dtype=np.uint8)):
        match = library.match(thumbnail(stranger))
        assert (match.close, match.checked) == (False, len(library))
    assert library_of(*patterns[:2], threshold=1e4).match(thumbnail(stranger)).checked == 1


def test_depth_colour_and_size_do_not_change_the_label(patterns):
    references, labels, queries = patterns
    library, query = library_of(references, labels), queries[17]
    for copy in (query.astype(np.uint16) * 257, query / 255, np.dstack([query] * 3), query.repeat(7, 0).repeat(5, 1)):
        match = library.match(thumbnail(copy), "exhaustive")
        assert (match.label, match.close) == (labels[17], True)
    for deep in (lambda image: image.astype(np.uint16) * 4 + 3000, lambda image: image * 1e-6 - 1e-4):
        assert library_of([deep(each) for each in references], labels).match(thumbnail(deep(query))).label == labels[17]


def test_evening_out_the_brightness_undoes_a_change_of_light(patterns):
    references = [image // 2 for image in patterns[0][::4]]
    for brightness in BRIGHTNESS[1:]:
        library = library_of(references, None, MatchOptions(brightness=brightness))
        assert [library.match(thumbnail(each + 90), "exhaustive").reference for each in references] == list(range(30))


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("brightness", BRIGHTNESS)
@pytest.mark.parametrize(
    "image", [np.ones((1, 1)), np.zeros((30, 2), np.uint8), np.full((8, 8), np.nan), np.eye(9) > 0]
)
def test_a_single_awkward_reference_matches_itself(measure, brightness, image):
    match = library_of([image], ["only"], MatchOptions(measure, brightness), reduced=True).match(thumbnail(image))
    assert (match.label, match.checked, match.close) == ("only", 1, True)
    assert np.isfinite(match.distance)


def test_a_small_library_gives_the_nearest_reference(patterns):
    """Two references set ρ0 at their own distance, within which half the views of either lie from the other."""
    references, queries = patterns[0], patterns[2]
    for first in range(0, 112, 8):
        library = library_of([references[first], references[first + 4]])
        for query in map(thumbnail, queries[first : first + 8]):
            assert library.match(query) == library.match(query, "exhaustive")


def test_a_large_library_makes_its_table_only_when_that_pays(patterns, monkeypatch):
    monkeypatch.setattr(module, "FREE_TABLE", 50)
    library = library_of(*patterns[:2])
    assert library.match(thumbnail(patterns[2][0])).checked == len(library)
    assert [library.faster_search(queries) for queries in (10, 1000)] == ["exhaustive", "directed"]
    library.match(thumbnail(patterns[2][0]), "directed")
    assert library.faster_search() == "directed"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Library([], []), "needs references"),
        (lambda: Library([np.eye(4)], ["a"]), "thumbnails"),
        (lambda: library_of([np.eye(4)]).match(np.eye(4)), "thumbnails"),
        (lambda: thumbnail(np.eye(4, dtype=complex)), "real numbers"),
        (lambda: MatchOptions("l2"), "measure must be"),
        (lambda: MatchOptions(grid=0), "grid must be"),
        (lambda: thumbnail(np.zeros(5)), "An image is"),
        (lambda: library_of([np.eye(4)], threshold=np.nan), "threshold must be"),
        (lambda: library_of([np.eye(4)]).match(thumbnail(np.eye(4)), batch=0), "at least one"),
    ],
)
def test_bad_input_is_explained(action, message):
    with pytest.raises(InputError, match=message):
        action()


@pytest.mark.skipif(not FACES.is_dir(), reason="needs the ORL faces")
def test_faces():
    files, labels = labelled_files(FACES)
    photos, first = list(zip(read_thumbnails(files, ""), labels, strict=True)), np.arange(400) % 10 < 5
    library = Library(*zip(*(photos[at] for at in np.flatnonzero(first)), strict=True))
    matches = [(library.match(photos[at][0]), labels[at]) for at in np.flatnonzero(~first)]
    assert np.mean([match.label != label for match, label in matches]) <= 0.01
    assert np.mean([match.checked for match, _ in matches]) <= 54
