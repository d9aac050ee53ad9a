"""Whether `identify`, which stops once an answer is settled, agrees with a run of every pass.

    python bench/short_cuts.py DATA

Every second person's first photo is enrolled, and all the other photos are probes.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from crosspose import FaceError, Gallery, Recognizer, datasets
from crosspose._batches import outcomes
from crosspose.evaluation import PROTOCOLS
from crosspose.evaluation.pictures import Picture


def face_of(name, sample):
    plan = PROTOCOLS[name]
    return Picture(sample, sample.path.read_bytes(), plan.shape, choice=plan.face).face()


def answers(gallery, name, sample):
    recognizer, face, threshold = gallery.recognizer, face_of(name, sample), gallery.threshold
    made = recognizer._features(face.head)
    matched = recognizer._match(face, gallery._search.current(), 1, threshold, made)
    return gallery.identify(face, 1)[0], recognizer._decided([face], [matched], 1, threshold)[0]


def row(name, samples, folder):
    firsts = list({sample.person: sample for sample in reversed(samples)}.values())[::2]
    gallery = Gallery(Path(folder, name), Recognizer("sface"))
    found = zip(firsts, outcomes(partial(face_of, name), firsts), strict=True)
    gallery.enroll_many(
        ((s.person, f) for s, f in found if not isinstance(f, FaceError)), force=True
    )
    probes = list(set(samples) - set(firsts))
    pairs = outcomes(partial(answers, gallery, name), probes)
    known = [
        (s, pair) for s, pair in zip(probes, pairs, strict=True) if not isinstance(pair, FaceError)
    ]
    short = sum(quick.candidates != whole.candidates for _, (quick, whole) in known)
    other = sum(quick.name != whole.name for _, (quick, whole) in known)
    right = [sum(pair[n].candidates[0].name == s.person for s, pair in known) for n in (0, 1)]
    return f"| {name} | {len(known):,} | {short / len(known):.0%} | {other} | {right[0]:,}; {right[1]:,} |"


if __name__ == "__main__":
    print("| Set | Probes | Cut short | Another answer | Ranked first; with every pass |")
    with TemporaryDirectory() as scratch:
        for each in "cfp", "lfw", "yaleb":
            print(row(each, datasets.load(Path(sys.argv[1], each), each), scratch), flush=True)
