import functools
import os
import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from crosspose import Gallery, Recognizer
from crosspose.datasets import Sample
from crosspose.evaluation import (
    ImageFunction,
    Protocol,
    evaluate,
    pictures,
    summarize,
    sweep,
    workers,
)
from crosspose.evaluation import cache as caching
from crosspose.morphable import RenderedPerson


def thumbnail(pixels):
    return pixels[::16, ::16].ravel()


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


@pytest.mark.parametrize("method", ["edges", "sface"])
@pytest.mark.parametrize("enrolled", [1, 3])
def test_the_answers_are_a_gallery_s(samples, cache, tmp_path, request, method, enrolled):
    if method == "sface":
        request.getfixturevalue("network")
    if enrolled == 1:  # the scores are compared too
        request.getfixturevalue("every_pass")
    chosen = [s for s in samples if s.person <= "004"]
    chosen.append(replace(chosen[0], path=tmp_path / "blurred.png"))
    Image.open(chosen[0].path).filter(ImageFilter.GaussianBlur(9)).save(chosen[-1].path)
    protocol = Protocol(gallery={"pose": "05_1"})
    recognizer = Recognizer(
        threshold=np.median(evaluate(protocol, chosen, cache=cache).genuine) - 0.3
    )
    result = evaluate(protocol, chosen, recognizer, cache=cache)
    faces = {sample: recognizer.face(sample.path) for sample in chosen}

    @functools.cache
    def answers(people):
        gallery = Gallery(tmp_path / "-".join(people), recognizer)
        for sample in result.folds[0].gallery:
            if sample.person in people:
                gallery.enroll(sample.person, faces[sample])
        return [gallery.identify(faces[probe])[0] for probe in result.probes]

    random, right = np.random.default_rng(0), []
    for _ in range(20):
        people = tuple(sorted(f"{n + 1:03d}" for n in random.permutation(4)[:enrolled]))
        for probe, row, answer in zip(result.probes, result.scores, answers(people), strict=True):
            if enrolled == 1:
                assert answer.candidates[0].score == pytest.approx(
                    row[int(people[0]) - 1], abs=1e-4
                )
            right += [answer.name == probe.person] * (probe.person in people)
    assert 0 < result.open_set(enrolled).named_rightly.value == pytest.approx(np.mean(right))
    assert not all(right)
    assert np.isinf(result.thresholds).sum() == 1


def test_bad_photos_are_misses(few, frontal, tmp_path):
    for name in "wall.png", "door.png":
        Image.new("RGB", (99, 99), "grey").save(tmp_path / name)
    (tmp_path / "cut.png").write_bytes(few[0].path.read_bytes()[:999])
    bad = [Sample(tmp_path / name, "001") for name in ("wall.png", "cut.png", "gone.png")]
    unseen = [replace(few[1], path=tmp_path / "door.png", person="x"), replace(few[0], person="x")]
    for _ in "fresh", "cached":
        result = evaluate(frontal, few + bad + unseen, cache=tmp_path)
        assert (result.rank().value, result.missed().value) == (8 / 12, 3 / 12)
        assert {path.name for path in result.errors} == {"cut.png", "gone.png"}
        assert [sample.person for sample in result.not_enrolled] == ["x"]


def test_given_landmarks_replace_the_finder(photo_of, tmp_path, monkeypatch):
    calls, marked = counted(monkeypatch, pictures, "find_faces"), []
    for seed in range(3):
        person = RenderedPerson(seed)
        for yaw in 0, 25:
            Image.fromarray(photo_of(seed, yaw)).save(path := tmp_path / f"{seed}-{yaw}.png")
            points = tuple(map(tuple, person.landmarks(person.camera(yaw))))
            marked.append(Sample(path, str(seed), landmarks=points))
    result = evaluate(Protocol(shape=(240, 240)), marked)
    assert (result.ranks.tolist(), calls) == ([1, 1, 1], [])
    assert result.yaws == pytest.approx(25, abs=5)


