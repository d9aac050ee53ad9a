"""Streams photos through a job, in batches on joblib, and keeps each answer in the cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from crosspose._files import read_bytes
from crosspose._workers import in_batches
from crosspose.datasets import Sample
from crosspose.errors import FaceError, ImageError
from crosspose.evaluation.cache import Cache, digest, finder_version
from crosspose.evaluation.pictures import MAX_PHOTO_BYTES, Picture
from crosspose.evaluation.protocols import Protocol

Job = Callable[[Picture], bytes]  # raises FaceError if the photo has no face that it can use
Progress = Callable[[str, int, int], None]  # a stage's name, and its photos done and in all
_ROUND = 4096  # photos whose cached landmarks are in memory at once


class _Answer(NamedTuple):
    value: bytes
    found: bytes | None = None
    error: str | None = None


class Batches:
    """Only this process touches the files and the cache, so workers need to share nothing."""

    def __init__(self, cache: Cache, progress: Progress | None, protocol: Protocol | None = None):
        """Photos are scaled, and their face is chosen, as the ``protocol`` says."""
        self.cache, self._progress = cache, progress
        self._shape, self._choice = (
            (protocol.shape, protocol.face) if protocol else (None, "largest")
        )
        self.errors: dict[Sample, str] = {}
        self._contents: dict[Sample, bytes] = {}

    def content(self, sample: Sample) -> bytes:
        """A digest of the sample's file."""
        if sample not in self._contents:
            self._contents[sample] = digest(self._read(sample))
        return self._contents[sample]

    def key(self, sample: Sample) -> bytes:
        """A digest of all that a job may use of a sample, which never includes who it is."""
        points = sample.points()
        given = None if points is None else points.tobytes()
        return digest(self._seen(sample), given, sample.get("pose"), sample.angles)

    def picture(self, sample: Sample, found: bytes | None = None, extra: bytes = b"") -> Picture:
        return Picture(
            sample, self._read(sample), self._shape, sample.points(), found, self._choice, extra
        )

    def run(
        self,
        stage: str,
        job: Job,
        version: bytes | None,
        samples: Sequence[Sample],
        extras: Sequence[bytes] | None = None,
    ) -> Iterator[tuple[int, bytes]]:
        """Each sample's position and answer, in any order. It is empty where there is no face.

        Answers are cached under the job's ``version``, if it has one. Each sample's picture carries
        its entry of ``extras``.
        """
        items = list(zip(samples, extras or [b""] * len(samples), strict=True))
        answers = (
            (start + position, value)
            for start in range(0, len(samples), _ROUND)
            for position, value in self._round(job, version, items[start : start + _ROUND])
        )
        for done, answer in enumerate(answers, 1):
            if self._progress:
                self._progress(stage, done, len(samples))
            yield answer

    def _round(
        self, job: Job, version: bytes | None, items: Sequence[tuple[Sample, bytes]]
    ) -> Iterator[tuple[int, bytes]]:
        finder = finder_version()
        waiting, (samples, extras) = [], zip(*items, strict=True)
        for position, (sample, own) in enumerate(items):
            key = digest(version, self.key(sample), own) if version else None
            if (value := self.cache.get(key)) is not None:
                yield position, value
            else:
                where = digest(finder, self._seen(sample))
                waiting.append((position, key, where, self.cache.get(where)))
        if not waiting:
            return
        pictures = (self.picture(samples[at], found, extras[at]) for at, *_, found in waiting)
        batches = in_batches(
            partial(_answer, job), pictures, len(waiting), lambda p: len(p.content)
        )
        order = iter(waiting)
        for answers in batches:
            entries, done = {}, list(zip(answers, order, strict=False))
            for answer, (position, key, where, found) in done:
                if answer.error:
                    self.errors.setdefault(samples[position], answer.error)
                else:
                    entries[key] = answer.value
                if found is None and answer.found is not None:
                    entries[where] = answer.found
            self.cache.put(entries)
            yield from ((position, answer.value) for answer, (position, *_) in done)

    def _seen(self, sample: Sample) -> bytes:
        return digest(self.content(sample), self._shape, self._choice)

    def _read(self, sample: Sample) -> bytes:
        try:
            return read_bytes(sample.path, MAX_PHOTO_BYTES)
        except (OSError, ValueError) as error:
            self.errors[sample] = getattr(error, "strerror", None) or str(error)
            return b""


def _answer(job: Job, picture: Picture) -> _Answer:
    # A copy takes its decoded pixels with it, so one photo is in memory at a time.
    picture = replace(picture)
    try:
        return _Answer(job(picture), picture.found)
    except FaceError:
        return _Answer(b"", picture.found)
    except ImageError as error:
        return _Answer(b"", error=str(error))
