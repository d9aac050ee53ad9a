"""The costs of a large gallery under `sface`, and whether London's people are still named in it.

    python bench/large_gallery.py DATA [--people N]

London's neutral fronts are enrolled. Everyone else is a random unit vector that lies as near to
real faces as strangers' do on average, and all of those share one stored crop.
"""

import argparse
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from crosspose import Gallery, Recognizer, runtime
from crosspose.features.sface.extractor import COVARIATES, VECTOR_LENGTH
from timing import duration, processor


def build(path, recognizer, real, people):
    gallery, extractor = Gallery(path, recognizer), recognizer._method.extractor
    for photo in real:
        gallery.enroll(photo.name[:3], photo)
    mean = np.mean([recognizer.embed(photo) for photo in real], axis=0)
    noise = np.random.default_rng(0).standard_normal((people - len(real), VECTOR_LENGTH), "f4")
    vectors = noise / np.sqrt(VECTOR_LENGTH) + 0.8 * mean
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    templates = np.pad(vectors, [(0, 0), (0, len(COVARIATES))]).astype("<f4")
    copy = "INSERT INTO faces SELECT NULL, ?, digest, landmarks, crop FROM faces WHERE id = 1"
    with closing(sqlite3.connect(path)) as db, db:
        for number, template in enumerate(templates):
            face = db.execute(copy, [f"generated {number}"]).lastrowid
            db.execute(
                "INSERT INTO vectors VALUES (?, ?, ?)", (face, extractor.key, template.tobytes())
            )


def measure(path, recognizer, probes, people):
    runtime.set_thread_count(1)
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    gallery = Gallery(path, recognizer, create=False)
    gallery.load()
    opening, times, right = time.perf_counter() - start, [], 0
    for photo in probes:
        start = time.perf_counter()
        right += gallery.identify(photo)[0].name == photo.name[:3]
        times.append(time.perf_counter() - start)
    memory = psutil.Process().memory_info().rss - before
    print(f"{processor()}, {runtime.instruction_set()}, one thread, {people:,} faces")
    print(f"opening {duration(opening)}, which adds {memory / 1e6:.0f} MB")
    print(f"photo to name {duration(median(times))}; {right} of {len(probes)} named rightly")
    print(f"{path.stat().st_size / people / 1e3:.1f} KB a face on disk")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--people", type=int, default=100_000)
    options, recognizer = parser.parse_args(), Recognizer("sface")
    real, probes = (
        sorted(options.data.glob(f"london/{e}_front/*.jpg")) for e in ("neutral", "smiling")
    )
    with TemporaryDirectory() as folder:
        build(path := Path(folder, "crowd.db"), recognizer, real, options.people)
        measure(path, recognizer, probes, options.people)


if __name__ == "__main__":
    main()
