import subprocess
import sys

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from subspace_oracles import assert_close, block_solution, centred, cosines, related_tables, simpls
from threadpoolctl import threadpool_info, threadpool_limits

from crosspose.runtime import set_thread_count
from crosspose.subspace import CoupledProjectors, CoupledSpace

METHODS = ["pls", "cca", "blm", "mcls", "dcls", "dmcls", "admcls"]
POSES = [-45, -30, -15, 0, 15, 30, 45]
PAIR = 5, 1  # +30 and -30 degrees
COUNT = 5


@pytest.fixture(scope="module")
def halves():
    views = related_tables(50, [36] * len(POSES), noise=2)
    return [view[:24] for view in views], [view[24:] for view in views]


def plain_scores(method, train, test):
    """Table 3, step by step, in the space of the features."""
    poses = {"mcls": [1, 2, 4, 5], "admcls": [0, 1, 2, 4, 5, 6], "dmcls": range(7)}.get(
        method, PAIR
    )
    members = [centred(train[i]) for i in poses]
    if method == "pls":
        weights = simpls(*members, COUNT)[0]
        loadings = np.linalg.lstsq(members[0] @ weights, members[1], rcond=None)[0]
        projectors = [weights, np.linalg.pinv(loadings)]
    elif method == "blm":
        _, values, right = np.linalg.svd(np.hstack(members), full_matrices=False)
        projectors = map(np.linalg.pinv, np.hsplit((values[:, None] * right)[:COUNT], 2))
    else:
        projectors = block_solution(members, COUNT, 0.1, "maxvar")[1]
    projectors = dict(zip(poses, projectors, strict=True))

    def project(rows, pose):
        return (rows - train[pose].mean(axis=0)) @ projectors[pose]

    scores = [project(test[i], i) for i in PAIR]
    if method not in ("dcls", "dmcls", "admcls"):
        return scores
    reach = 0 if method == "dcls" else 1
    seen = np.vstack([project(train[i], j) for i in poses for j in poses if abs(i - j) <= reach])
    lda = LinearDiscriminantAnalysis().fit(seen, np.arange(len(seen)) % len(train[0]))
    return [lda.transform(side) for side in scores]


@pytest.mark.parametrize("method", METHODS)
def test_each_framework_agrees_with_its_plain_recipe(halves, method):
    train, test = halves
    model = CoupledSpace(COUNT, method=method, poses=POSES).fit(train)
    gallery, probes = plain_scores(method, train, test)
    scores = [model.transform(test[i], view=i, pair=PAIR) for i in PAIR]
    assert_close(cosines(*scores), cosines(gallery, probes))
    assert_close(model.transform(test[1][:1], view=1, pair=PAIR), scores[1][:1])

    expected = cosines(probes, gallery).argmax(axis=1)
    assert (model.match(test[5], test[1], gallery_view=5, probe_view=1) == expected).all()
    rates = model.accuracies(test)
    assert len(rates) == 42
    assert rates[PAIR] == np.mean(expected == np.arange(26))

    model.set_params(metric="euclidean")
    expected = np.linalg.norm(probes[:, None] - gallery, axis=2).argmin(axis=1)
    assert (model.match(test[5], test[1], gallery_view=5, probe_view=1) == expected).all()


def test_adjacency_goes_by_angle(halves):
    def scores(**options):
        model = CoupledSpace(COUNT, method="admcls", **options).fit(halves[0])
        return model.transform(halves[1][1], view=1, pair=PAIR)

    neighbours = [(i, i + 1) for i in range(6)]
    assert_close(scores(poses=POSES), scores(adjacent=neighbours))
    assert_close(scores(poses=[(0, pitch) for pitch in POSES]), scores(adjacent=neighbours))
    assert_close(scores(poses=3 * np.array(POSES)), scores(adjacent=[]))
    assert not np.allclose(scores(poses=POSES), scores(adjacent=[]))


def test_only_the_pairs_asked_for_are_learned(halves):
    model = CoupledSpace(COUNT, method="cca", pairs=[PAIR]).fit(halves[0])
    assert list(model.accuracies(halves[1])) == [PAIR]
    with pytest.raises(ValueError, match="not among"):
        model.transform(halves[1][0], view=0, pair=(0, 1))


@pytest.mark.parametrize("method", ["cca", "dmcls", "admcls"])
def test_people_may_be_missing_from_views(method):
    views = related_tables(120, [50] * 4)
    present = np.random.default_rng(0).random((60, 4)) > 0.3
    train = [np.where(present[:, [i]], view[:60], np.nan) for i, view in enumerate(views)]
    model = CoupledSpace(6, method=method, poses=POSES[:4]).fit(train, present=present)
    assert model.score([view[60:] for view in views]) > 0.9


