"""Tracks in video: speed against OpenCV on every frame, Pointing'04's sweeps, and strangers.

    python bench/video.py DATA [speed] [sweeps] [strangers] [sface] [edges]

No set in DATA is a video, so the videos are made from its photos. `speed` needs OpenCV.
"""

import sys

from timing import use_threads

use_threads(1)

import time
from collections import Counter
from itertools import accumulate, chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image

from crosspose import Gallery, Recognizer
from crosspose.archive.frames import read_frames
from crosspose.archive.tracking import Tracker
from crosspose.archive.video import identify_video
from crosspose.archive.views import View, best_views, pooled
from crosspose.faces.face import faces_in

RATE = 30
PARTS = 4
HOLD = 3  # frames for each of a sweep's poses


def write(path, images):
    with av.open(path, "w") as container:
        first = next(images := iter(images))
        size = {"width": first.width, "height": first.height}
        stream = container.add_stream("libx264", RATE, options={"preset": "veryfast"}, **size)
        for image in chain([first], images):
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return path


def pose(data, person, series, tilt, pan):
    (path,) = data.glob(
        f"pointing04/Person{person:02}/person{person:02}{series}??{tilt:+}{pan:+}.jpg"
    )
    return Image.open(path).convert("RGB")


def sweep(data, person, tilts=(0,)):
    """From one profile to the other at each tilt, there and back."""
    pans = range(-90, 91, 15)
    return [pose(data, person, 2, t, p) for n, t in enumerate(tilts) for p in pans[:: (-1) ** n]]


def held(images):
    return (image for image in images for _ in range(HOLD))


