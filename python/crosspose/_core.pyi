from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from crosspose._arrays import Array

def instruction_set() -> str: ...
def thread_count() -> int: ...
def keep_to_this_thread() -> None: ...
def set_thread_count(count: int, /) -> None: ...

class Coder:
    def codes(self, images: Array, /) -> Array: ...
    def histograms(
        self, images: Array, rows: int, cols: int, weights: Array | None, /
    ) -> Array: ...

class Border:
    __members__: ClassVar[dict[str, Border]]

class Mapping:
    __members__: ClassVar[dict[str, Mapping]]

def lbp(radius: float, mapping: Mapping, points: int, /) -> Coder: ...
def local_variances(images: Array, radius: float, points: int, /) -> Array: ...
def lpq(window: int, decorrelate: bool, /) -> Coder: ...
def separable_filter(
    images: Array, down: list[float], across: list[float], border: Border, /
) -> Array: ...
def warp(image: Array, image_from_out: Array, samples: int, rows: int, cols: int, /) -> Array: ...
def grey_levels(rgb: Array, weights: Sequence[float], /) -> Array: ...
def gaussian_kernel(sigma: float, /) -> list[float]: ...
def map_levels(pixels: Array, table: Array, out: Array, /) -> None: ...
def blacken_outside(
    crop: Array, image_from_crop: Array, rows: int, cols: int, margin: float, /
) -> None: ...
def mirror(image: Array, /) -> Array: ...
def halve(image: Array, /) -> Array: ...
def sample(image: Array, points: Array, /) -> Array: ...
def pack_pointwise(weights: Array, biases: Array, slopes: Array, /) -> Array: ...

class MobileNet:
    def __init__(self, side: int, stem: Array, /) -> None: ...
    def add_block(self, depthwise: Array, step: int, pointwise: Array, /) -> None: ...
    def run(self, image: Array, mapped_block: int, /) -> tuple[Array, Array]: ...

class PyramidNet:
    def __init__(self, stem: Array, /) -> None: ...
    def add_unit(
        self, source: int, pools: bool, coarser: int | None, pointwise: Array, depthwise: Array, /
    ) -> int: ...
    def run(self, image: Array, levels: Array, /) -> Array: ...

class Opening:
    unit: ClassVar[Opening]
    levels: ClassVar[Opening]
    log_levels: ClassVar[Opening]

class Normalizer:
    def pictures(self, images: Array, /) -> Array: ...
    def responses(self, images: Array, /) -> Array: ...

def close_responses(responses: Array, clip: float, levels_first: bool, /) -> Array: ...
def stretch_only(opening: Opening, /) -> Normalizer: ...
def retinex(surround: float, /) -> Normalizer: ...
def self_quotient(window: int, sigma: float, /) -> Normalizer: ...
def haar_equalizer(gain: float, /) -> Normalizer: ...
def weberfaces(scales: list[tuple[float, int, float, float]], /) -> Normalizer: ...
def difference_of_gaussians(inner: float, outer: float, /) -> Normalizer: ...
def tan_triggs(
    gamma: float, inner: float, outer: float, alpha: float, tau: float, /
) -> Normalizer: ...
def gradientfaces(sigma: float, /) -> Normalizer: ...
def large_and_small_scales(
    first: float, second: float, window: int, percent: float, /
) -> Normalizer: ...

class Metric:
    __members__: ClassVar[dict[str, Metric]]

def fill_hidden(grey: Array, visibility: Array, sigmas: Sequence[float], /) -> Array: ...
def band_contrast(grey: Array, sigma: float, /) -> float: ...
def edge_field(grey: Array, scales: Sequence[Sequence[float]], /) -> Array: ...
def nuisance_projection(
    field: Array,
    patterns: Array,
    rows: int,
    cols: int,
    removed_share: float,
    mirror_share: Array,
    gain: Array,
    /,
) -> tuple[Array, Array]: ...
def inner_products(query: Array, rows: Array, /) -> Array: ...
def quantize(rows: Array, /) -> Array: ...
def code_products(query: Array, codes: Array, /) -> Array: ...
def best_per_person(scores: Array, owners: Array, handicaps: Array, count: int, /) -> Array: ...

class PatchMatcher:
    packed_size: int
    def __init__(
        self,
        rows: int,
        cols: int,
        channels: int,
        stride: int,
        step: int,
        reach_x: int,
        reach_y: int,
        /,
    ) -> None: ...
    def pack(self, face: Array, /) -> Array: ...
    def scores(self, probe: Array, gallery: Array, weights: Array, /) -> Array: ...

def distances(probes: Array, gallery: Array, metric: Metric, /) -> Array: ...
def keep_nearest(block: Array, first_index: int, indices: Array, distances: Array) -> None: ...

class Camera:
    angles: Array
    rotation: Array
    translation: Array
    center: Array
    scale: float
    inverse_distance: float
    def __init__(
        self,
        angles: ArrayLike,
        translation: ArrayLike,
        center: ArrayLike,
        scale: float,
        inverse_distance: float,
        /,
    ) -> None: ...

