"""A morphable head: linear shape and albedo models (Hu et al., Eqs. 3 and 4) and landmark maps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import as_file, files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, indices, one_of
from crosspose._files import FilePath, open_archive, save_archive
from crosspose.illumination import METHODS
from crosspose.morphable.rasterizer import vertex_normals

_KIND, _FORMAT_VERSION = "crosspose morphable model", 1
_ALBEDOS_KIND = "set of crosspose albedos"


@dataclass(frozen=True, eq=False)
class LandmarkMap:
    """Each landmark as a blend of three ``vertices``. One whose ``weights`` are 0 is not used."""

    vertices: Array
    weights: Array

    @cached_property
    def used(self) -> Array:
        return np.flatnonzero(self.weights.any(axis=1))

    def __getitem__(self, chosen: ArrayLike) -> "LandmarkMap":
        return LandmarkMap(self.vertices[np.asarray(chosen)], self.weights[np.asarray(chosen)])

    def blend(self, values: Array) -> Array:
        """``(..., vertices, 3)`` values at the landmarks."""
        a, b, c = (values[..., self.vertices[:, k], :] * self.weights[:, [k]] for k in range(3))
        return a + b + c


@dataclass(frozen=True, eq=False)
class Albedo:
    """Maps from 0 to 255, RGB or grey, and each vertex's ``uv`` in them from 0 to 1."""

    uv: Array
    mean: Array
    basis: Array

    def __post_init__(self) -> None:
        shape = (None, None) if np.ndim(self.mean) == 2 else (None, None, 3)
        mean = finite(self.mean, "the albedo's mean", shape, np.float32)
        basis = finite(self.basis, "the albedo's basis", (None, *mean.shape), np.float32)
        vars(self).update(uv=finite(self.uv, "uv", (None, 2), np.float32), mean=mean, basis=basis)

    def texture(self, coefficients: ArrayLike = ()) -> Array:
        """The map for coefficients in standard deviations; missing ones are 0."""
        return _combine(self.mean, self.basis, coefficients)


@dataclass(frozen=True, eq=False)
class MorphableModel:
    """Heads ``mean + coefficients @ basis`` in millimetres, with coefficients of unit variance.

    ``mean`` is ``(vertices, 3)`` and ``basis`` is ``(modes, vertices, 3)``. ``landmarks`` has a
    map for each number of points that can be fitted. ``albedo`` is in colour, and ``normalized``
    has a grey one for each illumination normaliser that the model serves.
    """

    mean: Array
    basis: Array
    triangles: Array
    landmarks: Mapping[int, LandmarkMap] = field(default_factory=dict)
    albedo: Albedo | None = None
    normalized: Mapping[str, Albedo] = field(default_factory=dict)

    def __post_init__(self) -> None:
        mean = finite(self.mean, "mean", (None, 3), np.float32)
        checked = {
            "mean": mean,
            "basis": finite(self.basis, "basis", (None, *mean.shape), np.float32),
            "triangles": indices(self.triangles, "triangles", 3, len(mean)),
            "landmarks": {
                count: LandmarkMap(
                    indices(points.vertices, "landmark vertices", 3, len(mean)),
                    finite(points.weights, "landmark weights", (count, 3), np.float32),
                )
                for count, points in self.landmarks.items()
            },
            "_at_landmarks": {},
        }
        if self.albedo and len(self.albedo.uv) != len(mean):
            raise ValueError("the albedo must have a uv for each vertex")
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @staticmethod
    @cache
    def bundled() -> "MorphableModel":
        """The head that ships with crosspose: MakeHuman's shapes and the London set's albedo."""
        with as_file(files("crosspose.morphable") / "head.npz") as path:
            return replace(MorphableModel.load(path), normalized=_BundledAlbedos())

    def shape(self, coefficients: ArrayLike = ()) -> Array:
        """The vertices for coefficients in standard deviations; missing ones are 0."""
        return _combine(self.mean, self.basis, coefficients)

    def landmark_map(self, count: int) -> LandmarkMap:
        if not self.landmarks:
            raise ValueError("the model has no landmarks: make it with import_model")
        if count not in self.landmarks:
            counts = ", ".join(map(str, sorted(self.landmarks)))
            raise ValueError(f"landmarks must number one of {counts}, not {count}")
        return self.landmarks[count]

    def normalized_albedo(self, normalizer: str) -> Albedo:
        if not self.normalized:
            raise ValueError("the model has no albedo for any normaliser: use build_model")
        return one_of(normalizer, "the model's normalizer", self.normalized)

    def at_landmarks(self, count: int) -> tuple[Array, Array, Array]:
        """The mean, its normals and the basis at the used landmarks, laid out for the fit."""
        known = self.__dict__["_at_landmarks"]
        if count not in known:
            points = self.landmark_map(count)
            normals = points.blend(vertex_normals(self.mean, self.triangles))[points.used]
            basis = points.blend(self.basis)[:, points.used].swapaxes(1, 2)
            known[count] = (
                points.blend(self.mean)[points.used].astype(np.float64),
                unit_vectors(normals),
                np.ascontiguousarray(basis).reshape(len(basis), 3 * len(normals)),
            )
        return known[count]

    def save(self, path: FilePath) -> None:
        save_archive(path, _KIND, _FORMAT_VERSION, self.to_arrays())

    @classmethod
    def load(cls, path: FilePath) -> "MorphableModel":
        with open_archive(path, _KIND, _FORMAT_VERSION) as arrays:
            return cls.from_arrays(arrays)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"mean": self.mean, "basis": self.basis, "triangles": self.triangles}
        for count, points in self.landmarks.items():
            arrays[f"landmarks/{count}/vertices"] = points.vertices
            arrays[f"landmarks/{count}/weights"] = points.weights
        if self.albedo:
            arrays |= _albedo_arrays("albedo", self.albedo)
        return arrays | _normalized_arrays(self.normalized)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "MorphableModel":
        counts = {int(key.split("/")[1]) for key in arrays if key.startswith("landmarks/")}
        landmarks = {
            count: LandmarkMap(
                *(arrays[f"landmarks/{count}/{name}"] for name in ("vertices", "weights"))
            )
            for count in sorted(counts)
        }
        albedo = _read_albedo(arrays, "albedo") if "albedo/uv" in arrays else None
        normalized = {
            name: _read_albedo(arrays, f"normalized/{name}")
            for name in METHODS
            if f"normalized/{name}/uv" in arrays
        }
        return cls(
            arrays["mean"], arrays["basis"], arrays["triangles"], landmarks, albedo, normalized
        )


