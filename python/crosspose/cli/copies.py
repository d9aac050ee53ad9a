"""The copies that ``crosspose identify --draw`` writes."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from crosspose._arrays import Array
from crosspose._files import write_new
from crosspose.archive.drawing import draw
from crosspose.archive.frames import read_frames
from crosspose.archive.tracking import Track
from crosspose.cli.sources import path_within
from crosspose.datasets.folders import PHOTO_SUFFIXES
from crosspose.imaging.formats import SUFFIXES, VIDEO_SUFFIXES
from crosspose.imaging.reading import encode_image
from crosspose.recognizer.enrolled import Identification

_JPEG_QUALITY, _JPEG_SIDE = 92, 65500


class Copies:
    """Into ``folder``, with the subfolders that they have in the ``sources``. None is replaced."""

    def __init__(self, folder: Path, sources: Sequence[str]) -> None:
        is_file_name = folder.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES
        if not folder.is_dir() and (folder.exists() or is_file_name):
            raise ValueError(f"--draw is a folder to write to, not a file such as {folder}")
        if pipe := next((each for each in map(Path, sources) if each.is_fifo()), None):
            raise ValueError(f"--draw reads each file twice, and {pipe} is a pipe")
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise ValueError(f"cannot write to {folder}: it is read-only")
        self._folder, self._roots = folder, [Path(each) for each in sources if Path(each).is_dir()]

    def of_photo(self, path: str, faces: Sequence[Identification]) -> None:
        self._write(path_within(self._roots, Path(path)), draw(path, faces))

    def of_video(self, path: str, tracks: Sequence[Track]) -> None:
        """Each track's best frame, from a second reading that stops at the last of them."""
        inner = path_within(self._roots, Path(path))
        with closing(read_frames(path)) as frames:
            time, frame = -1.0, None
            for track in sorted(tracks, key=lambda track: track.time):
                while frame is None or time < track.time:
                    time, frame = next(frames)
                name = f"{inner.stem}-track{track.id}.jpg"
                self._write(inner.with_name(name), draw(frame, [track.best]))

    def _write(self, inner: Path, pixels: Array) -> None:
        suffix = inner.suffix.lower()
        if suffix == ".png" or max(pixels.shape) > _JPEG_SIDE:
            inner, content = inner.with_suffix(".png"), encode_image(pixels, "PNG")
        else:
            inner = inner if suffix in SUFFIXES["JPEG"] else inner.with_suffix(".jpg")
            content = encode_image(pixels, "JPEG", quality=_JPEG_QUALITY)
        (self._folder / inner.parent).mkdir(parents=True, exist_ok=True)
        write_new(self._folder / inner, content)
