import os
import subprocess
import sys

import numpy as np
import pytest

import illumination_oracle as oracle
from crosspose.illumination import METHODS, normalize
from yale_b import rank_one

pytestmark = pytest.mark.usefixtures("several_threads")

TWELVE = [name for name in METHODS if name != "none"]
REPAIRED = {"ssr": "ssr_centred", "lssf": "lssf_centred", "wd": "wd_anysize"}
OTHER_SETTINGS = {
    "ssr": {"surround": 3},
    "hom": {"boost": 2, "cutoff": 0.3, "order": 1},
    "sqi": {"window": 9, "sigma": 2.5},
    "wa": {"gain": 3},
    "web": {"sigma": 0.6, "window": 5, "alpha": 0.5},
    "msw": {"scales": [(2, 3, 1, 2), (1, 9, 0.1, -1)]},
    "tt": {"gamma": 0.5, "inner": 0.5, "outer": 3, "alpha": 0.3, "tau": 2},
    "grf": {"sigma": 1.6},
    "dct": {"coefficients": 7},
    "lssf": {"first_surround": 9, "second_surround": 4, "window": 3, "percent": 20},
    "wd": {"wavelet": "db2", "depth": 3, "noise_divisor": 0.5},
    "dog": {"inner": 0.4, "outer": 5},
}


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(9, 240, shape, np.uint8)


@pytest.mark.parametrize("name", ["face", "sidelit", "odd"])
@pytest.mark.parametrize("method", TWELVE)
def test_meets_the_toolbox_reference(shared, method, name):
    with np.load(shared / "reference/illumination.npz") as stored:
        image, key = stored[f"input/{name}"], REPAIRED.get(method, method)
        crop = np.s_[: image.shape[0], : image.shape[1]]
        response = stored[f"{key}_raw/{name}"][crop]
        picture = stored[f"{'hom_clipped' if method == 'hom' else key}/{name}"][crop]
    error = np.abs(normalize(image, method, raw=True) - response)
    steps = np.abs(normalize(image, method).astype(int) - picture)
    if method == "grf":
        down, across = oracle.gradients(image)
        assert (
            np.minimum(error, np.abs(2 * np.pi - error))[(down != 0) | (across != 0)].max() < 1e-5
        )
        assert steps[down != 0].max() <= 1
    elif method in ("wa", "lssf"):
        assert np.mean(error < 1e-6 * np.ptp(response)) >= 0.95
        assert error.max() < 0.02 * np.ptp(response)
        assert steps.mean() < 0.1
    else:
        assert error.max() < (1e-3 if method == "tt" else 1e-6) * np.ptp(response)
        assert steps.max() <= 1


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("shape", [(5, 7), (16, 9), (33, 64), (211, 190)])
@pytest.mark.parametrize("method", TWELVE)
def test_follows_the_definition_at_any_size_and_setting(method, shape):
    image = noise(shape)
    for params in [OTHER_SETTINGS[method]] + [{}] * (image.size > 51):
        response, picture = getattr(oracle, method)(image, **params)
        found = normalize(image, method, raw=True, **params)
        np.testing.assert_allclose(found, response, atol=1e-8 * np.ptp(response), rtol=0)
        assert np.abs(normalize(image, method, **params) - picture).max() <= 1


@pytest.mark.parametrize("method", METHODS)
def test_flat_and_tiny_images_have_defined_results(method):
    for shape in (1, 1), (1, 9), (2, 2), (7, 1), (31, 45):
        for level in 0, 77, 1e30:
            assert not normalize(np.full(shape, level), method).any()
        assert np.isfinite(normalize(noise(shape), method, raw=True)).all()
    speck = np.zeros((300, 300))
    speck[150, 150] = 1
    assert np.ptp(normalize(speck, method)) == 255
    assert normalize(np.zeros((0, 8, 8)), method).shape == (0, 8, 8)


@pytest.mark.parametrize("method", METHODS)
def test_a_stack_in_any_layout_equals_its_images(method):
    stack = noise((40, 37, 50))
    expected = np.array([normalize(image, method) for image in stack])
    assert expected.dtype == np.uint8
    for form in stack, np.asfortranarray(stack), stack.astype(">i4"), stack / 255, stack * 3.0 - 50:
        before = form.copy()
        np.testing.assert_array_equal(normalize(form, method), expected)
        np.testing.assert_array_equal(form, before)
    assert np.abs(normalize(stack / np.float32(255), method) - expected.astype(int)).max() <= 1


@pytest.mark.parametrize("instructions", ["baseline", "avx2"])
def test_other_instruction_sets_agree(instructions, tmp_path):
    image = noise((61, 45))
    np.save(tmp_path / "in.npy", image)
    script = (
        "import numpy as np; from crosspose.illumination import METHODS as M;"
        "x = np.load('in.npy'); np.save('out.npy', [[f(x, raw=True), f(x)] for f in M.values()])"
    )
    environment = os.environ | {"CROSSPOSE_SIMD": instructions}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    expected = [[function(image, raw=True), function(image)] for function in METHODS.values()]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "images",
    [
        [[1, np.nan]],
        [[1, np.inf]],
        [1, 2],
        np.zeros((4, 0)),
        np.zeros((20, 20, 3)),
        [[-1e308, 1e308]],
    ],
)
def test_bad_images_are_refused(method, images):
    with pytest.raises(ValueError, match="images"):
        normalize(images, method)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("ssr", "surround", 0),
        ("sqi", "window", 4),
        ("web", "sigma", np.nan),
        ("msw", "scales", []),
        ("dog", "inner", 2),
        ("hom", "boost", 0.5),
        ("dct", "coefficients", -1),
        ("lssf", "percent", 101),
        ("wd", "wavelet", "none"),
    ],
)
def test_bad_settings_are_refused(method, name, value):
    with pytest.raises(ValueError, match=name):
        normalize(noise((9, 9)), method, **{name: value})


def test_unknown_method_lists_the_known():
    with pytest.raises(ValueError, match="ssr, hom"):
        normalize(noise((9, 9)), "retinex")


@pytest.mark.parametrize(
    ("method", "prototype"),
    list(
        {
            "none": 83.2,
            "ssr": 92.0,
            "hom": 92.1,
            "sqi": 96.9,
            "wa": 75.6,
            "web": 98.2,
            "msw": 98.5,
            "tt": 98.3,
            "grf": 84.3,
            "dct": 91.0,
            "lssf": 95.2,
            "wd": 87.4,
            "dog": 97.9,
        }.items()
    ),
)
def test_yale_b_accuracy_matches_an_independent_prototype(shared, method, prototype):
    # The choice of filter that scales the faces moves these figures by a point or two.
    assert rank_one(shared / "data/yaleb", method) == pytest.approx(prototype, abs=1.25)