def in_720p(images):
    """Moving all the time, by up to 10 pixels a frame, with a sensor's noise."""
    noise = np.random.default_rng(0).normal(0, 3, (7, 720, 1280, 1))
    for number, image in enumerate(images):
        scaled = image.resize((image.width * 640 // image.height, 640))
        frame = image.resize((1280, 720), box=(0, 0, image.width // 6, image.height // 2))
        frame.paste(
            scaled, (round(220 + 200 * np.sin(number / 20)), round(40 + 30 * np.sin(number / 7)))
        )
        yield Image.fromarray((frame + noise[number % len(noise)]).clip(0, 255).astype(np.uint8))


def speed(data, folder, recognizer):
    import opencv_peer

    def ours(path):
        return [track.name for track in identify_video(gallery, path)]

    def live(path):
        tracker = Tracker(gallery)
        return [tracker.update(frame, moment) for moment, frame in read_frames(path)]

    def peer(path):
        # Halved first, which still finds faces of 32 pixels, as ours does.
        models = data / "models" / "opencv"
        return [
            opencv_peer._describe(models, f[..., ::-1].copy(), 0.5, False)
            for _, f in read_frames(path)
        ]

    london = [
        Image.open(min(data.glob(f"london/{view}_front/*.jpg"))) for view in ("neutral", "smiling")
    ]
    poses = sweep(data, 1)
    videos = {
        "A moving face": [london[1]] * 150,
        "A moving head that turns 45° a second": [
            Image.blend(a, b, step / 10) for a, b in pairwise(poses) for step in range(10)
        ],
    }
    gallery = Gallery(folder / "speed.db", recognizer)
    gallery.enroll_many({"Still": london[0], "Turning": pose(data, 1, 1, 0, 0)})
    columns = "OpenCV", "`identify_video`", "Ratio", "`Tracker.update`", "Ratio", "Tracks"
    print(f"| Frames a second | {' | '.join(columns)} |\n|{'---|' * 7}")
    for label, images in videos.items():
        path, seconds = write(folder / "speed.mp4", in_720p(images)), {peer: [], ours: [], live: []}
        for call in [*seconds] * 3:
            start = time.process_time()
            call(path)
            seconds[call].append(time.process_time() - start)
        other, *own = (len(images) / min(each) for each in seconds.values())
        figures = " | ".join(f"{rate:.0f} | {rate / other:.1f}" for rate in own)
        print(f"| {label} | {other:.0f} | {figures} | {ours(path)} |", flush=True)


def sweeps(data, folder, recognizer):
    """Each half of the people is enrolled in turn, from the other series."""
    people = range(1, 16)
    videos = {
        "Level, one person a video": [[(p, sweep(data, p))] for p in people],
        "At three tilts, one person a video": [[(p, sweep(data, p, (-15, 0, 15)))] for p in people],
        "Level, everyone in one video": [[(p, sweep(data, p)) for p in people]],
        "Up to 30°, everyone in one video": [[(p, sweep(data, p)[4:9]) for p in people]],
    }
    galleries = [Gallery(folder / f"half{half}.db", recognizer) for half in (0, 1)]
    for person in people:
        galleries[person % 2].enroll(str(person), pose(data, person, 1, 0, 0))
    columns = "One track", "Named rightly", "Named wrongly", "Strangers named"
    print(f"| Of 15 people | {' | '.join(columns)} |\n|---|---|---|---|---|")
    for label, own in videos.items():
        counts = Counter()
        for parts in own:
            path = write(folder / "sweep.mp4", held(chain.from_iterable(i for _, i in parts)))
            length = HOLD * len(parts[0][1]) / RATE
            for half, gallery in enumerate(galleries):
                tracks = list(identify_video(gallery, path))
                for place, (person, _) in enumerate(parts):
                    start, end = place * length - 1e-3, (place + 1) * length - 1e-3
                    names = [t.name for t in tracks if t.start < end and t.end >= start]
                    if person % 2 != half:
                        counts["Strangers named"] += any(names)
                        continue
                    counts["One track"] += len(names) == 1
                    counts["Named rightly"] += str(person) in names
                    counts["Named wrongly"] += bool(set(names) - {str(person), None})
        print(f"| {label} | {' | '.join(str(counts[column]) for column in columns)} |", flush=True)


def strangers(data, folder, recognizer):
    """All of a person's other photos are taken as one track, though a tracker might split them.

    Each quarter of the people is enrolled in turn, from one frontal photo.
    """
    cfp = [
        sorted(person.glob("frontal/*.jpg")) for person in sorted(data.glob("cfp/Data/Images/*"))
    ]
    london = [
        sorted(data.glob(f"london/*/{photo.name[:3]}_*.jpg"), key=lambda other: other != photo)
        for photo in sorted(data.glob("london/neutral_front/*.jpg"))
    ]
    columns = "One photo", "Any of the photos", "The track", "The track, at any time"
    print(f"| Per cent named | Tracks | {' | '.join(columns)} |\n|---|---|---|---|---|---|")
    for label, people in ("London", london), ("CFP, frontal", cfp):
        galleries = [Gallery(folder / f"{label}{part}.db", recognizer) for part in range(PARTS)]
        for number, photos in enumerate(people):
            galleries[number % PARTS].enroll_many({str(number): photos[0]})
        rows = {"strangers": [], "enrolled, rightly": []}
        for number, photos in enumerate(people):
            views = [View(recognizer, f, 0) for photo in photos[1:] for f in faces_in(photo)[:1]]
            for part, gallery in enumerate(galleries):
                known = part == number % PARTS
                alone, together = (
                    [name == str(number) if known else bool(name) for name in names(gallery, sets)]
                    for sets in (
                        [[v] for v in views],
                        list(accumulate(views, best_views, initial=[]))[1:],
                    )
                )
                row = np.mean(alone), any(alone), together[-1], any(together)
                rows["enrolled, rightly" if known else "strangers"].append(row)
        for kind, own in rows.items():
            figures = " | ".join(f"{100 * share:.2f}" for share in np.mean(own, axis=0))
            print(f"| {label}: {kind} | {len(own)} | {figures} |", flush=True)


def names(gallery, sets):
    enrolled, threshold, found = gallery._search.current(), gallery.threshold, {}
    for views in dict.fromkeys(map(tuple, sets)):
        matched = pooled(views, enrolled, 1, threshold)
        found[views] = gallery.recognizer._decided([views[0].face], [matched], 1, threshold)[0].name
    return [found[tuple(views)] for views in sets]


def main(data, *words):
    parts = [part for part in (speed, sweeps, strangers) if part.__name__ in words]
    for method in [word for word in words if word in ("sface", "edges")] or ["sface", "edges"]:
        for part in parts or (speed, sweeps, strangers):
            print(f"\n{part.__name__}, {method}")
            with TemporaryDirectory() as folder:
                part(Path(data), Path(folder), Recognizer(method))


if __name__ == "__main__":
    main(*sys.argv[1:])