@pytest.mark.parametrize(
    "options, message",
    [
        ({"method": "admcls"}, "poses must give"),
        ({"method": "mcls"}, "poses must give"),
        ({"method": "pca"}, "method must be one of"),
        ({"metric": "chi2"}, "metric must be one of"),
        ({"poses": [0, 15]}, "poses must have the shape"),
        ({"adjacent": -1}, "adjacent"),
        ({"adjacent": [(0, 7)]}, "adjacent"),
        ({"pairs": [(1, 1)]}, "pairs"),
        ({"pairs": []}, "pairs"),
        ({"ridge": -1}, "ridge"),
        ({"shrinkage": 2}, "shrinkage"),
    ],
)
def test_bad_options_are_refused(halves, options, message):
    with pytest.raises(ValueError, match=message):
        CoupledSpace(COUNT, **options).fit(halves[0])


def test_projectors_travel_as_plain_arrays(halves, tmp_path):
    model = CoupledSpace(COUNT, method="admcls", poses=POSES).fit(halves[0])
    np.savez(tmp_path / "arrays.npz", **model.projectors_.to_arrays())
    with np.load(tmp_path / "arrays.npz") as arrays:
        projectors = CoupledProjectors.from_arrays(arrays)
    rows = halves[1][1]
    mean, weights, offset = projectors.projection(1, PAIR)
    assert_close((rows - mean) @ weights + offset, model.transform(rows, view=1, pair=PAIR))
    assert [projectors.nearest_view(yaw) for yaw in (-80, -20, 9)] == [0, 2, 4]


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_a_saved_space_is_used_without_scipy_or_scikit_learn(halves, tmp_path):
    model = CoupledSpace(COUNT, poses=POSES).fit(halves[0])
    model.save(tmp_path / "space.npz")
    code = """
import sys
sys.modules["scipy"] = sys.modules["sklearn"] = None  # importing either now fails
import numpy as np
from crosspose.subspace import CoupledProjectors, crop_face
crop = crop_face(np.eye(90), [(30, 30), (60, 30), (45, 50), (45, 65)], shape=(6, 6))
projectors = CoupledProjectors.load(sys.argv[1])
print(*projectors.transform([crop.ravel()], 3)[0], *projectors.transform(np.ones((9, 36)), 3)[0])
"""
    scores = np.array(run_python(code, tmp_path / "space.npz").split(), float)
    assert_close(scores[COUNT:], model.transform(np.ones((1, 36)), view=3)[0])


PEAK_MEMORY = """
import re
from pathlib import Path
import numpy as np
from threadpoolctl import threadpool_limits
from crosspose.subspace import CCA, LDA, BilinearModel, CoupledSpace, PLSRegression

def kilobytes(field):
    return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

threadpool_limits(1)  # each BLAS thread has a buffer of its own
before = kilobytes("VmRSS")
views = np.random.default_rng(0).standard_normal({shape})
{fits}
print((kilobytes("VmHWM") - before) * 1024 / 1e6)
"""


FIFTEEN_VIEWS = """
CCA(40).fit(views)
CCA(40, objective="maxvar").fit(views)
CoupledSpace(25, method="admcls", poses=np.arange(15) * 15).fit(views)
"""
TWO_WIDE_VIEWS = """
CCA(5).fit(views)
BilinearModel(5).fit(views)
PLSRegression(5).fit(*views)
LDA(shrinkage=0.1).fit(views[0], np.arange(200) % 5)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "fits, shape, limit",
    # In the second, one features x features matrix would take 3,200 MB.
    [(FIFTEEN_VIEWS, (15, 100, 1600), 100), (TWO_WIDE_VIEWS, (2, 200, 20000), 300)],
    ids=["fifteen views", "two wide views"],
)
def test_peak_memory_with_the_data_included(fits, shape, limit):
    megabytes = float(run_python(PEAK_MEMORY.format(fits=fits, shape=shape)))
    print(f"{megabytes:.0f} MB")
    assert 8e-6 * np.prod(shape) < megabytes < limit


@pytest.mark.parametrize("method", ["pls", "blm", "admcls"])
def test_threads_change_no_space_and_leave_blas_as_it_was(method):
    random = np.random.default_rng(0)
    people = random.normal(size=(60, 20))
    views = [
        people @ random.normal(size=(20, 900)) + random.normal(size=(60, 900)) for _ in range(5)
    ]
    models = []
    try:
        with threadpool_limits(2):
            before = threadpool_info()
            for count in 1, 3:
                set_thread_count(count)
                models.append(CoupledSpace(8, method=method, poses=15 * np.arange(5)).fit(views))
            assert threadpool_info() == before
    finally:
        set_thread_count(None)
    for first, second in zip(*(model.weights_ for model in models), strict=True):
        np.testing.assert_allclose(first, second, atol=1e-7 * np.abs(first).max())
