"""The installed scikit-learn's own tests of PLS and LDA, with our classes in place of its own.

A deliberate difference must fail, and with the message given for it here.
"""

import inspect
import re
import runpy
from functools import wraps
from pathlib import Path
from unittest.mock import patch

import pytest
import sklearn
from sklearn import cross_decomposition, discriminant_analysis

from crosspose.subspace import LDA, PLSSVD, PLSCanonical, PLSRegression

if [int(part) for part in sklearn.__version__.split(".")[:2]] < [1, 9]:
    pytest.skip("before 1.9, scikit-learn's LDA has other conventions", allow_module_level=True)

DIFFERENCES = {
    # More components than the data hold: a RankWarning, and as many as there are.
    "test_n_components_upper_bounds": "DID NOT RAISE",
    "test_n_components_upper_PLSRegression": "DID NOT RAISE",
    "test_lda_dimension_warning": "DID NOT RAISE",
    "test_pls_constant_y": "Regex pattern did not match",
    # These expect the errors of an iteration that stopped short of convergence.
    "test_sanity_check_pls_regression": "not almost equal",
    "test_sanity_check_pls_regression_constant_column_y": "not almost equal",
    "test_sanity_check_pls_canonical": "not almost equal",
    "test_sanity_check_pls_canonical_random": "not almost equal",
    # The input is never overwritten.
    "test_copy": "DID NOT RAISE",
    # Every solver can shrink and transform.
    "test_lda_predict": "DID NOT RAISE.*NotImplementedError",
    "test_lda_transform": "DID NOT RAISE.*NotImplementedError",
    # A model is float64, whatever it learned from. That test has a bare assert.
    "test_lda_dtype_match": "^$",
    # Outputs are named after the class: lda0, lda1.
    "test_get_feature_names_out": "lda0",
}
OURS = re.compile(r"PLS(Regression|Canonical|SVD)|LinearDiscriminantAnalysis")


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(autouse=True)
def private_names(monkeypatch):
    """scikit-learn's PLSCanonical keeps its training scores under these."""
    for name in "x_scores", "y_scores":
        monkeypatch.setattr(PLSCanonical, f"_{name}", getattr(PLSCanonical, f"{name}_"), False)


def differing(test, message):
    @wraps(test)
    def run(**arguments):
        if test.__name__ == "test_lda_dtype_match" and arguments["data_type"].__name__ != "float32":
            return test(**arguments)
        with pytest.raises((AssertionError, pytest.fail.Exception), match=f"(?s){message}"):
            test(**arguments)
        return pytest.xfail("a deliberate difference")

    return run


def without_cca(mark):
    """Our CCA has other parameters, so those cases would test scikit-learn alone."""
    if mark.name != "parametrize":
        return mark
    cases = [case for case in mark.args[1] if case is not cross_decomposition.CCA]
    return pytest.mark.parametrize(mark.args[0], cases, **mark.kwargs).mark


def borrow(path):
    classes = {kind.__name__: kind for kind in (PLSRegression, PLSCanonical, PLSSVD)}
    with (
        patch.multiple(cross_decomposition, **classes),
        patch.object(discriminant_analysis, "LinearDiscriminantAnalysis", LDA),
    ):
        contents = runpy.run_path(str(Path(sklearn.__file__).parent / path))
    for name, test in contents.items():
        if name.startswith("test_") and "qda" not in name and OURS.search(inspect.getsource(test)):
            test.pytestmark = [without_cca(mark) for mark in getattr(test, "pytestmark", [])]
            globals()[name] = differing(test, DIFFERENCES[name]) if name in DIFFERENCES else test


borrow("cross_decomposition/tests/test_pls.py")
borrow("tests/test_discriminant_analysis.py")


def test_the_borrowed_tests_were_found_and_use_our_classes():
    assert DIFFERENCES.keys() <= globals().keys()
    assert globals()["test_pls_canonical_basics"].__globals__["PLSCanonical"] is PLSCanonical
    assert globals()["test_lda_coefs"].__globals__["LinearDiscriminantAnalysis"] is LDA
