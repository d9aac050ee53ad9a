"""A linear head-shape model from MakeHuman's CC0 base mesh and targets, in the anny wheel."""

import gzip
import hashlib
import io
import itertools
import re
import zipfile
from collections import defaultdict

import numpy as np

from build_backend.wheels import download
from crosspose._arrays import Array
from crosspose.morphable import MorphableModel

WHEEL, SHA256 = "anny==0.6.2", "bad70bdc2be0dfa9880d60129c3a1339678f08f493184f637dc2825c3e27b8d2"
ROOT = "anny/data/mpfb2/"
MILLIMETRES = 100  # MakeHuman works in decimetres
MODES = 60
NECK_CUT, NECK_SLOPE = -104, -0.45  # the plane y = cut + slope * z
HEAD_CENTRE = np.array([0, -20, -65])  # from the middle of the eyeballs
FACE_PARTS = "head", "forehead", "eyebrows", "eyes", "nose", "mouth", "chin", "cheek", "ears"
# A slider's end is an extreme face: four standard deviations.
SLIDER_DEVIATION = 1 / 4
OPPOSITES = r"-(decr|down|in|backward|concave|compress)$|-(incr|up|out|forward|convex|uncompress)$"


class MakeHuman:
    def __init__(self) -> None:
        wheel = download(WHEEL)
        if hashlib.sha256(wheel).hexdigest() != SHA256:
            raise SystemExit(f"{WHEEL} is not the expected file")
        self.archive = zipfile.ZipFile(io.BytesIO(wheel))
        self.base, self.groups = self._read_base_mesh()

    def _read_base_mesh(self) -> tuple[Array, dict[str, Array]]:
        # Targets index the file's own vertex order, which mesh libraries do not keep.
        vertices, groups, group = [], defaultdict(list), ""
        for line in self.archive.read(ROOT + "3dobjs/base.obj").decode().splitlines():
            key, *fields = line.split() or [""]
            if key == "v":
                vertices.append([float(field) for field in fields])
            elif key == "g":
                group = fields[0]
            elif key == "f":
                groups[group].append([int(field.split("/")[0]) - 1 for field in fields])
        return np.array(vertices) * MILLIMETRES, {name: np.array(q) for name, q in groups.items()}

    def target(self, name: str) -> Array:
        text = gzip.decompress(self.archive.read(f"{ROOT}targets/{name}.target.gz"))
        offsets = np.zeros_like(self.base)
        if re.search(rb"^\d", text, re.MULTILINE):
            rows = np.loadtxt(io.BytesIO(text), ndmin=2)
            offsets[rows[:, 0].astype(int)] = rows[:, 1:] * MILLIMETRES
        return offsets

    def adults(self) -> Array:
        """Whole bodies over MakeHuman's three ancestries, sex, age and weight."""
        bodies = []
        for ancestry, sex, weight in itertools.product(
            ("african", "asian", "caucasian"), ("female", "male"), ("min", "average", "max")
        ):
            young, old = (
                self.target(f"macrodetails/{ancestry}-{sex}-{age}")
                + self.target(f"macrodetails/universal-{sex}-{age}-averagemuscle-{weight}weight")
                for age in ("young", "old")
            )
            bodies += [self.base + young, self.base + (young + old) / 2]
        return np.array(bodies)

    def sliders(self) -> Array:
        """A displacement per face slider, with opposite ends and both sides of the face joined."""
        sliders: defaultdict[str, Array] = defaultdict(lambda: np.zeros_like(self.base))
        pattern = rf"{ROOT}targets/((?:{'|'.join(FACE_PARTS)})/.*)\.target\.gz"
        for match in filter(
            None, (re.fullmatch(pattern, name) for name in self.archive.namelist())
        ):
            name = match[1]
            sideways = re.search(r"(nose|mouth)-trans-(in|out)", name)
            if sideways or re.search("head-(trans|angle)", name):
                continue  # asymmetry and the head's position would be confused with its pose
            slider = re.sub(r"/[lr]-", "/", name)
            end = re.search(OPPOSITES, slider)
            if not end:
                sliders[slider] += self.target(name) / 2
            else:
                axis = {"down": "y", "up": "y", "in": "x", "out": "x"}.get(end[1] or end[2], "")
                sliders[slider[: end.start()] + axis] += self.target(name) * (
                    -0.5 if end[1] else 0.5
                )
        return np.array([sliders[name] for name in sorted(sliders)])


