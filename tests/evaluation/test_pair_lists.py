"""Pair lists, and the LFW and CFP protocols."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from crosspose import Recognizer, datasets
from crosspose.datasets.pair_lists import read_pairs
from crosspose.evaluation import PROTOCOLS, Protocol, evaluate
from crosspose.evaluation.folds import listed_pairs


@pytest.fixture(scope="module")
def lfw(tmp_path_factory, photo_of):
    """Four people, each in the middle beside a larger bystander. The last photo has no face."""
    folder, rows = tmp_path_factory.mktemp("lfw"), ["2\t2"]
    for seed in range(4):
        (folder / f"A_{seed}").mkdir()
        for shot, yaw in (1, 0), (2, 20):
            photo = Image.new("RGB", (900, 320), (205, 210, 215))
            if (seed, shot) != (3, 2):
                photo.paste(Image.fromarray(photo_of(9)))
                photo.paste(Image.fromarray(photo_of(seed, yaw, 0, 0, 260)), (320, 30))
            photo.save(folder / f"A_{seed}" / f"A_{seed}_{shot:04d}.jpg", quality=92)
    for a, b in (0, 1), (2, 3):
        rows += [f"A_{a}\t1\t2", f"A_{b}\t1\t2", f"A_{a}\t1\tA_{b}\t1", f"A_{b}\t1\tA_{a}\t2"]
    (folder / "pairs.txt").write_text("\n".join(rows) + "\n")
    return folder


def test_lfw_takes_the_middle_face_and_counts_a_miss(lfw, command, tmp_path):
    run = command(
        "evaluate", "lfw", lfw, "--format", "json", "--no-cache", "--report", tmp_path / "r.html"
    )
    found = {
        (r["figure"], r["group"]): r["value"] for r in map(json.loads, run.stdout.splitlines())
    }
    assert [found["accuracy", fold] for fold in ("", "1", "2")] == [7 / 8, 1, 3 / 4]
    assert found["missed", ""] == 1 / 8
    assert "A_0_0001.jpg" in (tmp_path / "r.html").read_text()


def test_lfw_s_strangers_probe_with_their_first_photo_alone(lfw):
    result = evaluate(replace(PROTOCOLS["lfw-strangers"], draws=8), lfw, Recognizer(threshold=-9))
    assert (result.rank().value, result.rank().probes) == (3 / 4, 4)
    strangers, rightly, *_ = result.open_set(2)
    assert (strangers.value, strangers.probes, rightly.probes) == (1, 4, 4)


def test_accuracy_is_that_of_a_plain_search_for_each_fold_s_threshold(samples, tmp_path):
    def vector(pixels):
        return pixels[60::40, 60::40].ravel()

    random = np.random.default_rng(0)
    pairs = [(a, b) for a, b in random.choice(samples, (900, 2)) if a != b]
    pairs = [p for n, p in enumerate(pairs) if p[0].person == p[1].person or n % 12 == 0]
    rows = "".join(f"{a.path},{b.path},{n % 3}\n" for n, (a, b) in enumerate(pairs))
    (tmp_path / "pairs.csv").write_text("first,second,fold\n" + rows)
    result = evaluate(Protocol(pair_list=tmp_path / "pairs.csv"), samples, vector)
    vectors = np.array([[vector(np.asarray(Image.open(s.path), float)) for s in p] for p in pairs])
    cosines = vectors.prod(axis=1).sum(axis=1) / np.linalg.norm(vectors, axis=2).prod(axis=1)
    np.testing.assert_allclose(result.scores, cosines - 1, atol=1e-6)
    same, folds = np.array([a.person == b.person for a, b in pairs]), np.arange(len(pairs)) % 3
    for fold in range(3):
        levels, own = np.sort(cosines[folds != fold]), folds == fold
        right = (cosines > (levels[1:] + levels[:-1])[:, None] / 2) == same
        best = right[:, ~own].sum(axis=1) == right[:, ~own].sum(axis=1).max()
        assert result.accuracy(str(fold)).value in right[best][:, own].mean(axis=1)
    assert result.accuracy().value == pytest.approx(
        np.mean([result.accuracy(f).value for f in "012"])
    )


@pytest.mark.parametrize(
    "text",
    [
        "first,second\nA_0/A_0_0001.jpg,A_0/A_0_0002.jpg\nA_0/A_0_0001.jpg,A_1/A_1_0001.jpg\n",
        "My pairs\r\n\r\nSame;First;Second\r\nYES;a_0\\A_0_0001.JPG;A_0\\A_0_0002.jpg\r\n;;\r\n"
        "0,0;A_0/A_0_0001.jpg;A_1/A_1_0001.jpg",
        "1\nA_0 1 2\n\nA_0 1 A_1 1\n",
        "name,imagenum1,imagenum2,\nA_0,1,2,\nA_0,1,A_1,1\n",
    ],
)
def test_a_user_s_list_in_any_usual_form(lfw, tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    pairs = read_pairs(tmp_path / "list", datasets.load(lfw))
    found = sorted((pair.first.path.stem, pair.second.path.stem, pair.same) for pair in pairs)
    assert found == [("A_0_0001", "A_0_0002", True), ("A_0_0001", "A_1_0001", False)]
    assert len({pair.fold for pair in pairs}) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("first,second\nA_0/A_0_0001.jpg,gone.jpg\n", "line 2: gone.jpg"),
        ("first,second,same\nA_0/A_0_0001.jpg,A_0/A_0_0002.jpg,maybe\n", "same must be"),
        ("A_0 1 2\nA_1 1 2\n", "of one person and of two"),
        ("A_0 1 2\nA_1 one\n", "line 2 must be"),
        ("x,y\n1,2\n", "no header"),
    ],
)
def test_a_bad_list_names_its_cause(lfw, tmp_path, text, cause):
    (tmp_path / "list").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_pairs(tmp_path / "list", datasets.load(lfw))


def test_a_missing_list_is_named(lfw, tmp_path):
    shutil.copytree(lfw / "A_0", tmp_path / "A_0")
    with pytest.raises(ValueError, match=r"pairs\.txt"):
        evaluate("lfw", tmp_path)


@pytest.mark.parametrize(
    ("name", "folds", "count"), [("lfw", 4, 600), ("cfp-fp", 5, 700), ("cfp-ff", 5, 700)]
)
def test_the_published_lists_are_read_whole(shared, name, folds, count):
    plan = PROTOCOLS[name]
    _, pairs = listed_pairs(plan, datasets.load(shared / "data" / plan.layout, plan.layout))
    assert (
        np.unique([pair.fold for pair in pairs], return_counts=True)[1].tolist() == [count] * folds
    )
    assert all(pair.same == (pair.first.person == pair.second.person) for pair in pairs)
    assert all(pair.second.path.exists() for pair in pairs)
    assert all((pair.second.get("pose") == "profile") == (name == "cfp-fp") for pair in pairs)
