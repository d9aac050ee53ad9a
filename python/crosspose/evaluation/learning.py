"""Makes the recogniser that a method's text names, from samples to learn from."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from crosspose._files import FilePath
from crosspose.datasets import Sample
from crosspose.errors import FaceError
from crosspose.evaluation.batches import Batches, Progress
from crosspose.evaluation.cache import code_version, digest, open_cache
from crosspose.evaluation.comparing import labelled
from crosspose.evaluation.folds import in_order, tidy
from crosspose.evaluation.methods import parse
from crosspose.evaluation.pictures import Picture
from crosspose.evaluation.protocols import Protocol
from crosspose.recognizer import Face, Recognizer
from crosspose.recognizer.methods import COUPLED, resolved

Skipped = Callable[[Path, str], object]  # hears of each photo that cannot be used, and why


def train(
    samples: Sequence[Sample],
    method: str = "admcls",
    *,
    cache: FilePath | None = None,
    progress: Progress | None = None,
    skipped: Skipped = lambda path, reason: None,
) -> Recognizer:
    """Learn a method from each photo's largest face. ``skipped`` hears of those that have none."""

    def learn(name: str, **options: Any) -> Recognizer:
        with open_cache(cache) as kept:
            people = _people(tidy(samples), Batches(kept, progress), skipped)
        return Recognizer.train(people, name, **options)

    return _built(method, {}, {}, learn)


def as_given(method: str) -> Recognizer:
    """With the options in its text, and nothing learned."""
    return _built(method, {}, {}, Recognizer)


def for_fold(
    method: str,
    extra: Mapping[str, Any],
    training: list[Sample],
    protocol: Protocol,
    batches: Batches,
) -> Recognizer:
    """As bundled if there is nothing to learn from."""
    defaults = {"ab3dmm": protocol.ab3dmm} | dict.fromkeys(COUPLED, protocol.coupled)
    return _built(
        method, extra, defaults, partial(_learned, training, batches) if training else Recognizer
    )


def _built(
    method: str,
    extra: Mapping[str, Any],
    defaults: Mapping[str, Mapping[str, Any]],
    build: Callable[..., Recognizer],
) -> Recognizer:
    name, given = parse(method)
    given |= extra
    options = {**defaults.get(name, {}), **given}
    threshold = options.pop("threshold", None)
    try:
        recognizer = build(name, **options)
    except TypeError as error:
        if not given:
            raise
        raise ValueError(f"an option of {method} does not fit: {error}") from error
    if threshold is not None:
        recognizer.threshold = threshold
    return recognizer


def _learned(samples: list[Sample], batches: Batches, name: str, /, **options: Any) -> Recognizer:
    plain = all(isinstance(value, str | int | float | None) for value in options.values())
    if not plain:  # a function or a model has no text that could key it
        return Recognizer.train(_people(samples, batches), name, **options)
    photos = [(sample.person, batches.key(sample)) for sample in samples]
    files = [
        path.read_bytes()
        for path in map(Path, map(str, [name, *options.values()]))
        if path.is_file()
    ]
    key = digest(code_version(), resolved(name), sorted(options.items()), photos, *files)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "learned.npz")
        if (saved := batches.cache.get(key)) is not None:
            path.write_bytes(saved)
            return Recognizer.load(path)
        recognizer = Recognizer.train(_people(samples, batches), name, **options)
        if batches.cache and not batches.errors:  # a bad photo is to be reported each time
            recognizer.save(path)
            batches.cache.put({key: path.read_bytes()})
        return recognizer


def _people(
    samples: list[Sample],
    batches: Batches,
    skipped: Skipped = lambda path, reason: None,
) -> list[list[Face]]:
    found = dict(batches.run("Finding faces to learn from", _landmarks, None, samples))
    people: dict[str, list[Face]] = {}
    for position, sample in enumerate(samples):
        if sample in batches.errors:
            skipped(sample.path, batches.errors[sample])
            continue
        try:
            if (face := batches.picture(sample, found[position]).face()).flaw:
                raise FaceError(face.flaw)
        except FaceError as error:
            skipped(sample.path, str(error))
        else:
            face = replace(face, head=labelled(face.head, sample))
            people.setdefault(sample.person, []).append(face)
    if not people:
        raise ValueError("none of the photos to learn from can be read and has a usable face")
    return [people[name] for name in sorted(people, key=in_order)]


def _landmarks(picture: Picture) -> bytes:
    if picture.found is None or picture.given is not None:
        picture.face()
    return picture.found or b""