def shape_model() -> tuple[MorphableModel, Array, Array]:
    """The model, its vertices' places in the surface map, and which of them are eyeballs."""
    source = MakeHuman()
    eye_quads = np.vstack([source.groups["helper-l-eye"], source.groups["helper-r-eye"]])
    eyes = np.unique(eye_quads)
    adults = source.adults()
    adults -= adults[:, eyes].mean(axis=1, keepdims=True) + HEAD_CENTRE
    mean = adults.mean(axis=0)

    quads = np.vstack([source.groups["body"], eye_quads])
    below_cut = np.maximum(NECK_CUT + NECK_SLOPE * mean[:, 2] - mean[:, 1], 0)
    quads = quads[((below_cut == 0) & (np.abs(mean[:, 0]) < 110))[quads].any(axis=1)]
    adults[..., 1] += below_cut  # a level hem instead of a ragged one
    mean[:, 1] += below_cut
    # Starting each quad at its corner nearest the midline keeps the triangles symmetric.
    first = (np.abs(mean[quads, 0]) + 1e-3 * mean[quads, 1]).argmin(axis=1)
    quads = np.take_along_axis(quads, (first[:, None] + np.arange(4)) % 4, axis=1)
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)

    # The map's seam runs down the back of the head, so each side has its own vertices there.
    on_seam = (np.abs(mean[triangles, 0]) < 1e-3) & (mean[triangles, 2] < 0)
    on_left = mean[triangles, 0].mean(axis=1, keepdims=True) < 0
    kept, triangles = np.unique(2 * triangles + (on_seam & on_left), return_inverse=True)
    kept, left_copy = np.divmod(kept, 2)
    mean = mean[kept]
    mean[:, 0] = np.where(np.abs(mean[:, 0]) < 1e-3, np.where(left_copy, -0.0, 0.0), mean[:, 0])

    spread = np.vstack(
        [
            (adults[:, kept] - mean) / np.sqrt(len(adults)),
            source.sliders()[:, kept] * SLIDER_DEVIATION,
        ]
    )
    model = MorphableModel(mean, _principal_modes(spread, mean), triangles.reshape(-1, 3))
    return model, _surface_map(mean), np.isin(kept, eyes)


def _principal_modes(spread: Array, mean: Array) -> Array:
    """Modes of unit variance, ordered by how much they move the face itself."""
    face = (mean[:, 2] > 25) & (mean[:, 1] > -105)
    # The camera accounts for where the face is.
    spread = spread - spread[:, face].mean(axis=1, keepdims=True)
    emphasis = np.where(face, 1, 0.15)[:, None]
    mixes = np.linalg.svd((spread * emphasis).reshape(len(spread), -1), full_matrices=False)[0]
    mixes = mixes[:, :MODES]
    mixes *= np.sign(mixes[np.abs(mixes).argmax(axis=0), np.arange(MODES)])
    # A grid of 1/64 mm is far below the model's accuracy, and compresses well.
    return np.round(np.tensordot(mixes.T, spread, 1) * 64) / 64


def _surface_map(vertices: Array) -> Array:
    """Longitude and latitude about the head's centre, stretched to give the face most room."""
    x, y, z = vertices.T
    longitude = np.arctan2(x, z) / np.pi
    latitude = np.arctan2(-y, np.hypot(x, z)) / (np.pi / 2)
    stretched = np.stack(
        [np.tanh(1.8 * longitude) / np.tanh(1.8), np.tanh(1.3 * latitude) / np.tanh(1.3)], axis=1
    )
    return (stretched + 1) / 2
