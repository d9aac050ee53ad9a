"""How near the fitted head lies to the 30 points of CFP's profiles, and the turn that it reads.

    python bench/profile_fit.py DATA_FOLDER

CFP's points are one side of the 68 of iBUG. Each is compared with that point of the fitted head;
the nine along the jaw, which mark no feature, with the nearest place on the line through the
head's nine. A photo's error is the mean of the 30 distances, in per cent of the distance between
CFP's own points at the top of the nose and on the chin. A missed face has an infinite error.
"""

import argparse
from pathlib import Path

import numpy as np

from crosspose._arrays import Array
from crosspose.faces.face import faces_in
from crosspose.morphable import Fit

JAW, CHIN, NOSE_TOP, NOSE_TIP = 9, 8, 18, 21
# fmt: off
FACING_RIGHT = [*range(9), 17, 19, 21, 36, 37, 38, 39, 41, 40,
                27, 28, 29, 30, 33, 32, 31, 48, 51, 62, 57, 66]
FACING_LEFT = [*range(16, 7, -1), 26, 24, 22, 45, 44, 43, 42, 46, 47,
               27, 28, 29, 30, 33, 34, 35, 54, 51, 62, 57, 66]
# fmt: on
HALVES = {"001-125": range(1, 126), "126-250": range(126, 251)}


def counterparts(marked: Array) -> list[int]:
    return FACING_RIGHT if marked[NOSE_TIP, 0] > marked[0, 0] else FACING_LEFT


def distances(fitted: Array, marked: Array) -> Array:
    """From CFP's 30 ``marked`` points to the ``fitted`` 68, in per cent."""
    own = fitted[counterparts(marked)]
    found = np.linalg.norm(own - marked, axis=1)
    jaw = np.linspace(own[: JAW - 1], own[1:JAW], 50).reshape(-1, 2)
    found[:JAW] = np.linalg.norm(marked[:JAW, None] - jaw, axis=2).min(axis=1)
    return 100 * found / np.linalg.norm(marked[NOSE_TOP] - marked[CHIN])


def ibug_points(head: Fit) -> Array:
    return head.camera.project(head.model.landmark_map(68).blend(head.vertices))


def marked_points(photo: Path) -> Array:
    path = photo.parents[3] / "Fiducials" / photo.relative_to(photo.parents[2])
    return np.loadtxt(path.with_suffix(".txt"), delimiter=",")


def error_and_yaw(photo: Path) -> tuple[float, float]:
    if not (faces := faces_in(photo)):
        return np.inf, np.nan
    zoom, *origin = faces[0]._placement
    fitted = ibug_points(faces[0].head.fit) * zoom + origin
    return distances(fitted, marked_points(photo)).mean(), abs(faces[0].yaw)


def main(data: Path) -> None:
    print("| People | Median error | Over 10% | Missed | Median yaw | Under 55° |")
    print("|---|---|---|---|---|---|")
    for name, people in HALVES.items():
        folders = (data / f"cfp/Data/Images/{person:03}/profile" for person in people)
        photos = [photo for folder in folders for photo in sorted(folder.glob("*.jpg"))]
        errors, yaws = np.array(list(map(error_and_yaw, photos))).T
        found = np.isfinite(errors)
        print(
            f"| {name} | {np.median(errors):.2f}% | {np.mean(errors[found] > 10):.1%} "
            f"| {np.mean(~found):.1%} | {np.median(yaws[found]):.0f}° "
            f"| {np.mean(yaws[found] < 55):.1%} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
