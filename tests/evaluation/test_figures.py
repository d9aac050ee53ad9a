"""The figures, on made-up scores, against plain loops and other libraries."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_curve, top_k_accuracy_score

from crosspose.datasets import Sample
from crosspose.evaluation import Protocol, Result
from crosspose.evaluation.comparing import Scores
from crosspose.evaluation.folds import Fold
from crosspose.evaluation.printed import printed_tables
from crosspose.evaluation.rates import accept_rates, rate
from crosspose.scoring.rule import ScoringRule


def result_of(matrix, truth, bar=np.inf):
    matrix = np.array(matrix, np.float32)
    gallery = [Sample(Path(f"g{j}"), f"{j:03d}") for j in range(matrix.shape[1])]
    probes = [Sample(Path(f"p{i}"), f"{j:03d}", {"odd": str(i % 2)}) for i, j in enumerate(truth)]
    seen, thresholds = np.isfinite(matrix), np.full(len(matrix), bar)
    scores = Scores(
        ScoringRule(),
        matrix,
        np.zeros_like(matrix),
        seen.any(axis=1),
        seen.any(axis=0),
        thresholds,
        np.zeros(len(matrix)),
    )
    fold = Fold([], gallery, probes)
    return Result(Protocol(), "made up", [fold], [scores], [], decides=True, errors={}, seconds=0)


def noisy(seed, people=20, each=9):
    random = np.random.default_rng(seed)
    truth = np.repeat(range(people), each)
    matrix = random.normal(size=(len(truth), people)) + 2 * np.eye(people)[truth]
    return matrix.astype(np.float32), truth


@pytest.mark.parametrize("seed", range(4))
def test_cmc_and_roc_equal_scikit_learn_s(seed):
    matrix, truth = noisy(seed)
    result = result_of(matrix, truth, bar=1.5)
    for rows, where in (np.s_[:], {}), (np.s_[1::2], {"odd": "1"}):
        scores, same = matrix[rows], np.eye(20, dtype=bool)[truth[rows]]
        for k in 1, 2, 7:
            expected = top_k_accuracy_score(truth[rows], scores, k=k)
            assert result.rank(k, **where).value == pytest.approx(expected)
        false, true, _ = roc_curve(same.ravel(), scores.ravel(), drop_intermediate=False)
        curve = result.true_accepts([1e-5, 0.001, 0.01, 0.3], **where)
        assert list(curve) == [0.001, 0.01, 0.3]
        for share, found in curve.items():
            assert found.low < found.value == pytest.approx(true[false <= share].max())
        accepted = [each.value for each in result.verification(**where)]
        assert accepted == pytest.approx([np.mean(scores[pairs] >= 1.5) for pairs in (same, ~same)])


@pytest.mark.parametrize("enrolled", [None, 1, 5])
def test_open_set_equals_a_loop_over_galleries(enrolled):
    matrix, truth = noisy(5)
    random, known, strangers = np.random.default_rng(0), [], []
    for _ in range(20):
        people = random.permutation(20)[: enrolled or 10]
        for scores, person in zip(matrix, truth, strict=True):
            best = max(people, key=scores.__getitem__)
            (known if person in people else strangers).append((scores[best], best == person))
    (best, right), strangers = map(np.array, zip(*known, strict=True)), np.array(strangers)[:, 0]
    found = result_of(matrix, truth, bar=1.5).open_set(enrolled, [0.001, 0.05])
    expected = strangers >= 1.5, (best >= 1.5) & right, (best >= 1.5) & ~right
    assert [each.value for each in found[:3]] == pytest.approx(list(map(np.mean, expected)))
    lowest = min(score for score in best if np.mean(strangers >= score) <= 0.05)
    assert list(found.at_false_rates) == [0.05]
    assert found.at_false_rates[0.05].value == pytest.approx(np.mean((best >= lowest) & right))


def test_misses_ties_and_strangers():
    none = -np.inf
    matrix = [[1, 1, none], [1, 1, none], [none, none, none], [0, 2, none], [3, 0, none]]
    result = result_of(matrix, [0, 1, 0, 2, 9], bar=1)
    assert result.ranks.tolist() == [1, 2, np.inf, np.inf, np.inf]
    assert (result.rank(3).value, result.rank(3).probes, result.missed().value) == (0.5, 4, 0.2)
    assert [each.value for each in result.verification()] == [2 / 4, 4 / 6]
    assert result.open_set(3).strangers_named[::3] == (1, 1)
    assert result.rank(odd="7") is None
    with pytest.raises(ValueError, match="no column 'age'"):
        result.rank(age="7")


def test_the_interval_is_a_bootstrap_over_people():
    chances = np.random.default_rng(1).beta(0.6, 0.3, 60)
    hits = np.random.default_rng(2).random((60, 30)) < chances[:, None]
    found = rate(hits.ravel(), np.ones(hits.size), np.repeat(range(60), 30))
    expected = stats.bootstrap([hits.mean(axis=1)], np.mean, method="percentile", random_state=0)
    assert found[1:3] == pytest.approx(expected.confidence_interval, abs=0.01)


def test_no_errors_is_not_certainty():
    found = rate(np.ones(68), np.ones(68), np.arange(68))
    assert found[1:3] == pytest.approx(stats.binomtest(68, 68).proportion_ci(method="wilson"))


def test_roc_intervals_cover_the_truth():
    random, people, covered = np.random.default_rng(3), np.repeat(range(40), 5), []
    truth = stats.norm.sf(stats.norm.isf(0.01), 2.5, np.sqrt(2))
    for _ in range(100):
        genuine = 2.5 + random.normal(size=40)[people, None] + random.normal(size=(200, 1))
        found = accept_rates(genuine, random.normal(size=(200, 10)), people, [0.01])[0.01]
        covered.append(found.low <= truth <= found.high and found.high - found.low < 0.45)
    assert np.mean(covered) >= 0.88


def test_the_printed_cells_give_the_papers_own_averages():
    def mean(rows):
        return np.nanmean(np.array(rows, float))

    (pie,), (admcls, dmcls), (multipie,) = map(
        printed_tables, ["pie-pairs", "feret-pairs", "multipie-pairs"]
    )
    assert mean(list(pie.rows.values())) == pytest.approx(90.08, abs=0.3)
    assert [mean(t.rows["ba"]) for t in (admcls, dmcls)] == pytest.approx([86.4, 82.1], abs=0.5)
    assert mean(multipie.rows["05_1"]) * 14 / 15 == pytest.approx(62.6, abs=0.05)
    for table in printed_tables("multipie-lights"):
        for row in table.rows.values():
            assert mean(row[:6]) == pytest.approx(row[6], abs=0.06)
