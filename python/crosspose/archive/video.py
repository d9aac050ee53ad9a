"""Names the people in a video file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from crosspose._arrays import Array
from crosspose._files import FilePath
from crosspose.archive.frames import read_frames
from crosspose.archive.tracking import Track, Tracker
from crosspose.errors import ImageError
from crosspose.gallery import Gallery
from crosspose.imaging.reading import path_of


def identify_video(
    gallery: Gallery,
    path: FilePath,
    top: int = 5,
    *,
    min_face: float | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Iterator[Track]:
    """Each track of a local video file, as it ends. This needs the extra ``video``.

    A damaged file gives the tracks that could be read, and then raises `ImageError`.
    ``progress(done, total)`` is called after each frame, with the file's bytes.
    """
    if (name := path_of(path)) is None:
        raise ValueError(f"path must name a video file, and not be a {type(path).__name__}")
    if not (progress is None or callable(progress)):
        raise ValueError("progress must be a function of (done, total)")
    tracks = _tracks(Tracker(gallery, top, min_face=min_face), read_frames(name, progress))
    return (replace(track, best=replace(track.best, path=name)) for track in tracks)


def _tracks(tracker: Tracker, frames: Iterator[tuple[float, Array]]) -> Iterator[Track]:
    try:
        for time, frame in frames:
            tracker._advance(frame, time)
            yield from tracker.ended
    except (ImageError, OSError):
        yield from tracker.finish()
        raise
    yield from tracker.finish()
