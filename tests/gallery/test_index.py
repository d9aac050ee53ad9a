"""Both indexes on thousands of generated vectors, against a plain search."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import psycopg
import pytest

from crosspose import Gallery, Recognizer
from crosspose.features.embedding import Embedding
from crosspose.gallery import cache, server_index
from crosspose.gallery.store import Entry
from crosspose.scoring.rule import Moments
from galleries import query

FACES, WIDTH = 9000, 48


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype("f4")


@pytest.fixture(scope="module")
def recognizer():
    """With handicaps, as a trained one has."""
    plain = Recognizer("embedding", function=lambda crop: crop[56, 8:104:2, 0] - 99.0)
    rule = replace(Recognizer("edges")._method.rule, moments=Moments(0, WIDTH**-0.5))
    return Recognizer._of(replace(plain._method, rule=rule), None)


@pytest.fixture(scope="module")
def vectors():
    random = np.random.default_rng(0)
    people = np.concatenate([np.zeros(300, int), random.integers(1, 4000, FACES - 300)])
    centres = random.standard_normal((4000, WIDTH))
    return people, unit(centres[people] + 0.5 * random.standard_normal((FACES, WIDTH)))


def add(gallery, people, vectors, first=1):
    entries = [
        Entry(first + n, f"P{person}", b"%16d" % (first + n)) for n, person in enumerate(people)
    ]
    key = gallery.recognizer._method.extractor.key
    with gallery._store.transaction(write=True) as db:
        columns = "id", "name", "digest", "landmarks", "crop"
        db.insert("faces", columns, [(*entry, b"", b"") for entry in entries])
        cache.keep(db, {e: {key: v.tobytes()} for e, v in zip(entries, vectors, strict=True)})


def found(gallery, probe, count=17):
    return gallery._search.current().nearest(Embedding(probe), count)


def assert_exact(gallery, address, vectors, probes):
    ids, names = zip(*query(address, "SELECT id, name FROM faces"), strict=True)
    photos = Counter(names)
    handicaps = gallery.recognizer._method.rule.handicaps(np.array([photos[n] for n in names]))
    assert gallery._search.current().size() == (len(photos), len(ids))
    for probe in probes:
        scores, best = vectors[np.array(ids) - 1] @ probe - handicaps, {}
        for row in np.argsort(-scores):
            best.setdefault(names[row], (ids[row], pytest.approx(scores[row], abs=1e-5)))
            if len(best) == 17:
                break
        assert {each.name: (each.face_id, each.score) for each in found(gallery, probe)} == best


def test_the_index_in_memory_is_exact_through_any_change(new_address, recognizer, vectors):
    (people, rows), gallery = vectors, Gallery(address := new_address(), recognizer)
    probes = unit(rows[::450] + np.random.default_rng(1).normal(0, 0.1, (20, WIDTH)))
    steps = [
        lambda: add(gallery, people[:4000], rows[:4000]),
        lambda: add(gallery, people[4000:], rows[4000:], 4001),
        lambda: query(address, "UPDATE faces SET name = 'P1' WHERE id IN (451, 901, 1351)"),
        lambda: query(address, "DELETE FROM faces WHERE id BETWEEN 4400 AND 4600"),
        lambda: add(gallery, people[4500:4501], rows[4500:4501], 4501),
        lambda: query(address, "UPDATE blocks SET data = substr(data, 1, 999)"),
    ]
    for step in steps:
        step()
        for reader in gallery, Gallery(address, recognizer):
            assert_exact(reader, address, rows, probes)
    assert query(address, "SELECT number FROM blocks WHERE length(data) > 999 ORDER BY 1") == [
        (0,),
        (1,),
    ]


@pytest.fixture
def large(server, new_schema, recognizer, vectors, monkeypatch):
    """These tests take turns: the first installs pgvector for the whole database."""
    monkeypatch.setattr(server_index, "LARGE", 1000)
    add(Gallery(address := new_schema(), recognizer), vectors[0][:8000], vectors[1][:8000])
    with psycopg.connect(server, autocommit=True) as db:
        db.execute("SELECT pg_advisory_lock(0)")
        yield address


def test_the_server_s_index_follows_changes(large, recognizer, vectors, monkeypatch):
    """It reads every cell here, and so is exact."""
    monkeypatch.setattr(server_index, "_FACES_READ", 10_000)
    (people, rows), gallery = vectors, Gallery(large, recognizer)
    table = f"search_{recognizer._method.extractor.key}"
    steps = [
        lambda: None,
        lambda: add(gallery, people[8000:], rows[8000:], 8001),
        lambda: gallery.remove("P0", f"P{people[900]}"),
        lambda: query(large, "UPDATE faces SET name = 'P1' WHERE id BETWEEN 1790 AND 1810"),
        lambda: add(gallery, people[:1], rows[:1]),
    ]
    for step in steps:
        step()
        assert_exact(gallery, large, rows, rows[::900])
        assert isinstance(gallery._search._latest[1], server_index.ServerIndex)
        assert query(large, f"SELECT face FROM {table} ORDER BY 1") == query(
            large, "SELECT id FROM faces ORDER BY 1"
        )


def test_the_server_s_index_finds_matches_in_a_few_of_its_cells(
    large, recognizer, vectors, monkeypatch
):
    monkeypatch.setattr(server_index, "_FACES_READ", 200)
    gallery, noise = (
        Gallery(large, recognizer),
        np.random.default_rng(2).normal(0, 0.1, (200, WIDTH)),
    )
    probes, (people, _) = unit(vectors[1][400:8000:38] + noise), vectors
    best = [found(gallery, probe)[0].name for probe in probes]
    assert (
        np.mean([name == f"P{n}" for name, n in zip(best, people[400:8000:38], strict=True)]) > 0.98
    )
    used = (
        "SELECT count(*) FROM pg_indexes WHERE schemaname = current_schema AND indexdef ~ 'ivfflat'"
    )
    assert query(large, used) == [(8,)]
    for probe in probes[:20]:
        assert found(gallery, probe, 300)[:17] == found(gallery, probe)


def test_a_narrow_pass_on_the_server_is_searched_again(large, recognizer, photo_of, monkeypatch):
    """A cohort that was partly missed flatters the best score."""
    gallery = Gallery(large, recognizer := Recognizer._of(recognizer._method, -99))
    face, scores = recognizer.face(photo_of(0)), []
    add(gallery, [9999], recognizer.embed(face)[None], 8001)
    monkeypatch.setattr(server_index, "_DEEPER", 100)
    for faces_read in 10_000, 30:
        monkeypatch.setattr(server_index, "_FACES_READ", faces_read)
        scores.append(gallery.identify(face)[0].candidates[0].score)
    exact, hasty = scores
    assert hasty > exact
    recognizer.threshold = hasty - 1e-4
    (result,) = gallery.identify(face)
    assert (result.name, result.candidates[0].score) == (None, exact)


def test_a_client_that_may_only_read_misses_no_face(large, recognizer, vectors, caplog):
    reader = large.replace("schema=", "options=-cdefault_transaction_read_only%3Don&schema=")
    probe = vectors[1][8500]
    with caplog.at_level(logging.WARNING):
        assert_exact(Gallery(reader, recognizer), large, vectors[1], [probe])
    assert "cannot be built" in caplog.text
    (writer := Gallery(large, recognizer)).load()
    add(writer, [9999], probe[None], 8501)
    assert found(Gallery(reader, recognizer), probe)[0].name == "P9999"
