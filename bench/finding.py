"""How many faces are found, and how soon on one thread, with YuNet and with no download.

    python bench/finding.py DATA

The group photos' boxes are model-labelled, by YuNet itself, which favours it.
"""

import csv
import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from crosspose import datasets, runtime
from crosspose._batches import threaded_map
from crosspose.images import load_image
from crosspose.landmarks import find_faces
from timing import duration, processor


def groups(folder, turns):
    """The share found of the sure faces from 32 pixels, and how many lie in no box at all."""
    with (folder / "boxes.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    hits, false = [], 0
    for name in {row[0] for row in rows}:
        boxes = np.array([row[1:] for row in rows if row[0] == name], float)
        pixels = np.rot90(load_image(folder / name), turns)
        marks, faces = np.zeros(pixels.shape[:2], bool), find_faces(pixels)
        for face in faces:
            marks[tuple(((face.box[:2] + face.box[2:]) / 2).astype(int)[::-1])] = True
        marks = np.rot90(marks, -turns)
        inside = [marks[t:b, a:z].any() for a, t, z, b in boxes[:, :4].clip(0).astype(int)]
        hits += list(np.array(inside)[(boxes[:, 4] > 0.85) & (boxes[:, 3] - boxes[:, 1] >= 32)])
        for left, top, right, bottom in boxes[:, :4].clip(0).astype(int):
            marks[top:bottom, left:right] = False
        false += marks.sum()
    return f"{sum(hits)} of {len(hits)}; {false}"


def missed(photos):
    return f"{np.mean([not faces for faces in threaded_map(find_faces, photos)]):.1%}"


def typical(photos):
    runtime.set_thread_count(1)
    times = []
    for photo in photos * 7:
        start = time.perf_counter()
        find_faces(photo)
        times.append(time.perf_counter() - start)
    runtime.set_thread_count(None)
    return duration(median(times))


def figures(data):
    yale = [Image.open(s.path).resize((120, 142)) for s in datasets.load(data / "yaleb", "yaleb")]
    fronts = [load_image(path) for path in sorted(data.glob("london/neutral_front/*.jpg"))[:10]]
    wide = [np.pad(front, [(270, 270), (690, 690), (0, 0)], "edge") for front in fronts]
    return {
        "Group photos: faces found; false ones": groups(data / "groups", 0),
        "The same on their side": groups(data / "groups", 1),
        "The same upside down": groups(data / "groups", 2),
        "CFP profiles with no face found": missed(sorted(data.glob("cfp/**/profile/*.jpg"))),
        "Yale B with no face found": missed(yale),
        "A portrait of 540 by 540": typical(fronts),
        "The same in 1920 by 1080": typical(wide),
        "A group of 20 in 1024 by 715": typical([load_image(data / "groups/10.jpg")]),
        "No face in 640 by 427": typical(load_sample_images().images),
    }


def main(data):
    os.environ["CROSSPOSE_MODELS"] = str(data / "models")
    with_yunet = figures(data)
    with TemporaryDirectory() as empty:
        os.environ |= dict.fromkeys(["CROSSPOSE_MODELS", "HF_HUB_CACHE"], empty)
        bundled = figures(data)
    print(f"{processor()}, {runtime.instruction_set()}\n| | YuNet | No download |\n|---|---|---|")
    for label, figure in with_yunet.items():
        print(f"| {label} | {figure} | {bundled[label]} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
