"""Real photos' raw scores, for fitting and checking the scoring rules."""

import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from crosspose import datasets
from crosspose._arrays import Array
from crosspose._batches import threaded_map
from crosspose.datasets import Sample
from crosspose.errors import FaceError
from crosspose.evaluation import PROTOCOLS
from crosspose.evaluation.pictures import Picture
from crosspose.faces.face import Face, chosen_face, faces_in
from crosspose.features.edges.extractor import EdgeExtractor, EdgeFeatures
from crosspose.features.edges.uv_texture import UvTexture, uv_texture
from crosspose.features.sface.extractor import VECTOR_LENGTH, sface_features
from occluders import KINDS, occluded


class Comparisons(NamedTuple):
    """Probes by gallery photos, each of whose people is a number."""

    cosines: Array
    edge_scores: Array
    probe_covariates: Array
    gallery_covariates: Array
    probe_people: Array
    gallery_people: Array
    itself: Array  # whether a probe is its person's gallery photo


def collect(data: Path, memoized: Callable[[Callable], Callable]) -> dict[str, Comparisons]:  # type: ignore[type-arg]
    """Of London only the profiles serve, and none of Pointing'04: those protocols stay tests."""
    lfw, cfp, yale = (datasets.load(data / name, name) for name in ("lfw", "cfp", "yaleb"))
    firsts = list({sample.person: sample for sample in reversed(lfw)}.values())

    def of_cfp(pose: str, *shots: int) -> list[Sample]:
        return [s for s in cfp if s.get("pose") == pose and int(s.get("shot")) in shots]

    fronts, compare = of_cfp("frontal", 1), memoized(compared)
    lit = [sample for sample in yale if sample.get("light") == "A+000E+00"]
    london = datasets.load(data / "london", "london")
    left = [s for s in london if s.matches({"expression": "neutral", "pose": "left_profile"})]
    return {
        "LFW": compare("lfw", firsts, lfw),
        "CFP frontal": compare("cfp", fronts, of_cfp("frontal", *range(2, 11))),
        "CFP profile": compare("cfp", fronts, of_cfp("profile", 1, 2, 3, 4)),
        "CFP profiles enrolled": compare("cfp", of_cfp("profile", 1), of_cfp("profile", 2, 3, 4)),
        "London profiles enrolled": compare(
            "london", left, [s for s in london if s.get("pose") == "right_profile"]
        ),
        "Rendered": memoized(rendered)(),
        "Yale B": compare("yaleb", lit, [sample for sample in yale if sample not in lit]),
        **{f"CFP, {kind}": compare("cfp", fronts, of_cfp("frontal", 2, 3), kind) for kind in KINDS},
        "CFP, five photos": compare(
            "cfp", of_cfp("frontal", *range(1, 6)), of_cfp("frontal", 6, 7, 8)
        ),
    }


def compared(
    protocol: str, gallery: Sequence[Sample], probes: Sequence[Sample], covering: str = ""
) -> Comparisons:
    """Photos without a usable face are left out."""
    samples = list(dict.fromkeys([*gallery, *probes]))
    made = Parallel(-1)(delayed(_described)(protocol, sample, covering) for sample in samples)
    found = {sample: own for sample, own in zip(samples, made, strict=True) if own}
    gallery, probes = ([sample for sample in each if sample in found] for each in (gallery, probes))
    edges = EdgeExtractor()

    def edge_features(sample: Sample) -> EdgeFeatures:
        return EdgeFeatures(found[sample][1], edges.state()["patterns"])

    templates = np.array([edge_features(sample).template for sample in gallery])
    edge_scores = threaded_map(lambda s: edges.compare(edge_features(s), templates), probes)
    known, asked = (np.array([found[sample][0] for sample in each]) for each in (gallery, probes))
    numbers = {
        name: n for n, name in enumerate(dict.fromkeys(s.person for s in [*gallery, *probes]))
    }
    return Comparisons(
        asked[:, :VECTOR_LENGTH] @ known[:, :VECTOR_LENGTH].T,
        np.array(list(edge_scores)),
        asked[:, VECTOR_LENGTH:],
        known[:, VECTOR_LENGTH:],
        np.array([numbers[sample.person] for sample in probes]),
        np.array([numbers[sample.person] for sample in gallery]),
        np.isin([str(s.path) for s in probes], [str(s.path) for s in gallery]),
    )


def rendered() -> Comparisons:
    with tempfile.TemporaryDirectory() as folder:
        datasets.render_population(folder, range(201, 301), ["05_1", "13_0", "19_0"], ["07"])
        samples = datasets.load(folder, "multipie")
        fronts = [sample for sample in samples if sample.get("pose") == "05_1"]
        return compared("custom", fronts, [sample for sample in samples if sample not in fronts])


def face_of(protocol: str, sample: Sample, covering: str = "") -> Face:
    """A face with a painted ``covering`` is found anew."""
    plan = PROTOCOLS[protocol]
    face = Picture(sample, sample.path.read_bytes(), plan.shape, choice=plan.face).face()
    if not covering:
        return face
    fit, random = face.head.fit, np.random.default_rng(zlib.crc32(face.head.pixels.tobytes()))
    mesh = fit.model.landmark_map(468).blend(fit.vertices)
    return chosen_face(faces_in(occluded(face.head.pixels, fit.camera, mesh, covering, random)), 0)


def _described(protocol: str, sample: Sample, covering: str) -> tuple[Array, UvTexture] | None:
    try:
        face = face_of(protocol, sample, covering)
    except FaceError:
        return None
    return None if face.flaw else (sface_features(face.head).template, uv_texture(face.head))
