"""Rebuilds the bundled head model and the recognisers' statistics, in this order:

    python tools/rebuild_models.py head LONDON_FOLDER
    python tools/rebuild_models.py profile-fit LONDON_FOLDER
    python tools/rebuild_models.py edges LONDON_FOLDER
    python tools/rebuild_models.py albedos LONDON_FOLDER
    python tools/rebuild_models.py ab3dmm LONDON_FOLDER
    python tools/rebuild_models.py coverings
    python tools/rebuild_models.py sface-heads
    python tools/fit_scoring.py DATA

Needs an editable install, since each part learns on the one before. The head's shape
comes from the anny wheel, which pip fetches. `profile-fit` needs PyTorch.
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import train_coverings
import train_sface_heads
from crosspose._arrays import Array
from crosspose.faces.face import faces_in
from crosspose.features.ab3dmm import DESCRIPTORS, LEGACY, PRESETS, teachable
from crosspose.features.edges import learning
from crosspose.illumination import METHODS
from crosspose.imaging.warping import Photo
from crosspose.landmarks import find_faces
from crosspose.morphable import Fit, MorphableModel, build_albedo, fit
from crosspose.morphable.albedo import learn_albedo
from crosspose.morphable.model import save_bundled_albedos
from crosspose.recognizer import Face
from crosspose.recognizer.methods import build
from crosspose.recognizer.training import pair_threshold
from landmark_maps import landmark_maps
from makehuman import shape_model

PACKAGE = Path(__file__).parents[1] / "python" / "crosspose"
ALBEDO_VIEWS = "neutral_front", "neutral_left_3quarter", "neutral_right_3quarter"


def faces_by_person(paths: Iterable[Path]) -> list[list[Face]]:
    people = defaultdict(list)
    for path in sorted(paths):
        people[path.name[:3]].append(faces_in(path)[0])
    return list(people.values())


def albedo_photos(london: Path) -> list[tuple[Path, ...]]:
    return list(zip(*(sorted((london / view).glob("*.jpg")) for view in ALBEDO_VIEWS), strict=True))


def rebuild_head(london: Path) -> None:
    model, uv, eyeballs = shape_model()
    model = replace(model, landmarks=landmark_maps(model, uv, eyeballs))
    people = albedo_photos(london)
    fitted = ([fitted_photo(path, model) for path in paths] for paths in people)
    replace(model, albedo=learn_albedo(model, uv, fitted)).save(PACKAGE / "morphable" / "head.npz")


def fitted_photo(path: Path, model: MorphableModel) -> tuple[Array, Fit]:
    photo = Photo(path)
    return photo.pixels, fit(find_faces(photo)[0].landmarks, model)


def rebuild_profile_fit(london: Path) -> None:
    from train_profile_fit import train  # no other part needs PyTorch

    (PACKAGE / "faces" / "profile_fit.tflite").write_bytes(train(london))


def rebuild_albedos(london: Path) -> None:
    people = albedo_photos(london)
    save_bundled_albedos(PACKAGE / "morphable" / "albedos.npz", build_albedo(people).normalized)


def rebuild_ab3dmm(london: Path) -> None:
    paths = (path for path in london.glob("*/*.jpg") if "profile" not in path.parent.name)
    people = teachable([[face.head for face in faces] for faces in faces_by_person(paths)])
    file = PACKAGE / "features" / "ab3dmm.npz"
    # The legacy thresholds stay: calibrations of format 1 are stored under them.
    thresholds: dict[str, Any] = dict(np.load(file))
    for variant in itertools.product(sorted(PRESETS.keys() - {LEGACY}), METHODS, DESCRIPTORS):
        options = dict(zip(("preset", "normalizer", "descriptor"), variant, strict=True))
        thresholds["/".join(variant)] = pair_threshold(build("ab3dmm", options), people)
    np.savez_compressed(file, **thresholds)


def rebuild_edges(london: Path) -> None:
    people = faces_by_person(london.glob("*/*.jpg"))
    learned = learning.learn([[face.head for face in faces] for faces in people])
    learned["patterns"] = learned["patterns"].astype(np.float16)  # without loss
    np.savez_compressed(PACKAGE / "features" / "edges" / "edges.npz", **learned)


def rebuild_coverings() -> None:
    path = PACKAGE / "features" / "edges" / "coverings.npz"
    np.savez_compressed(path, weights=train_coverings.train())


def rebuild_sface_heads() -> None:
    arrays: dict[str, Any] = train_sface_heads.train()
    np.savez_compressed(PACKAGE / "features" / "sface" / "heads.npz", **arrays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = parser.add_subparsers(required=True)
    parts.add_parser("coverings").set_defaults(rebuild=rebuild_coverings)
    parts.add_parser("sface-heads").set_defaults(rebuild=rebuild_sface_heads)
    for name, rebuild in [
        ("head", rebuild_head),
        ("profile-fit", rebuild_profile_fit),
        ("edges", rebuild_edges),
        ("albedos", rebuild_albedos),
        ("ab3dmm", rebuild_ab3dmm),
    ]:
        part = parts.add_parser(name)
        part.add_argument("london", type=Path)
        part.set_defaults(rebuild=rebuild)
    arguments = vars(parser.parse_args())
    arguments.pop("rebuild")(**arguments)
