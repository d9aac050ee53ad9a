"""A gallery of many rendered people: its costs, and how often the shortlist changes the answer.

    python bench/large_gallery.py build FILE [--people N]   resumes; about 40 ms a person and core
    python bench/large_gallery.py cost FILE                 opening, a probe, memory and disk
    python bench/large_gallery.py agreement FILE            with the exhaustive search
    python bench/large_gallery.py soak FILE                 memory over many photos

Person n is `RenderedPerson(n)`, enrolled from the front. Probes are turned by up to 90 degrees,
nod by up to 20, are lit from anywhere in front, and have their landmarks found.
"""

import argparse
import io
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from PIL import Image

from crosspose import Gallery, Recognizer, runtime
from crosspose._batches import threaded_map
from crosspose.morphable import Light, RenderedPerson
from timing import duration, processor

STRANGERS = 10**9  # the first seed that is never enrolled
RECOGNIZER = Recognizer()


def build(path, people):
    def face(number):
        person, pose = RenderedPerson(number), np.random.default_rng([number, 1]).normal(0, 3, 3)
        return RECOGNIZER.face(person.photo(*pose), person.landmarks(person.camera(*pose), 468))

    gallery = Gallery(path)
    known = gallery.people()
    missing = [number for number in range(people) if str(number) not in known]
    for number, found in zip(missing, threaded_map(face, missing), strict=True):
        gallery.enroll(str(number), found)
    gallery.load()


def probe(number):
    """As a JPEG file's bytes."""
    random = np.random.default_rng([number, 2])
    light = Light(*random.uniform([-60, -10, 0.15], [60, 40, 0.6]))
    pixels = RenderedPerson(number).photo(*random.uniform(-1, 1, 3) * [90, 20, 10], light=light)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def opened(jpeg):
    return Image.open(io.BytesIO(jpeg))


def chosen(gallery, count):
    return np.random.default_rng(0).choice(len(gallery.people()), count, replace=False).tolist()


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


def cost(path, probes):
    runtime.set_thread_count(1)
    start = time.perf_counter()
    gallery = Gallery(path, create=False)
    gallery.load()
    opening, times = time.perf_counter() - start, []
    for jpeg in [probe(number) for number in chosen(gallery, probes)]:
        start = time.perf_counter()
        gallery.identify(opened(jpeg))
        times.append(time.perf_counter() - start)
    count = sum(gallery.people().values())
    print(f"{processor()}, {runtime.instruction_set()}, one thread, {count:,} faces")
    print(f"opening {duration(opening)}, memory {megabytes():.0f} MB")
    print(
        f"photo to name {duration(median(times))}, 95% within {duration(np.quantile(times, 0.95))}"
    )
    print(f"{path.stat().st_size / count / 1e3:.1f} KB a face on disk")


def exhaustive_firsts(path, faces):
    """Who has the best full score, without holding every template at once."""
    best, names = np.full(len(faces), -np.inf), [None] * len(faces)
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT name, crop, landmarks FROM faces")
        while chunk := rows.fetchmany(5000):
            made = threaded_map(lambda row: RECOGNIZER.stored_template(*row[1:]), chunk)
            templates = np.array(list(made))
            for index, face in enumerate(faces):
                scores = RECOGNIZER.matcher.scores(face.head, templates)
                if scores.max() > best[index]:
                    best[index], names[index] = scores.max(), chunk[scores.argmax()][0]
    return names


def agreement(path, probes):
    gallery = Gallery(path, create=False)

    def faces_of(numbers):
        found = threaded_map(lambda number: RECOGNIZER.faces(opened(probe(number))), numbers)
        return {str(n): faces[0] for n, faces in zip(numbers, found, strict=True) if faces}

    known, strangers = (
        faces_of(chosen(gallery, probes)),
        faces_of(range(STRANGERS, STRANGERS + probes)),
    )
    answers = {name: gallery.identify(face)[0] for name, face in (known | strangers).items()}
    firsts = [answers[name].candidates[0].name for name in known]
    print(f"faces found in {len(known)} and {len(strangers)} of {probes} enrolled and other people")
    print("ranked first:", np.equal(firsts, list(known)).sum())
    print("named rightly:", sum(answers[name].name == name for name in known))
    print("strangers named:", sum(answers[name].name is not None for name in strangers))
    full = exhaustive_firsts(path, list(known.values()))
    print("first as in the exhaustive search:", np.equal(firsts, full).sum())


def soak(path, photos):
    """Photos of many shapes, since the detector keeps a network for each of the latest."""
    gallery, random = Gallery(path, create=False), np.random.default_rng(0)
    portraits = [opened(probe(number)) for number in range(20)]
    boxes = [(0, 0, *random.integers(320, 700, 2).tolist()) for _ in range(101)]
    pictures = [portraits[turn % 20].crop(box) for turn, box in enumerate(boxes)]
    turns = (pictures[turn % len(pictures)] for turn in range(photos))
    for done, _ in enumerate(threaded_map(gallery.identify, turns), 1):
        if done % max(photos // 10, 1) == 0:
            print(f"{done:,} photos: {megabytes():.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=["build", "cost", "agreement", "soak"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--probes", type=int, default=300)
    parser.add_argument("--photos", type=int, default=50_000)
    options = parser.parse_args()
    task, count = {
        "build": (build, options.people),
        "cost": (cost, options.probes),
        "agreement": (agreement, options.probes),
        "soak": (soak, options.photos),
    }[options.task]
    task(options.file, count)


if __name__ == "__main__":
    main()
