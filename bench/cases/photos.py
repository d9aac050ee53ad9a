"""From a JPEG file to a name among London's 68 people, beside dlib; and the command's start."""

import subprocess
import sys
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from crosspose import Gallery
from crosspose._batches import threaded_map
from harness import DATA, Case, Rival, Row

SCRATCH = TemporaryDirectory()


@cache
def photos(view):
    return sorted((DATA.path("london") / view).glob("*.jpg"))


@cache
def gallery():
    people = Gallery(Path(SCRATCH.name, "london.db"))
    for path in photos("neutral_front"):
        people.enroll(path.name[:3], path)
    return people


@cache
def dlib_gallery():
    import dlib_peer

    return np.array(
        [dlib_peer.embedding(np.asarray(Image.open(p))) for p in photos("neutral_front")]
    )


def our_name(path):
    return gallery().identify(path)[0].candidates[0].name


def dlib_name(path):
    import dlib_peer

    found = dlib_peer.embedding(np.asarray(Image.open(path)))
    if found is None:
        return None
    return photos("neutral_front")[np.linalg.norm(dlib_gallery() - found, axis=1).argmin()].name[:3]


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


def photo_to_name(view, size, count):
    probes = [resized(path, size) for path in photos(view)[:count]]
    ours = [our_name(path) for path in probes]
    theirs = [dlib_name(path) for path in probes]
    # dlib stops early where it finds no face, so only the other photos are timed.
    both = [(path, a == b) for path, a, b in zip(probes, ours, theirs, strict=True) if b]
    probes, differing = [path for path, _ in both], np.mean([not same for _, same in both])
    peer = Rival("dlib", in_turn(dlib_name, probes), lambda *_: differing, 0.1)
    return Case(in_turn(our_name, probes), peer)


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


ROWS = [
    Row("Photo to name, 540 x 540", partial(photo_to_name, "smiling_front", (540, 540), 24), 10),
    Row(
        "Photo to name, 540 x 540, turned 45°",
        partial(photo_to_name, "neutral_left_3quarter", (540, 540), 24),
        10,
    ),
    Row("Photo to name, 1920 x 1080", partial(photo_to_name, "smiling_front", (1920, 1080), 6), 10),
    Row("Photo to name, 4000 x 3000", partial(photo_to_name, "smiling_front", (4000, 3000), 3), 10),
    Row("Photo to name, 4000 x 3000, and its decoding", beside_decoding),
    Row("Cold start: import crosspose", lambda: Case(python("-c", "import crosspose"))),
    Row("Cold start: crosspose identify", cold_identify),
]
BATCHES = [Row("Photo to name, 48 photos", batch)]
