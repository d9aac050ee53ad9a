"""Whether `identify`, with all its short cuts, answers as the careful way of `evaluate` does.

    python bench/short_cuts.py DATA

Every second person's first photo is enrolled, and all the other photos are probes.
"""

import math
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from crosspose import Gallery, Recognizer, datasets
from crosspose._batches import threaded_map
from crosspose.faces.face import faces_in
from crosspose.images import load_image


def face_in(sample, quick=False):
    """The one nearest to the middle."""
    rows, cols, _ = (pixels := load_image(sample.path)).shape
    faces = faces_in(pixels, quick=quick)
    middles = [(face.box[0] + face.box[2], face.box[1] + face.box[3]) for face in faces]
    gaps = [math.dist(middle, (cols, rows)) for middle in middles]
    return faces[gaps.index(min(gaps))] if faces else None


def names(gallery, sample):
    """With the short cuts, and without."""
    quick, careful = face_in(sample, quick=True), face_in(sample)
    recognizer, threshold = gallery.recognizer, gallery.threshold
    if careful:
        made = recognizer._features(careful.head)
        matched = recognizer._match(careful, gallery._search.current(), 1, threshold, made)
        careful = recognizer._decided([careful], [matched], 1, threshold)[0].name
    return quick and gallery.identify(quick, 1)[0].name, careful


def row(samples, path):
    firsts = list({sample.person: sample for sample in reversed(samples)}.values())[::2]
    gallery, faces = Gallery(path, Recognizer("sface")), threaded_map(face_in, firsts)
    gallery.enroll_many(
        ((s.person, f) for s, f in zip(firsts, faces, strict=True) if f), force=True
    )
    probes = list(set(samples) - set(firsts))
    pairs = list(threaded_map(partial(names, gallery), probes))
    right, wrong = [0, 0], [0, 0]
    for sample, pair in zip(probes, pairs, strict=True):
        for way, name in enumerate(pair):
            right[way] += name == sample.person
            wrong[way] += name not in (None, sample.person)
    other = sum(quick != careful for quick, careful in pairs)
    return f"{len(probes):,} | {other} | {right[0]:,}; {right[1]:,} | {wrong[0]}; {wrong[1]}"


if __name__ == "__main__":
    print("| Set | Probes | Another answer | Named rightly: quick; careful | Wrongly |")
    with TemporaryDirectory() as folder:
        for name in "cfp", "lfw", "yaleb":
            samples = datasets.load(Path(sys.argv[1], name), name)
            print(f"| {name} | {row(samples, Path(folder, name))} |", flush=True)
