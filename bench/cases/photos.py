"""From a JPEG file to a name among 68 people, beside OpenCV and dlib; and the command's start."""

import subprocess
import sys
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from crosspose import Gallery, ModelError, Recognizer
from crosspose._batches import threaded_map
from crosspose.networks.models import SFACE
from crosspose.networks.onnx_runtime import OnnxNetwork, onnx_content
from harness import DATA, Case, Rival, Row, Unavailable

SCRATCH = TemporaryDirectory()
PHONE = 4032, 3024


@cache
def photos(view):
    return sorted((DATA.path("london") / view).glob("*.jpg"))


@cache
def gallery(method="sface"):
    try:
        people = Gallery(Path(SCRATCH.name, "london.db"), Recognizer(method))
    except ModelError as error:
        raise Unavailable("needs the sface network") from error
    for path in photos("neutral_front"):
        people.enroll(path.name[:3], path)
    return people


def our_names(path, method="sface"):
    return [face.candidates[0].name for face in gallery(method).identify(path)]


def peer_vectors(peer, path):
    if peer == "dlib":
        import dlib_peer

        return [v for v in [dlib_peer.embedding(np.asarray(Image.open(path)))] if v is not None]
    import opencv_peer

    return opencv_peer.embeddings_of_file(DATA.path("models/opencv"), path)


@cache
def peer_gallery(peer):
    return np.array([peer_vectors(peer, path)[0] for path in photos("neutral_front")])


def peer_names(peer, path):
    distances = (np.linalg.norm(peer_gallery(peer) - v, axis=1) for v in peer_vectors(peer, path))
    return [photos("neutral_front")[each.argmin()].name[:3] for each in distances]


def resized(path, size):
    """The portrait, as high as the frame, in the middle of it."""
    photo = Image.open(path)
    if photo.size == size:
        return path
    frame = Image.new("RGB", size, photo.getpixel((0, 0)))
    frame.paste(photo.resize((size[1], size[1]), Image.LANCZOS), ((size[0] - size[1]) // 2, 0))
    frame.save(saved := Path(SCRATCH.name, f"{size[0]}-{path.name}"), quality=92)
    return saved


def with_grain(path, size, side):
    """A portrait of this side in a frame with a sensor's noise: as many bytes as a phone's file."""
    photo = Image.open(path)
    frame = Image.new("RGB", size, photo.getpixel((0, 0)))
    frame.paste(photo.resize((side, side), Image.LANCZOS), ((size[0] - side) // 2, size[1] - side))
    noise = np.random.default_rng(0).normal(0, 4, (*size[::-1], 1)).astype(np.float32)
    grainy = Image.fromarray((np.asarray(frame) + noise).clip(0, 255).astype(np.uint8))
    grainy.save(saved := Path(SCRATCH.name, f"grain-{side}-{path.name}"), quality=92)
    return saved


def sheet_of_twenty():
    sheet = Image.new("RGB", (1400, 1120))
    for number, path in enumerate(photos("smiling_front")[:20]):
        sheet.paste(Image.open(path).resize((280, 280)), (number % 5 * 280, number // 5 * 280))
    sheet.save(saved := Path(SCRATCH.name, "twenty.jpg"), quality=92)
    return saved


def in_turn(name_of, probes):
    """A call that takes the next photo each time."""
    turns = cycle(probes)
    return lambda: name_of(next(turns))


def photo_to_name(method, peer, make_probes, enrolled=True):
    """The names of ``enrolled`` people must agree, and else the numbers of faces roughly."""
    # A peer stops early where it finds no face, so only the other photos are timed.
    probes = [path for path in make_probes() if peer_names(peer, path)]
    pairs = [(our_names(path, method), peer_names(peer, path)) for path in probes]
    if enrolled:
        gap = np.mean([sorted(ours) != sorted(theirs[: len(ours)]) for ours, theirs in pairs])
    else:
        gap = np.mean([abs(len(ours) / len(theirs) - 1) for ours, theirs in pairs])
    rival = Rival(peer, in_turn(partial(peer_names, peer), probes), lambda *_: gap, 0.13)
    return Case(in_turn(partial(our_names, method=method), probes), rival)


def portraits(view, size, count):
    return lambda: [resized(path, size) for path in photos(view)[:count]]


def grainy(side):
    return lambda: [with_grain(path, PHONE, side) for path in photos("smiling_front")[:3]]


def aligned_crop(peer):
    import opencv_peer

    recognizer, folder = gallery().recognizer, DATA.path("models/opencv")
    crop = recognizer.face(photos("smiling_front")[0]).head.aligned()
    if peer == "OpenCV":
        call = partial(opencv_peer.embedding_of_crop, folder, crop[..., ::-1].copy())
    else:
        network = OnnxNetwork(onnx_content(folder / SFACE.file))
        call = partial(network.run, crop.transpose(2, 0, 1).copy(), np.arange(256))
    rival = Rival(peer, call, lambda a, b: 1 - a @ np.ravel(b) / np.linalg.norm(b), 0.003)
    return Case(partial(recognizer.embed, crop, aligned=True), rival)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def cold_identify():
    gallery()
    probe = photos("smiling_front")[0]
    return Case(python("-m", "crosspose", "identify", Path(SCRATCH.name, "london.db"), probe))


def batch():
    probes = photos("smiling_front")[:24] + photos("smiling_left_3quarter")[:24]
    gallery().load()
    return Case(lambda: list(threaded_map(our_names, probes)))


PHOTOS = {
    "540 x 540": portraits("smiling_front", (540, 540), 24),
    "540 x 540, turned 45°": portraits("neutral_left_3quarter", (540, 540), 24),
    "1920 x 1080": portraits("smiling_front", (1920, 1080), 6),
    "4000 x 3000": portraits("smiling_front", (4000, 3000), 3),
}
PEERS = ("sface", "OpenCV", 2), ("edges", "OpenCV", None), ("sface", "dlib", None)
beside_opencv = partial(partial, photo_to_name, "sface", "OpenCV")
ROWS = [
    *(
        Row(
            f"Photo to name, {label}, {method}",
            partial(photo_to_name, method, peer, probes),
            None if "turned" in label else target,
        )
        for method, peer, target in PEERS
        for label, probes in PHOTOS.items()
    ),
    Row(
        "Photo to name, a profile",
        beside_opencv(portraits("neutral_left_profile", (540, 540), 24)),
        1,
    ),
    Row("Photo to name, a phone's file, a large face", beside_opencv(grainy(2400)), 2),
    Row("Photo to name, a phone's file, a small face", beside_opencv(grainy(300))),
    Row("Photo to name, a sheet of 20", beside_opencv(lambda: [sheet_of_twenty()]), 3),
    Row(
        "Photo to name, a real group of strangers",
        beside_opencv(lambda: [DATA.path("groups/10.jpg")], False),
        3,
    ),
    *(
        Row("An aligned crop's vector", partial(aligned_crop, peer), 4)
        for peer in ("OpenCV", "ONNX Runtime")
    ),
    Row("Cold start: import crosspose", lambda: Case(python("-c", "import crosspose"))),
    Row("Cold start: crosspose identify", cold_identify),
]
BATCHES = [Row("Photo to name, 48 photos", batch)]
