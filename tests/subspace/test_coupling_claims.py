"""The claims of Sharma et al. Run with -s to print the rates that docs/subspace.md quotes."""

from itertools import permutations

import numpy as np

from crosspose.imaging.warping import Photo
from crosspose.landmarks import find_faces
from crosspose.matching import nearest
from crosspose.morphable import RenderedPerson
from crosspose.subspace import CCA, BilinearModel, CoupledSpace, PLSRegression, crop_face

LONDON_VIEWS = {
    "left_profile": -90,
    "left_3quarter": -45,
    "front": 0,
    "right_3quarter": 45,
    "right_profile": 90,
}


def test_each_method_picks_its_own_coordinate_in_the_example_of_eq_8():
    random = np.random.default_rng(0)
    equal, shared = random.standard_normal((2, 20000))
    x, y = (
        np.column_stack([1e-3 * equal, shared + 0.4 * own, spread * unrelated])
        for spread, (own, unrelated) in zip(
            (4, 3), random.standard_normal((2, 2, 20000)), strict=True
        )
    )
    directions = [
        CCA(1, ridge=0).fit([x, y]).weights_[0],
        PLSRegression(1, scale=False).fit(x, y).x_weights_,
        BilinearModel(1).fit([x, y]).bases_[0],
    ]
    for coordinate, direction in enumerate(directions):
        assert abs(direction[coordinate, 0]) > 0.99 * np.linalg.norm(direction)


def rank_one_rates(views, yaws, methods):
    """Over all ordered pairs of views, learning on one half of the people, testing on the other."""
    halves = np.split(views, 2, axis=1)
    rates = {
        method: np.mean(
            [
                CoupledSpace(25, method=method, poses=yaws).fit(train).score(test)
                for train, test in permutations(halves)
            ]
        )
        for method in methods
    }
    rates["none"] = max(
        np.mean(
            [
                nearest(probes, gallery, metric=metric)[0][:, 0] == np.arange(len(probes))
                for half in halves
                for gallery, probes in permutations(half, 2)
            ]
        )
        for metric in ("cosine", "euclidean")
    )
    print({method: f"{100 * rate:.1f}" for method, rate in rates.items()})
    return rates


def test_admcls_beats_two_view_cca_under_pose_errors():
    random, yaws, side = np.random.default_rng(0), [0, 15, 30, 45, 60, 75], 128

    def crop(person, yaw):
        actual = yaw + random.uniform(-10, 10)
        landmarks = person.landmarks(person.camera(actual, side=side), 4)
        clicked = landmarks + random.normal(0, 0.5, landmarks.shape)
        return crop_face(person.photo(actual, side=side), clicked, yaw).ravel()

    crops = [[crop(person, yaw) for yaw in yaws] for person in map(RenderedPerson, range(80))]
    methods = "blm", "pls", "cca", "mcls", "dcls", "dmcls", "admcls"
    rates = rank_one_rates(np.swapaxes(crops, 0, 1), yaws, methods)
    assert rates["admcls"] > rates["cca"] + 0.1
    assert rates["admcls"] > rates["dcls"]
    assert rates["cca"] > rates["blm"] > rates["none"]


def test_cca_with_lda_doubles_the_rate_of_no_learning_on_london(shared):
    def crop(path, yaw):
        photo = Photo(path)
        return crop_face(photo, find_faces(photo)[0].detection.points, yaw).ravel()

    views = [
        [crop(path, yaw) for path in sorted(shared.glob(f"data/london/neutral_{view}/*.jpg"))]
        for view, yaw in LONDON_VIEWS.items()
    ]
    methods = "blm", "pls", "cca", "dcls", "dmcls"
    rates = rank_one_rates(np.array(views), list(LONDON_VIEWS.values()), methods)
    assert rates["dmcls"] >= 2 * rates["none"]