class _BundledAlbedos(Mapping[str, Albedo]):
    """They have a file of their own, from which each is read when it is first wanted."""

    def __iter__(self) -> Iterator[str]:
        return iter(METHODS)

    def __len__(self) -> int:
        return len(METHODS)

    def __getitem__(self, name: str) -> Albedo:
        if name not in METHODS:
            raise KeyError(name)
        return _bundled_albedo(name)


@cache
def _bundled_albedo(name: str) -> Albedo:
    with (
        as_file(files("crosspose.morphable") / "albedos.npz") as path,
        open_archive(path, _ALBEDOS_KIND, _FORMAT_VERSION) as arrays,
    ):
        return _read_albedo(arrays, f"normalized/{name}")


def save_bundled_albedos(path: FilePath, albedos: Mapping[str, Albedo]) -> None:
    save_archive(path, _ALBEDOS_KIND, _FORMAT_VERSION, _normalized_arrays(albedos))


def _normalized_arrays(albedos: Mapping[str, Albedo]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name, albedo in albedos.items():
        arrays |= _albedo_arrays(f"normalized/{name}", albedo)
    return arrays


def _albedo_arrays(prefix: str, albedo: Albedo) -> dict[str, Array]:
    return {f"{prefix}/{name}": value for name, value in vars(albedo).items()}


def _read_albedo(arrays: Mapping[str, Array], prefix: str) -> Albedo:
    return Albedo(*(arrays[f"{prefix}/{name}"] for name in ("uv", "mean", "basis")))


def unit_vectors(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def principal_modes(deviations: Array, most: int) -> Array:
    """The main components of samples less their mean, each one standard deviation long."""
    rows = deviations.reshape(len(deviations), -1).astype(float, copy=False)
    variances, mixes = np.linalg.eigh(rows @ rows.T)  # samples are far fewer than their values
    count = min(most, len(rows) - 1, (variances > 1e-9 * variances[-1]).sum())
    basis = mixes.T[::-1][:count] @ rows / np.sqrt(max(len(rows) - 1, 1))
    basis *= np.where(basis.sum(axis=1, keepdims=True) < 0, -1, 1)
    return basis.reshape(count, *deviations.shape[1:])


def _combine(mean: Array, basis: Array, coefficients: ArrayLike) -> Array:
    weights = finite(coefficients, "coefficients", (None,), np.float32)
    if len(weights) > len(basis):
        raise ValueError(f"coefficients must number at most {len(basis)}, not {len(weights)}")
    # Not a BLAS product: its threads would cost more than they save, and change the rounding.
    return mean + np.einsum("k,k...->...", weights, basis[: len(weights)])
