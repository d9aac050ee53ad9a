"""The grouping on a sparse graph, against SciPy's on all pairs."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from crosspose import Recognizer
from crosspose.features.sface.extractor import SfaceFeatures
from crosspose.scoring import linkage as module
from crosspose.scoring.linkage import Linkage, linked


def faces_of(people, noise, seed=0):
    random = np.random.default_rng(seed)
    rows = random.standard_normal((max(people) + 1, 64))[people]
    rows += noise * random.standard_normal(rows.shape)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("f4")


def groups(rows, rule, photos=None, people=None):
    none = [-1] * len(rows)
    return linked(rows, rows, rule, np.array(photos or none), np.array(people or none)).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_it_is_average_linkage(seed, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK", (37, 101))
    rows = faces_of(np.random.default_rng(seed).integers(70, size=400), 1, seed)
    flat = fcluster(linkage(rows, "average", "cosine"), 0.6, "distance").tolist()
    assert groups(rows, Linkage(0.4)) == list(map(flat.index, flat))


def test_bursts_that_fill_the_neighbour_lists_still_join():
    rows = faces_of([0, 0, 1], 0.7).repeat(40, axis=0)
    assert groups(rows, Linkage(0.4)) == [0] * 80 + [80] * 40


def test_one_photo_s_faces_and_two_known_people_stay_apart():
    rows = faces_of([0] * 6, 0.2)
    found = groups(rows, Linkage(0.4), photos=[0, 0, 1, 1, 2, 2])
    assert all(found[n] != found[n + 1] for n in (0, 2, 4))
    assert len(set(found)) < 4
    found = groups(rows, Linkage(0.4), people=[-1, -1, -1, 0, 1, 0])
    assert found[3] == found[5] != found[4]
    assert len(set(found)) == 2


def test_a_collage_does_not_split_its_person():
    rows, photos = faces_of([0] * 4, 0.2), [0, 1, 2, 2]
    rows[2:] = rows[:2]
    assert groups(rows, Linkage(0.4), photos) == [0, 1, 0, 1]
    assert groups(rows, Linkage(0.4, sure=0.8), photos) == [0, 0, 0, 3]


def test_the_bar_follows_the_number_of_groups_and_the_floor_holds():
    pair = np.zeros((2, 64), "f4")
    pair[0, 0], pair[1, :2] = 1, (0.7, 0.51**0.5)
    crowd, rule = np.vstack([pair, faces_of(range(300), 0)]), Linkage(0.5, 0.05)
    assert groups(pair, rule) == [0, 0]
    assert groups(crowd, rule)[:2] == [0, 1]
    assert groups(pair, rule._replace(floor=0.75)) == [0, 1]


def test_varied_photos_attract_a_weak_match_and_a_burst_does_not():
    rule, stranger = Linkage(0.5, share=0.5, most_spread=1), np.eye(1, 8, dtype="f4")
    varied = np.zeros((4, 8), "f4")
    varied[:, :2], varied[range(4), range(2, 6)] = (0.45, 0.65), (1 - 0.45**2 - 0.65**2) ** 0.5
    assert groups(np.vstack([varied, stranger]), rule) == [0] * 5
    assert groups(np.vstack([varied[[0] * 4], stranger]), rule) == [0] * 4 + [4]


def test_the_factors_give_the_method_s_scores(network):
    extractor = Recognizer("sface")._method.extractor
    templates = np.random.default_rng(0).random((5, *extractor.template_type.shape), "f4")
    queries, vectors = extractor.factors(templates)
    expected = [extractor.compare(SfaceFeatures(row), templates) for row in templates]
    np.testing.assert_allclose(queries @ vectors.T, expected, rtol=1e-5)
