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
from harness import DATA, Case, Rival, Row, Unavailable

SCRATCH = TemporaryDirectory()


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


def our_name(path, method="sface"):
    return gallery(method).identify(path)[0].candidates[0].name


def peer_vector(peer, path):
    if peer == "dlib":
        import dlib_peer

        return dlib_peer.embedding(np.asarray(Image.open(path)))
    import opencv_peer

    return opencv_peer.embedding_of_file(DATA.path("models/opencv"), path)


@cache
def peer_gallery(peer):
    return np.array([peer_vector(peer, path) for path in photos("neutral_front")])


def peer_name(peer, path):
    if (found := peer_vector(peer, path)) is None:
        return None
    nearest = np.linalg.norm(peer_gallery(peer) - found, axis=1).argmin()
    return photos("neutral_front")[nearest].name[:3]


def resized(path, size):
    """The portrait, as high as the frame, in the middle of it."""
    photo = Image.open(path)
    if photo.size == size:
        return path
    frame = Image.new("RGB", size, photo.getpixel((0, 0)))
    frame.paste(photo.resize((size[1], size[1]), Image.LANCZOS), ((size[0] - size[1]) // 2, 0))
    frame.save(saved := Path(SCRATCH.name, f"{size[0]}-{path.name}"), quality=92)
    return saved


def in_turn(name_of, probes):
    """A call that takes the next photo each time."""
    turns = cycle(probes)
    return lambda: name_of(next(turns))


def photo_to_name(method, peer, view, size, count):
    probes = [resized(path, size) for path in photos(view)[:count]]
    ours = [our_name(path, method) for path in probes]
    theirs = [peer_name(peer, path) for path in probes]
    # A peer stops early where it finds no face, so only the other photos are timed.
    both = [(path, a == b) for path, a, b in zip(probes, ours, theirs, strict=True) if b]
    probes, differing = [path for path, _ in both], np.mean([not same for _, same in both])
    rival = Rival(peer, in_turn(partial(peer_name, peer), probes), lambda *_: differing, 0.1)
    return Case(in_turn(partial(our_name, method=method), probes), rival)


def beside_decoding():
    (path,) = [resized(path, (4000, 3000)) for path in photos("smiling_front")[:1]]
    decode = Rival(
        "Pillow's decoding alone",
        lambda: Image.open(path).load(),
        lambda name, _: name != photos("smiling_front")[0].name[:3],
    )
    return Case(lambda: our_name(path), decode)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def cold_identify():
    gallery()
    probe = photos("smiling_front")[0]
    return Case(python("-m", "crosspose", "identify", Path(SCRATCH.name, "london.db"), probe))


def batch():
    probes = photos("smiling_front")[:24] + photos("smiling_left_3quarter")[:24]
    gallery().load()
    return Case(lambda: list(threaded_map(our_name, probes)))


PHOTOS = {
    "540 x 540": ("smiling_front", (540, 540), 24),
    "540 x 540, turned 45°": ("neutral_left_3quarter", (540, 540), 24),
    "1920 x 1080": ("smiling_front", (1920, 1080), 6),
    "4000 x 3000": ("smiling_front", (4000, 3000), 3),
}
PEERS = ("sface", "OpenCV", 2), ("edges", "OpenCV", None), ("sface", "dlib", None)
ROWS = [
    *(
        Row(
            f"Photo to name, {label}, {method}", partial(photo_to_name, method, peer, *work), target
        )
        for method, peer, target in PEERS
        for label, work in PHOTOS.items()
    ),
    Row("Photo to name, 4000 x 3000, and its decoding", beside_decoding),
    Row("Cold start: import crosspose", lambda: Case(python("-c", "import crosspose"))),
    Row("Cold start: crosspose identify", cold_identify),
]
BATCHES = [Row("Photo to name, 48 photos", batch)]