class SurfaceTree:
    def __init__(self, vertices: Array, triangles: Array, /) -> None: ...
    def nearest(self, points: Array, directions: Array, reach: float, /) -> tuple[Array, Array]: ...

class LandmarkFit:
    camera: Camera
    coefficients: Array
    error: float
    iterations: int
    converged: bool

def project(points: Array, camera: Camera, /) -> Array: ...
def vertex_normals(vertices: Array, triangles: Array, /) -> Array: ...
def rasterize(
    vertices: Array,
    triangles: Array,
    camera: Camera,
    rows: int,
    cols: int,
    cull_back_faces: bool,
    /,
) -> tuple[Array, Array, Array]: ...
def interpolate(
    triangle: Array, barycentric: Array, triangles: Array, attributes: Array, /
) -> Array: ...
def locate(
    triangle: Array,
    barycentric: Array,
    vertices: Array,
    triangles: Array,
    camera: Camera,
    rows: int,
    cols: int,
    resolution: int,
    /,
) -> tuple[Array, Array]: ...
def fit_landmarks(
    mean: Array,
    normals: Array,
    basis: Array,
    landmarks: Array,
    prior: float,
    inverse_distance: float,
    /,
) -> LandmarkFit: ...

class PlsForm:
    nipals: ClassVar[PlsForm]
    simpls: ClassVar[PlsForm]
    canonical: ClassVar[PlsForm]
    svd: ClassVar[PlsForm]

class CcaObjective:
    __members__: ClassVar[dict[str, CcaObjective]]

class Coupling:
    pls: ClassVar[Coupling]
    bilinear: ClassVar[Coupling]
    cca: ClassVar[Coupling]

_Pair = tuple[Array, Array]

def fit_pls(
    x: Array,
    y: Array,
    weights: Array | None,
    form: PlsForm,
    size: tuple[int, float],
    scale: bool,
    stop: tuple[float, int],
    /,
) -> dict[str, Any]: ...
def cross_validate_pls(
    x: Array,
    y: Array,
    weights: Array | None,
    folds: list[tuple[Array, Array | None]],
    components: int,
    scale: bool,
    /,
) -> dict[str, Any]: ...
def fit_cca(
    views: list[Array],
    people: list[list[int]],
    weights: Array | None,
    ridges: list[float],
    objective: CcaObjective,
    size: tuple[int, float],
    correlated_only: bool,
    scale: bool,
) -> tuple[list[_Pair], Array, list[_Pair]]: ...
def fit_bilinear(
    views: list[Array], size: tuple[int, float], scale: bool, /
) -> tuple[list[_Pair], Array, Array, list[Array]]: ...
def fit_lda(
    x: Array,
    labels: Array,
    shrinkage: float | None,
    priors: Array,
    tolerance: float,
    covariance: Array,
    /,
) -> dict[str, Any]: ...
def fit_coupled(
    views: list[Array],
    people: list[list[int]],
    groups: list[tuple[list[int], int]],
    coupling: Coupling,
    size: tuple[int, float],
    ridge: float,
    discriminant: bool,
    shrinkage: float | None,
    adjacent: list[list[int]],
    concurrent: bool,
) -> tuple[list[Array], list[Array], list[list[_Pair]]]: ...
def latent_scores(x: Array, name: str, mean: Array, weights: Array, offset: Array, /) -> Array: ...
def matrix_product(a: Array, b: Array, /) -> Array: ...
def dual_basis(a: Array, /) -> Array: ...

class AlbedoSamples:
    def __init__(self, shape: Array, albedo: Array, noise: Array, /) -> None: ...

class Anchors:
    def __init__(self, shape: Array, lines: Array, /) -> None: ...

class FitLevel:
    def __init__(
        self,
        samples: AlbedoSamples,
        triangle: Array,
        barycentric: Array,
        weights: Array,
        reach: int,
        max_iterations: int,
        /,
    ) -> None: ...

class FitModel:
    def __init__(
        self, shape: Array, triangles: Array, outline: Array, levels: list[FitLevel], /
    ) -> None: ...

class PhotometricPriors:
    def __init__(
        self,
        outline: float,
        shape: float,
        albedo: float,
        inverse_distance: float,
        distance: float,
        /,
    ) -> None: ...

class FitState:
    camera: Camera
    shape: Array
    albedo: Array
    gain: float
    bias: float
    def __init__(
        self, camera: Camera, shape: Array, albedo: Array, gain: float, bias: float, /
    ) -> None: ...

def photometric_system(
    image: Array, samples: AlbedoSamples, weights: Array, landmarks: Anchors, state: FitState, /
) -> Array: ...
def fit_photometric(
    model: FitModel,
    images: Array,
    colours: Array,
    source_from_view: Array,
    landmarks: Anchors,
    priors: PhotometricPriors,
    start: FitState,
    /,
) -> tuple[FitState, float, int, bool]: ...
