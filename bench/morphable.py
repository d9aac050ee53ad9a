"""The 3D models' accuracy.

    python bench/morphable.py fit|backdrop|registration|recognition DATA_FOLDER

DATA_FOLDER holds london/, models/ and scans/. No London person is tested on an albedo that was
learned from them.
"""

import itertools
import sys
import time
from pathlib import Path

import timing

timing.use_threads(1)
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np

import unseen_faces as unseen
from crosspose import Recognizer, morphable
from crosspose.features.ab3dmm import Ab3dmmExtractor
from crosspose.illumination import METHODS
from crosspose.images import load_image
from crosspose.landmarks import find_faces
from crosspose.morphable import fit, fit_image

VIEWS = "neutral_front", "neutral_left_3quarter", "neutral_right_3quarter"
YAWS = 0, 15, 30, 45, 60
FACES_PER_YAW = 48


def london_folds(data: Path, normalizers: list[str]):
    """A model with the albedo of half the people, and the other half's photos; then the reverse."""
    people = list(zip(*(sorted((data / "london" / v).glob("*.jpg")) for v in VIEWS), strict=True))
    halves = people[: len(people) // 2], people[len(people) // 2 :]
    for known, new in halves, halves[::-1]:
        yield morphable.build_albedo(known, normalizers=normalizers), new


def fit_accuracy(data: Path) -> None:
    ict, rows = unseen.ict(data), {name: [] for name in ["landmarks", *METHODS]}
    for fold, (model, new) in enumerate(london_folds(data, list(METHODS))):
        for k in range(len(YAWS) * FACES_PER_YAW // 2):
            yaw, turn = YAWS[k % len(YAWS)], k // len(YAWS)
            if turn % 3 < 2:
                texture = unseen.scan_textures(data)[turn % 3]
            else:
                texture = morphable.build_albedo([new[k % len(new)]], normalizers=()).albedo.mean
            photo, *truth = unseen.unseen_face(
                ict, texture, yaw * (-1) ** turn, 1000 * fold + 1000 + k
            )
            points, errors = find_faces(photo)[0].landmarks, unseen.error_meter(ict, *truth)
            rows["landmarks"].append((yaw, *errors(fit(points))))
            for name in METHODS:
                rows[name].append((yaw, *errors(fit_image(photo, points, model, normalizer=name))))
    print("median yaw error at", *YAWS, "and all; median rotation error; mean surface error")
    for name, row in rows.items():
        yaws, errors, turns, surfaces = np.transpose(row)
        by_yaw = "".join(f"{np.median(errors[yaws == yaw]):5.1f}" for yaw in YAWS)
        print(
            f"{name:10}{by_yaw}{np.median(errors):6.1f}{np.median(turns):6.1f}{surfaces.mean():6.2f}"
        )


def backdrop(data: Path) -> None:
    rows = {}
    for model, new in london_folds(data, ["ssr"]):
        for photo in (load_image(path) for paths in new for path in paths[1:]):
            points = find_faces(photo)[0].landmarks
            for found in fit(points), fit_image(photo, points, model):
                for view in morphable.frontalize, morphable.normalize_pose:
                    shares = unseen.backdrop_shares(photo, found, view(photo, found).visibility > 0)
                    rows.setdefault(f"{type(found).__name__} {view.__name__}", []).append(shares)
    print("photos that pass; mean backdrop; least and mean share of the face that is visible")
    for name, row in rows.items():
        wrong, seen = np.transpose(row)
        passed = np.mean((wrong < 0.02) & (seen >= 0.55))
        print(f"{name:26}{passed:7.1%}{wrong.mean():7.2%}{seen.min():7.1%}{seen.mean():7.1%}")


def registration(data: Path) -> None:
    for name, scan in unseen.real_scans(data).items():
        start = time.perf_counter()
        found = morphable.register(scan)
        seconds = time.perf_counter() - start
        print(f"{name}: {found.error:.2f} mm, {found.flipped} flipped, {seconds:.1f} s")
    found, errors = zip(
        *(unseen.correspondence_error(data, seed) for seed in range(100, 120)), strict=True
    )
    print(f"20 ICT heads: {np.mean(errors):.2f} mm from the truth, at worst {max(errors):.2f}")
    print(f"  {sum(each.flipped for each in found)} flipped triangles in all")
    model = morphable.build_model(found, unseen.bare_ict(data))
    new = [
        unseen.shape_errors(model, unseen.resampled_head(data, seed)[1]) for seed in range(200, 210)
    ]
    print("10 new heads: {:.2f} mm from the mean, {:.2f} from the model".format(*np.mean(new, 0)))


def recognition(data: Path) -> None:
    """Rank-1 of the method ab3dmm on neutral three-quarter photos, in galleries of 34."""
    hits = {}
    for model, new in london_folds(data, list(METHODS)):
        people = [[Recognizer().faces(path)[0].head for path in paths] for paths in new]
        for name, descriptor in itertools.product(METHODS, ("lpq", "lbp")):
            extractor = Ab3dmmExtractor(
                preset="legacy", model=model, normalizer=name, descriptor=descriptor
            )
            faces = [extractor.extract(heads) for heads in people]
            gallery = np.array([own[0].template for own in faces])
            hits.setdefault(f"{name} {descriptor}", []).extend(
                extractor.compare(probe, gallery).argmax() == person
                for person, own in enumerate(faces)
                for probe in own[1:]
            )
    for name, row in hits.items():
        print(f"{name:10}{np.mean(row):7.1%}")


if __name__ == "__main__":
    parts = {
        "fit": fit_accuracy,
        "backdrop": backdrop,
        "registration": registration,
        "recognition": recognition,
    }
    parts[sys.argv[1]](Path(sys.argv[2]))
