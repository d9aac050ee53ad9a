"""Times `crosspose scan` of phone-sized JPEGs on two cores, beside two processes of OpenCV.

    python bench/scanning.py DATA [--photos 1000]

The photos are London's portraits in frames with a sensor's noise, 3 MB each, in a temporary folder.
OpenCV finds the faces and makes their vectors. The command also stores each face's crop.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

import opencv_peer
from cases.photos import PHONE, SCRATCH, with_grain
from crosspose import Gallery, Recognizer
from crosspose.archive import Archive
from timing import duration, processor

SIDES = 3000, 2000, 1200, 600  # of the portraits, whose faces are 0.37 as high


def written(data, folder, count):
    """Each file gets its own bytes after the picture, since a scan would know a copy."""
    fronts = sorted(data.glob("london/*_front/*.jpg"))[::9]
    contents = [with_grain(p, PHONE, side).read_bytes() for p, side in zip(fronts, cycle(SIDES))]
    folder.mkdir()
    for number, content in zip(range(count), cycle(contents)):
        (folder / f"IMG_{number}.jpg").write_bytes(content + str(number).encode())
    return sorted(folder.iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=1000)
    options, folder = parser.parse_args(), Path(SCRATCH.name, "photos")
    os.environ |= {"CROSSPOSE_MODELS": str(options.data / "models"), "CROSSPOSE_THREADS": "2"}
    paths, gallery = written(options.data, folder, options.photos), folder.with_suffix(".db")

    start = time.perf_counter()
    line = [sys.executable, "-m", "crosspose", "scan", gallery, folder]
    subprocess.run(line, check=True, capture_output=True)
    middle = time.perf_counter()
    with ProcessPoolExecutor(2) as pool:
        job = partial(opencv_peer.embeddings_of_file, options.data / "models/opencv")
        theirs = sum(map(len, pool.map(job, paths, chunksize=8)))
    seconds, peer_seconds = middle - start, time.perf_counter() - middle

    ours = len(list(Archive(Gallery(gallery, Recognizer("sface"))).faces()))
    print(f"{processor()}: {len(paths):,} photos")
    print(f"crosspose: {duration(seconds)}, {ours} faces")
    print(f"OpenCV: {duration(peer_seconds)}, {theirs} faces; {peer_seconds / seconds:.1f}x")
    if ours != len(paths):
        raise SystemExit("each photo has one face")


if __name__ == "__main__":
    main()
