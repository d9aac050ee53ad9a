"""The costs of a large gallery under `sface`, in a file and on a server, on one thread.

    python bench/large_gallery.py DATA FOLDER [--faces N] [--server URL]

CFP's first frontal photos are enrolled, and its others are the probes. Everyone else is a random
unit vector with the mean and covariance of LFW's, and all of those share one small stored crop.
The galleries stay in FOLDER and at the URL, and a later run uses them again.
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from crosspose import Gallery, Recognizer, runtime
from crosspose._batches import threaded_map
from crosspose.features.sface.extractor import COVARIATES, VECTOR_LENGTH
from crosspose.gallery import cache
from crosspose.gallery.store import Entry, crop_digest
from crosspose.images import encode_image
from crosspose.morphable import RenderedPerson
from crosspose.scoring.rule import SHORTLIST
from timing import duration, peak_megabytes, processor

AT_ONCE, TIMED = 10_000, 200


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def typical(call, items):
    return median(seconds(call, item) for item in items)


def fill(gallery, data, count):
    photos = sorted(data.glob("lfw/**/*.jpg"))[::2]
    real = [v for v in gallery.recognizer.embed_many(photos) if not isinstance(v, Exception)]
    person, random = RenderedPerson(0), np.random.default_rng(0)
    points = person.landmarks(person.camera(), 5) / 4
    crop = encode_image(person.photo()[::4, ::4], "JPEG", quality=50, optimize=True)
    landmarks = points.astype("<f4").tobytes()
    digest, key = crop_digest(crop, landmarks), gallery.recognizer._method.extractor.key
    for first in range(len(gallery.faces()) + 1, count + 1, AT_ONCE):
        ids = range(first, min(first + AT_ONCE, count + 1))
        entries = [Entry(face, f"generated {face}", digest) for face in ids]
        vectors = random.multivariate_normal(np.mean(real, 0), np.cov(real, rowvar=False), len(ids))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        rows = np.pad(vectors, [(0, 0), (0, len(COVARIATES))]).astype("<f4")
        with gallery._store.transaction(write=True) as db:
            columns = "id", "name", "digest", "landmarks", "crop"
            db.insert("faces", columns, [(*entry, landmarks, crop) for entry in entries])
            cache.keep(db, {e: {key: row.tobytes()} for e, row in zip(entries, rows, strict=True)})


def measure(label, address, probes, newcomers):
    """In a process of its own, so that nothing is loaded yet."""
    runtime.set_thread_count(1)
    recognizer = Recognizer("sface")
    features = recognizer._method.extractor.extract([recognizer.face(p).head for p in probes])
    start = time.perf_counter()
    (gallery := Gallery(address, recognizer, create=False)).load()
    opening, enrolled = time.perf_counter() - start, gallery._search.current()
    first_search = typical(lambda probe: enrolled.nearest(probe, SHORTLIST), features)
    search = typical(lambda probe: enrolled.nearest(probe, SHORTLIST), features)
    runtime.set_thread_count(2)
    search_on_two = typical(lambda probe: enrolled.nearest(probe, SHORTLIST), features)
    runtime.set_thread_count(1)
    naming = typical(gallery.identify, probes)
    adding = typical(lambda photo: gallery.enroll(photo.name, photo), newcomers[3:])
    command = [sys.executable, "-m", "crosspose", "enroll", address]
    cold = typical(
        lambda p: subprocess.run([*command, p], check=True, stderr=subprocess.DEVNULL),
        newcomers[:3],
    )
    removal = seconds(
        gallery.remove, *(p.name for p in newcomers[3:]), *(p.stem for p in newcomers[:3])
    )
    gallery.load()
    times = " | ".join(
        map(duration, (opening, first_search, search, search_on_two, naming, adding, cold, removal))
    )
    memory = peak_megabytes("identify", address, probes[0])
    print(f"| {label} | {enrolled.faces:,} | {times} | {memory:.0f} MB |", flush=True)


def beside_faiss(gallery, probes):
    import faiss

    faiss.omp_set_num_threads(1)
    runtime.set_thread_count(1)
    gallery.load()
    index, peer = gallery._search._latest[1], faiss.IndexFlatIP(VECTOR_LENGTH)
    for first in range(0, index.faces + 1, AT_ONCE):
        _, rows = index.templates.of(gallery._store.entries(first, first + AT_ONCE - 1))
        peer.add(rows[:, :VECTOR_LENGTH])
    features = index.templates.extractor.extract([gallery.recognizer.face(p).head for p in probes])
    ours = typical(lambda probe: list(index.candidates(probe, SHORTLIST)), features)
    theirs = typical(lambda probe: peer.search(probe.vector[None], SHORTLIST), features)
    print(f"The kernel: {duration(ours)}; FAISS {faiss.__version__}: {duration(theirs)}; ", end="")
    print(f"{theirs / ours:.1f} times as fast")
    runtime.set_thread_count(None)


def agreement(file, server, probes):
    def both(photo):
        faces = file.recognizer.faces(photo)[:1]
        return [(photo.parts[-3], *(g.identify(f)[0] for g in (file, server))) for f in faces]

    rows = [row for found in threaded_map(both, probes) for row in found]
    same = np.mean([exact.name == other.name for _, exact, other in rows])
    print(f"Of {len(rows)} probes, {same:.2%} get the exact search's answer from the server")
    for place, label in (1, "exact"), (2, "server"):
        right = np.mean([row[place].name == row[0] for row in rows])
        wrong = np.mean([row[place].name not in (None, row[0]) for row in rows])
        print(f"{label}: {right:.2%} named rightly, {wrong:.2%} wrongly")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faces", type=int, default=1_000_000)
    parser.add_argument("--server", help="a postgresql:// URL without parameters")
    options, recognizer = parser.parse_args(), Recognizer("sface")
    photos = sorted(options.data.glob("cfp/Data/Images/*/*/*.jpg"))
    firsts = [photo for photo in photos if photo.match("frontal/01.jpg")]
    probes = sorted(set(photos) - set(firsts))
    timed = [p for p in probes if p.match("frontal/02.jpg") and len(recognizer.faces(p)) == 1]
    newcomers = sorted(options.data.glob("london/neutral_front/*.jpg"))[:33]

    small, large = (options.folder / f"{name}.db" for name in ("small", options.faces))
    if not small.exists():
        Gallery(small, recognizer).enroll_many((photo.parts[-3], photo) for photo in firsts)
    if not large.exists():
        Gallery(small).copy_to(large)
        fill(Gallery(large, recognizer), options.data, options.faces)
        print(f"The first opening: {duration(seconds(Gallery(large, recognizer).load))}")
    stores = [("SQLite", str(small)), ("SQLite", str(large))]
    for path in (small, large) if options.server else ():
        stores.append(("PostgreSQL", url := f"{options.server}?schema=bench_{path.stem}"))
        if not Gallery(url)._store.stamp().newest:
            copying = seconds(Gallery(path).copy_to, url)
            indexing = seconds(Gallery(url, recognizer).load)
            print(f"{path.name} to the server: {duration(copying)}; its index {duration(indexing)}")

    print(f"{processor()}, {runtime.instruction_set()}")
    columns = "Open | Search | Again | On two threads | Photo to name | Enrol | By command | Remove"
    print(f"| Store | Faces | {columns} | Memory |")
    for store in stores:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(partial(measure, *store, timed[:TIMED], newcomers))
    beside_faiss(file := Gallery(large, recognizer), timed[:TIMED])
    if options.server:
        agreement(file, Gallery(stores[-1][1], recognizer), probes)


if __name__ == "__main__":
    main()
