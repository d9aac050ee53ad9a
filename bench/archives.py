"""Grouping and searching on real sets, and the costs of a large archive, under `sface`.

    python bench/archives.py DATA FOLDER [--faces N]

The scans stay in FOLDER, and a later run uses them again. The large one has generated vectors,
spread as LFW's are between and within people, which all share one small crop.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from crosspose import Gallery, Recognizer
from crosspose.archive import Archive
from crosspose.features.sface.extractor import COVARIATES, VECTOR_LENGTH
from crosspose.gallery.scanned import NewFace, NewPhoto, Seen
from crosspose.images import encode_image
from timing import duration, peak_megabytes, processor

SETS = {
    "CFP": ("cfp/Data/Images", lambda path: path.parts[-3]),
    "LFW": ("lfw", lambda path: path.parts[-2]),
    "London": ("london", lambda path: path.name[:3]),
}


def bcubed(people, clusters):
    """Precision and recall (Bagga and Baldwin 1998), in per cent."""
    pairs = list(zip(people, clusters, strict=True))
    both = np.array(list(map(Counter(pairs).get, pairs)))
    return [100 * np.mean(both / list(map(Counter(own).get, own))) for own in (clusters, people)]


def subjects(faces, label):
    """Each photo's own face: the largest, or in LFW the one in the middle."""
    if label == "LFW":
        faces = sorted(faces, key=lambda f: np.abs(np.add(f.box[:2], f.box[2:]) - 250).sum())
    return {face.path: face for face in reversed(faces)}


def accuracy(archive, label, folder, person_of):
    """A photo in which no face is found is a group of its own."""
    photos, own = sorted(folder.resolve().rglob("*.jpg")), subjects(archive.cluster(), label)
    people = list(map(person_of, photos))
    clusters = [(str(p) in own and own[str(p)].cluster) or p for p in photos]
    counts, ids = Counter(people), {face.id: person_of(Path(p)) for p, face in own.items()}
    sought = [
        p for p in dict(zip(people[::-1], photos[::-1], strict=True)).items() if counts[p[0]] > 1
    ]
    right = wrong = wanted = 0
    for person, photo in sought[:: max(len(sought) // 100, 1)]:
        faces = [f for f in archive.gallery.recognizer.faces(photo) if f.box == own[str(photo)].box]
        if faces and not faces[0].flaw:
            found = [f for f in archive.search_photo(faces[0]) if f.path != str(photo)]
            right += sum(ids.get(face.id) == person for face in found)
            wrong += sum(ids.get(face.id, person) != person for face in found)
        wanted += counts[person] - 1
    figures = *bcubed(people, clusters), 100 * right / (right + wrong), 100 * right / wanted
    print(f"| {label} | {len(photos):,} | {len(counts):,} |", *(f"{n:.1f} |" for n in figures))


def generated(archive, real, count):
    """Returns each face's person. The people's sizes follow Zipf's law."""
    faces, rows = real.gallery._sightings()._table([face.id for face in real.faces()])
    own = {face.id: Path(path).parts[-2] for path, face in subjects(real.faces(), "LFW").items()}
    names, rows = np.array([own.get(face, "") for face in faces]), rows[:, :VECTOR_LENGTH]
    groups = [rows[names == name] for name in set(own.values()) if name in names]
    within = np.vstack(
        [(g - g.mean(0)) * (len(g) / (len(g) - 1)) ** 0.5 for g in groups if len(g) > 1]
    )
    firsts, within = np.array([group[0] for group in groups]), np.cov(within, rowvar=False)
    spread, axes = np.linalg.eigh(np.cov(firsts, rowvar=False) - within)
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(count), random.zipf(2, count).clip(1, 2000))[:count]
    centres = random.standard_normal((people.max() + 1, VECTOR_LENGTH)) * spread.clip(0) ** 0.5
    vectors = (centres @ axes.T + firsts.mean(0))[people := random.permutation(people)]
    vectors += random.multivariate_normal(np.zeros(VECTOR_LENGTH), within, count)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = np.pad(vectors, [(0, 0), (0, len(COVARIATES))]).astype("<f4")
    crop = encode_image(np.zeros((8, 8, 3), np.uint8), "JPEG")
    key = archive.gallery.recognizer._method.extractor.key
    if not archive._scanned.count():
        faces = ([NewFace((0, 0, 1, 1), crop, b"", {key: row.tobytes()})] for row in rows)
        archive._scanned.add(NewPhoto(f"/{n}", Seen(0, 0, 0), b"", f) for n, f in enumerate(faces))
    return people.tolist()


def large(folder, real, count):
    archive = Archive(Gallery(path := folder / f"{count}.db", real.gallery.recognizer))
    people, start = generated(archive, real, count), time.perf_counter()
    memory, seconds = peak_megabytes("cluster", path), time.perf_counter() - start
    precision, recall = bcubed(people, [face.cluster or -face.id for face in archive.faces()])
    print(
        f"`cluster` on {count:,} faces of {len(set(people)):,} people: {duration(seconds)},",
        end=" ",
    )
    print(f"{memory:.0f} MB; precision {precision:.1f}, recall {recall:.1f}")


def again(folder, count):
    """Tiny files, which the first scan takes for copies of one."""
    (photos := folder / f"unchanged-{count}").mkdir(exist_ok=True)
    content = encode_image(np.zeros((8, 8, 3), np.uint8), "JPEG")
    archive = Archive(Gallery(path := photos.with_suffix(".db")))
    for number in () if os.listdir(photos) else range(count):  # noqa: PTH208
        (photos / str(number // 200)).mkdir(exist_ok=True)
        (photos / str(number // 200) / f"IMG_{number}.jpg").write_bytes(content)
        if not number:
            archive.scan(photos)
    archive.scan(photos)
    line = [sys.executable, "-m", "crosspose", "scan", path, photos]
    for label, call in {
        "Python": lambda: archive.scan(photos),
        "The command": lambda: subprocess.run(line, check=True, capture_output=True),
    }.items():
        start = time.perf_counter()
        call()
        print(f"{label}: {count / (time.perf_counter() - start):,.0f} unchanged photos a second")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faces", type=int, default=100_000)
    options, archives = parser.parse_args(), {}
    print(f"{processor()}\n| Set | Photos | People | Precision | Recall | The same by `search` | |")
    for label, (name, person_of) in SETS.items():
        archive = archives[label] = Archive(Gallery(options.folder / label, Recognizer("sface")))
        start, done = time.perf_counter(), archive.scan(options.data / name)
        if done.scanned:
            print(f"{done.scanned / (time.perf_counter() - start):.0f} photos a second")
        accuracy(archive, label, options.data / name, person_of)
    large(options.folder, archives["LFW"], options.faces)
    again(options.folder, options.faces)


if __name__ == "__main__":
    main()