def test_a_function_over_all_pose_pairs_equals_a_loop(few):
    result = evaluate(Protocol().in_pairs(), few, ImageFunction(thumbnail, "euclidean"))
    vectors = {}
    for sample in few:
        pixels = np.asarray(Image.open(sample.path), float)
        vectors.setdefault(sample.get("pose"), []).append(thumbnail(pixels))
    assert len(result.probes) == 4 * 3 * 2
    for gallery, probe in ("05_1", "13_0"), ("13_0", "04_1"):
        expected = np.linalg.norm(np.array(vectors[probe])[:, None] - vectors[gallery], axis=2)
        rows = result.chosen({"gallery_pose": gallery, "pose": probe})
        assert -result.scores[rows] == pytest.approx(expected)
    assert result.verification() == (None, None)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda pixels: [np.nan], "NaN"),
        (lambda pixels: [], "empty"),
        (lambda pixels: np.ones(int(pixels.sum()) % 7 + 1), "differs in length"),
        (lambda pixels: None, "none of the gallery photos"),
        (lambda pixels: int("its own fault"), "its own fault"),
        ("nc:size=3", "size"),
        ("nc:size", "option=value"),
        ("cca:ridge=1,2", "sweep"),
        ("admcls", "must first learn"),
    ],
)
def test_a_bad_method_is_an_error_and_not_a_low_score(few, frontal, function, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(frontal, few, function)


def test_sweeps():
    assert sweep("CCA:ridge=1, 2", affine=[True], n_components=np.arange(2, 4)) == [
        f"cca:ridge={ridge}:affine=true:n_components={n}" for ridge in (1, 2) for n in (2, 3)
    ]


def test_each_fold_learns_from_the_other_half_alone(samples, frontal, cache, monkeypatch):
    calls = counted(monkeypatch, Recognizer, "train")
    chosen = [s for s in samples if s.get("light") == "07"]
    result = evaluate(replace(frontal, split="halves"), chosen, "nc", cache=cache)
    for (people, _), fold in zip(calls, result.folds, strict=True):
        seen = {face.head.landmarks.tobytes() for faces in people for face in faces}
        for part, expected in (fold.training, True), (fold.gallery, False):
            heads = [Recognizer().face(sample.path).head for sample in part[:3]]
            assert [head.landmarks.tobytes() in seen for head in heads] == [expected] * 3
        assert len(seen) == len(fold.training) == 24
    again = evaluate(replace(frontal, split="halves"), chosen, "nc", cache=cache)
    assert len(calls) == 2
    assert np.array_equal(again.thresholds, result.thresholds)


def test_an_embedding_is_learned_with_its_function(samples, frontal, cache):
    def moments(pixels):
        return [*pixels.mean(axis=(0, 1)), *pixels.std(axis=(0, 1))]

    chosen, protocol = [s for s in samples if s.get("pose") == "05_1"], replace(frontal, split=12)
    first, second = (
        evaluate(protocol, chosen, "embedding", options={"function": function}, cache=cache)
        for function in (moments, lambda pixels: moments(pixels)[:4])
    )
    assert first.recognizers[0].threshold is not None
    assert not np.allclose(first.scores, second.scores)


def test_the_cache_follows_content_settings_and_code(few, frontal, tmp_path, monkeypatch):
    mine = [replace(s, path=shutil.copy(s.path, tmp_path / s.path.name)) for s in few]
    found = counted(monkeypatch, pictures, "find_faces")
    scored = counted(monkeypatch, type(Recognizer("nc")._method.extractor), "compare")

    def work(chosen=mine, method="nc"):
        found.clear(), scored.clear()
        evaluate(frontal, chosen, method, cache=tmp_path / "cache")
        return len(found), len(scored)

    def edit(name):
        files = caching._installed()
        monkeypatch.setitem(files, name, files[name] + b"edited")

    assert [work(), work(), work(few), work(method="nc:threshold=0.1")] == [
        (12, 8), (0, 0), (0, 0), (0, 0),
    ]  # fmt: skip
    Image.open(mine[0].path).rotate(3).save(mine[0].path)
    assert work() == (1, 1)
    edit("cli/evaluate.py")
    assert work() == (0, 0)
    edit("features/baselines.py")
    assert work() == (0, 8)
    for name in "landmarks/finder.py", "imaging/warping.py", "networks/litert.py":
        edit(name)
        assert work() == (12, 8)
    for path in tmp_path / "cache", *(tmp_path / "cache").iterdir():
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_an_interrupted_run_resumes(few, frontal, tmp_path):
    calls = []

    def fragile(pixels):
        calls.append(1)
        if len(calls) == 11:
            raise KeyboardInterrupt
        return thumbnail(pixels)

    method = ImageFunction(fragile, version="1")
    with pytest.raises(KeyboardInterrupt):
        evaluate(frontal, few, method, cache=tmp_path)
    resumed = evaluate(frontal, few, method, cache=tmp_path)
    assert len(calls) == 11 + 4  # only the batch that was under way is done again
    assert np.array_equal(resumed.scores, evaluate(frontal, few, thumbnail).scores)
    evaluate(frontal, few, fragile, cache=tmp_path)
    assert len(calls) == 15 + 12  # without a version, nothing is trusted


def test_a_damaged_cache_is_named(few, frontal, tmp_path):
    (tmp_path / "evaluation-cache.sqlite").write_text("not a database, though long enough" * 9)
    with pytest.raises(ValueError, match="may be deleted"):
        evaluate(frontal, few, cache=tmp_path)


def test_processes_and_a_dask_cluster_give_the_same_numbers(few, frontal):
    from distributed import LocalCluster

    here, alone = os.getpid(), evaluate(frontal, few)
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        for settings in {"jobs": 2}, {"scheduler": cluster.scheduler_address}:
            with workers(**settings):
                result = evaluate(frontal, few)
                elsewhere = evaluate(frontal, few, lambda _: None if os.getpid() == here else [1])
            assert elsewhere.found.all()
            assert np.array_equal(result.scores, alone.scores)
            assert summarize(result).figures == summarize(alone).figures
        assert cluster.scheduler.n_tasks > 0
