import csv
import json
import socket
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from scenes import RATE, enrolled, scene, write_video

from crosspose import ImageError
from crosspose.archive.frames import read_frames
from crosspose.archive.video import identify_video

av = pytest.importorskip("av")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, photo_of):
    folder = tmp_path_factory.mktemp("video")
    (mixed := folder / "mixed").mkdir()
    write_video(mixed / "b.mp4", [scene((photo_of(s, 10), 90)) for s in (0, 5) for _ in range(5)])
    write_video(mixed / "c.mkv", [scene()] * 2)
    Image.fromarray(photo_of(1, 10)).save(mixed / "a.jpg")
    return folder


@pytest.fixture(scope="module")
def gallery(folder, photo_of):
    return enrolled(folder / "g.db", photo_of)


def noise(count):
    return list(np.random.default_rng(0).integers(256, size=(count, 48, 64, 3), dtype=np.uint8))


def times_in(path):
    return [time for time, _ in read_frames(path)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "libx264") for suffix in ("mp4", "mov", "mkv", "ts", "flv")),
        *(("a.webm", "libvpx"), ("a.avi", "mpeg4"), ("a.wmv", "wmv2")),
    ],
)
def test_usual_containers_are_read_and_start_at_zero(tmp_path, name, codec):
    path = write_video(tmp_path / name, noise(12), codec=codec)
    assert times_in(path) == pytest.approx(np.arange(12) / RATE)


def test_a_variable_frame_rate_gives_true_times(tmp_path, gallery, photo_of):
    times, frames = [0, 0.03, 4, 4.5, 4.52], [scene((photo_of(s), 90)) for s in (0, 0, 0, 1, 1)]
    tracks = identify_video(gallery, write_video(tmp_path / "a.mkv", frames, times))
    assert [(t.name, t.start, t.end) for t in tracks] == [("Ada", 0, 4), ("Bob", 4.5, 4.52)]


def test_joined_recordings_keep_counting(tmp_path):
    part = write_video(tmp_path / "a.ts", noise(12)).read_bytes()
    (joined := tmp_path / "b.ts").write_bytes(part * 2)
    times = []
    with pytest.raises(ImageError, match="damaged"):  # its packets' counters jump
        times.extend(time for time, _ in read_frames(joined))
    assert times == pytest.approx(np.arange(24) / RATE)


@pytest.mark.skipif(
    not hasattr(av.VideoStream, "set_display_rotation"), reason="needs a newer PyAV"
)
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_turned_as_a_player_shows_them(tmp_path, turns, mirrored):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:16, :16] = 250, 120, 0
    path = write_video(
        tmp_path / "a.mov",
        [stored],
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    ((_, frame),) = read_frames(path)
    shown = np.rot90(stored, turns)[:, :: -1 if mirrored else 1]
    assert np.abs(frame.astype(int) - shown).mean() < 4


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    ((_, frame),) = read_frames(write_video(tmp_path / "a.mp4", noise(1), prepare=widen))
    assert frame.shape == (48, 96, 3)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_file_gives_its_tracks_and_then_an_error(tmp_path, gallery, photo_of, name, options):
    path = write_video(tmp_path / name, [scene((photo_of(0), 90))] * 30, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    tracks = identify_video(gallery, path)
    track = next(tracks)
    assert (track.name, track.start, track.best.path) == ("Ada", 0, str(path))
    assert 0.5 < track.end < 2
    with pytest.raises(ImageError, match=r"cut short at .* of 3\.0 seconds"):
        next(tracks)


def test_reading_goes_on_after_damage(tmp_path):
    content = bytearray((path := write_video(tmp_path / "a.mp4", noise(30))).read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    times = []
    with pytest.raises(ImageError, match="damaged at"):
        times.extend(time for time, _ in read_frames(path))
    assert times[-1] == pytest.approx(2.9)


def test_sound_is_no_video_and_may_outlast_one(tmp_path):
    for name, frames in ("sound.mp4", []), ("both.mp4", noise(3)):
        with av.open(str(tmp_path / name), "w") as container:
            sound = container.add_stream("aac", 8000, layout="mono")
            video = frames and container.add_stream("mpeg4", RATE, width=64, height=48)
            for pixels in frames:
                container.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), "f4"), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux(sound.encode(silence) + sound.encode())
    assert len(times_in(tmp_path / "both.mp4")) == 3
    with pytest.raises(ImageError, match="no video, only sound"):
        times_in(tmp_path / "sound.mp4")


@pytest.mark.parametrize("content", [b"", b"no video" * 99, b"\0\0\0\x18ftypmp42" + bytes(99)])
def test_other_files_are_refused(tmp_path, content):
    (path := tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(ImageError, match="not a video"):
        times_in(path)


def test_nothing_but_the_file_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.ts", noise(3))
    Image.fromarray(noise(1)[0]).save("frame1.png")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n".format
        concat = "ffconcat version 1.0\nfile '{}'\n".format
        files = {"frame%d.png": "", "local.m3u8": playlist("other.ts"), "far.m3u8": playlist(url)}
        files |= {"local.mp4": concat("other.ts"), "far.mp4": concat(url), "hls.mp4": playlist(url)}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(ImageError, match="not a video"):
                times_in(name)
        for name in "local.m3u8", "local.mp4":  # which FFmpeg would follow
            with av.open(name) as container:
                assert next(container.decode(video=0))
        for name in url, "concat:other.ts|other.ts", "file:other.ts":
            with pytest.raises(FileNotFoundError):
                times_in(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_command_gives_a_record_a_track_among_photos(folder, gallery, command):
    (folder / "bad.mov").write_text("no video")
    line = "identify", "g.db", "bad.mov", "mixed", "--videos", "--format"
    done = command(*line, "json", "--draw", "drawn", status=1, cwd=folder)
    bad, photo, *tracks, empty = map(json.loads, done.stdout.splitlines())
    assert done.stderr == f"bad.mov: {bad['error']}\n"
    assert (photo["name"], empty["error"]) == ("Bob", "no face found")
    assert bad.keys() == empty.keys() == tracks[0].keys() > photo.keys()
    own = identify_video(gallery, folder / "mixed/b.mp4", 2)
    assert tracks == [track.to_dict() | {"path": "mixed/b.mp4"} for track in own]
    drawn = sorted(path.name for path in (folder / "drawn").iterdir())
    assert drawn == ["a.jpg", "b-track1.jpg", "b-track2.jpg"]
    rows = csv.DictReader(command(*line, "csv", status=1, cwd=folder).stdout.splitlines())
    spans = [(row["name"], row["start"], row["end"]) for row in rows]
    assert spans[1:4] == [("Bob", "", ""), ("Ada", "0.0", "0.4"), ("", "0.5", "0.9")]


def test_a_named_video_needs_no_option_nor_suffix(folder, gallery, command):
    (folder / "clip").write_bytes((folder / "mixed/b.mp4").read_bytes())
    done = command("identify", "g.db", "mixed", "clip", cwd=folder)
    header, _, first, _ = (line.split() for line in done.stdout.splitlines())
    assert header[:4] == ["file", "start", "end", "name"]
    assert first[:4] == ["clip", "0.00", "0.40", "Ada"]
    assert "Skipped 2 videos" in done.stderr
    assert "--videos" in done.stderr


def test_photos_need_no_pyav(folder, gallery):
    program = "import sys; sys.modules['av'] = None; from crosspose.cli import main; main()"
    line = [sys.executable, "-c", program, "identify", "g.db", "mixed/b.mp4", "mixed/a.jpg"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, "Bob" in done.stdout, "[video]" in done.stderr) == (1, True, True)
