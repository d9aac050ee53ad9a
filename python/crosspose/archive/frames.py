"""Reads a local video file as upright RGB frames with their times."""

import io
import os
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose._extras import extra
from crosspose._files import FilePath
from crosspose.errors import ImageError
from crosspose.imaging.decoding import MAX_PIXELS

# Only containers that hold their own data, and no protocol: FFmpeg sees nothing but the open file.
_CONTAINERS = "asf,avi,flv,matroska,mov,mpeg,mpegts,mxf,ogg,h264,hevc,m4v,mpegvideo,yuv4mpegpipe"
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
_DURATION_LEEWAY = 0.25  # seconds, beyond one frame
_USUAL_STEP = 1 / 25  # seconds
_REORDERING = 0.5  # seconds by which a timestamp may fall without being a new start
_WIDEST_PIXEL = 4  # times its height


def read_frames(
    path: FilePath, progress: Callable[[int, int], object] | None = None
) -> Generator[tuple[float, Array], None, None]:
    """Seconds from the file's start, never falling. Damage raises `ImageError` at the end."""
    av = extra("av", "video")
    with _File(path) as file:
        size = os.fstat(file.fileno()).st_size
        try:
            container = av.open(file, container_options=_OPTIONS)
        except (av.FFmpegError, OSError):
            raise ImageError("the file is empty, damaged, or not a video") from None
        with container:
            stream, matrix = _main_stream(av, container), None
            aspect = float(stream.sample_aspect_ratio or 1)
            aspect = aspect if 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL else 1
            scaler = av.video.reformatter.VideoReformatter()
            for time, frame in _decoded(av, container, stream):
                matrix = _display_matrix(frame) if matrix is None else matrix
                rgb = scaler.reformat(frame, round(frame.width * aspect), frame.height, "rgb24")
                yield time, _upright(rgb.to_ndarray(), matrix)
                if progress and size:  # a pipe has none
                    progress(file.tell(), size)


class _File(io.FileIO):
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """Damage can point anywhere. FFmpeg expects an error code, and PyAV prints exceptions."""
        try:
            return super().seek(offset, whence)
        except OSError as error:
            return -(error.errno or 1)


def _main_stream(av: Any, container: Any) -> Any:
    cover = av.stream.Disposition.attached_pic
    if not (streams := [each for each in container.streams.video if not each.disposition & cover]):
        raise ImageError("the file has no video" + ", only sound" * bool(container.streams.audio))
    best = container.streams.best("video")
    if not (stream := best if best in streams else streams[0]).codec_context:
        raise ImageError("the video's codec is not one that PyAV can decode")
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    stream.codec_context.thread_count = _core.thread_count()
    return stream


def _decoded(av: Any, container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    clock, damage = _Clock((container.start_time or 0) / av.time_base), None
    for frame in _frames_and_faults(av, container, stream, clock):
        if frame is not None:
            yield clock.tick(frame.time), frame
        if damage is None and (frame is None or frame.is_corrupt):
            damage = clock.time or 0
    if clock.time is None:
        raise ImageError("the video has no frame that can be read")
    # Some demuxers end quietly where a file is cut off.
    duration = (container.duration or 0) / av.time_base
    if clock.reached + clock.step + _DURATION_LEEWAY < duration:
        raise ImageError(f"the video is cut short at {clock.time:.1f} of {duration:.1f} seconds")
    if damage is not None:
        raise ImageError(f"the video is damaged at {damage:.1f} seconds")


def _frames_and_faults(av: Any, container: Any, stream: Any, clock: "_Clock") -> Iterator[Any]:
    """``None`` stands for data that cannot be read. Decoding goes on after it."""
    try:
        for packet in container.demux():
            if packet.pts is not None and packet.stream.type != "data":
                clock.reach(float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                if packet.is_corrupt:
                    yield None
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    yield None
    except (av.FFmpegError, IndexError):  # the second is for a stream that the header lacks
        yield None


class _Clock:
    """Timestamps may be missing, or start again where two recordings were joined."""

    def __init__(self, start: float) -> None:
        self.time: float | None = None
        self.step, self.reached, self._origin = _USUAL_STEP, 0.0, start

    def reach(self, stamp: float) -> None:
        self.reached = max(self.reached, stamp - min(self._origin, 0))

    def tick(self, stamp: float | None) -> float:
        time = expected = 0 if self.time is None else self.time + self.step
        if stamp is not None:
            if stamp - self._origin < (self.time or 0) - _REORDERING:
                self._origin = stamp - expected
            time = max(stamp - self._origin, self.time or 0)
        if self.time is not None and time > self.time:
            self.step = time - self.time
        self.time, self.reached = time, max(self.reached, time)
        return time


def _display_matrix(frame: Any) -> Array:
    """The 2 x 2 part that turns and mirrors: a pixel (x, y) is shown at ``(x, y) @ matrix``."""
    if (side_data := frame.side_data.get("DISPLAYMATRIX")) is None:
        return np.eye(2)
    return np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _upright(pixels: Array, matrix: Array) -> Array:
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    across, down = np.where(matrix.diagonal() < 0, -1, 1)
    whole = pixels.view("V3")  # NumPy moves whole pixels far sooner than their bytes
    return np.ascontiguousarray(whole[::down, ::across]).view(np.uint8)
