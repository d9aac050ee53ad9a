"""Dense, coarse-to-fine registration of a template to a scan (Hu et al., section 3.1.1)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite
from crosspose._batches import stop_if_abandoned
from crosspose._files import FilePath
from crosspose.morphable.mesh import Mesh
from crosspose.morphable.model import LandmarkMap, MorphableModel, unit_vectors
from crosspose.morphable.rasterizer import vertex_normals
from crosspose.morphable.regions import exposed_triangles, in_face
from crosspose.morphable.scan_landmarks import facing_outwards, find_scan_landmarks, studio_camera
from crosspose.morphable.surface import Similarity, Surface, triangle_areas

# Each step's stiffness, and the millimetres within which it looks for the scan.
_MODE_STEPS = 20, 15, 10, 10, 6, 6
_FREE_STEPS = (3000, 15), (1000, 10), (300, 8), (100, 6), (30, 4), (10, 3), (3, 2), (3, 2)
_MODE_PRIOR = 300
_LANDMARK_AREA = 1000  # the square millimetres of surface that all landmarks are worth
_SOLVER_STEPS = 20
_MOST_REPAIRS = 6
_SMALL_AREA = 12  # square millimetres


@dataclass(frozen=True, eq=False)
class Registration:
    """The template's ``vertices`` on the ``scan``, both at the template's position and size.

    ``placement`` took the scan there, and ``placement.undo(vertices)`` is in its own coordinates.
    Over the face, ``error`` is the mean distance to the scan in millimetres, and ``flipped``
    counts the triangles that turned over.
    """

    vertices: Array
    scan: Mesh
    placement: Similarity
    error: float
    flipped: int


def register(
    scan: Mesh | FilePath,
    template: MorphableModel | None = None,
    *,
    landmarks: ArrayLike | None = None,
) -> Registration:
    """Lay the template over a scan in any units and orientation.

    ``landmarks`` are 4, 5, 68 or 468 points in the scan's coordinates; by default they are found
    on its renderings. Where the scan has no surface, the template keeps a plausible shape.
    """
    template = template or MorphableModel.bundled()
    scan = scan if isinstance(scan, Mesh) else Mesh.load(scan)
    if landmarks is None:
        landmarks = find_scan_landmarks(scan)
    points = finite(landmarks, "landmarks", (None, 3))
    marks = template.landmark_map(len(points))
    points, marks = points[marks.used], marks[marks.used]
    placement = Similarity.between(points, marks.blend(template.mean))
    placed = placement(scan.vertices)
    triangles = facing_outwards(placed, scan.triangles, studio_camera())
    problem = _Problem(template, Surface(placed, triangles), marks, placement(points))
    vertices = problem.deform(problem.fit_modes())

    face = problem.samples[problem.in_face]
    distances = problem.scan.distances(face.blend(vertices))
    error = float(np.average(distances, weights=problem.areas[problem.in_face]))
    # The surface settles the pose better than the landmarks did.
    settled = Similarity.between(
        face.blend(vertices), face.blend(template.mean), problem.areas[problem.in_face]
    )
    vertices = settled(vertices)
    placed = settled(placed)
    return Registration(
        vertices,
        replace(scan, vertices=placed, triangles=triangles),
        Similarity.between(scan.vertices, placed),
        error * settled.scale,
        int(problem.flipped(vertices, template.mean).sum()),
    )


class _Problem:
    """Least squares over the distances from the template's samples to the scan's surface."""

    def __init__(
        self, template: MorphableModel, scan: Surface, marks: LandmarkMap, landmarks: Array
    ) -> None:
        self.template, self.scan, self.marks, self.landmarks = template, scan, marks, landmarks
        self.scan_normals = vertex_normals(scan.vertices, scan.triangles)
        exposed = template.triangles[exposed_triangles(template)]
        # A small triangle's centre; a large one's three points that integrate a quadratic exactly.
        areas = np.linalg.norm(triangle_areas(template.mean, exposed), axis=1)
        counts = np.where(areas > _SMALL_AREA, 3, 1)
        weights = np.full((counts.sum(), 3), 1 / 3)
        weights[counts.repeat(counts) == 3] = np.tile(
            np.eye(3) / 2 + 1 / 6, ((counts == 3).sum(), 1)
        )
        self.samples = LandmarkMap(exposed.repeat(counts, axis=0), weights)
        self.areas = (areas / counts).repeat(counts)
        self.in_face = in_face(self.samples.blend(template.mean))
        self.face_triangles = template.triangles[in_face(template.mean[template.triangles].mean(1))]

    def pulls(self, vertices: Array, reach: float) -> tuple[LandmarkMap, Array, Array]:
        """Points of the template, a weighted direction for each, and how far to move along it."""
        points = self.samples.blend(vertices)
        facing = unit_vectors(triangle_areas(vertices, self.samples.vertices))
        nearest = self.scan.nearest(points, facing, reach)
        gaps = nearest.blend(self.scan.vertices) - points
        normals = unit_vectors(nearest.blend(self.scan_normals))
        along = np.einsum("nc,nc->n", gaps, normals)
        # A gap that runs along the surface ends at the rim of the scan, or of a hole in it.
        sideways = np.linalg.norm(gaps - along[:, None] * normals, axis=1)
        good = (np.einsum("nc,nc->n", facing, normals) > 0.5) & (sideways < 0.5 + np.abs(along) / 2)
        roots = (np.sqrt(self.areas) * (1 - (along / reach) ** 2))[good]

        misses = self.landmarks - self.marks.blend(vertices)
        trust = np.sqrt(_LANDMARK_AREA / len(misses) / (1 + (misses**2).sum(axis=1) / 3**2))
        marks, samples = self.marks[np.arange(len(misses)).repeat(3)], self.samples[good]
        return (
            LandmarkMap(
                np.vstack([samples.vertices, marks.vertices]),
                np.vstack([samples.weights, marks.weights]),
            ),
            np.vstack([roots[:, None] * normals[good], np.kron(trust[:, None], np.eye(3))]),
            np.concatenate([roots * along[good], (trust[:, None] * misses).ravel()]),
        )

    def system(self, vertices: Array, reach: float) -> tuple[Any, Array]:
        """The sparse normal equations for a move of all vertices' coordinates."""
        from scipy import sparse

        stop_if_abandoned()
        points, directions, targets = self.pulls(vertices, reach)
        values = points.weights[:, :, None] * directions[:, None]
        columns = 3 * points.vertices[:, :, None] + np.arange(3)
        rows = sparse.csr_array(
            (values.ravel(), columns.ravel(), 9 * np.arange(len(targets) + 1)),
            (len(targets), vertices.size),
        )
        return (rows.T @ rows).tocsr(), rows.T @ targets

    def fit_modes(self) -> Array:
        """The coarsest level: the template's own modes, and any affine change."""
        mean = self.template.mean.astype(float)
        affine = np.einsum("vk,cd->kcvd", np.c_[mean / 10, np.full(len(mean), 30)], np.eye(3))
        modes = np.vstack([self.template.basis, affine.reshape(12, -1, 3)]).reshape(-1, mean.size)
        coefficients, vertices = np.zeros(len(modes)), mean
        for reach in _MODE_STEPS:
            matrix, pull = self.system(vertices, reach)
            coefficients += np.linalg.solve(
                modes @ (matrix @ modes.T) + _MODE_PRIOR * np.eye(len(modes)),
                modes @ pull - _MODE_PRIOR * coefficients,
            )
            vertices = mean + (coefficients @ modes).reshape(-1, 3)
        return vertices

    def deform(self, start: Array) -> Array:
        """Every vertex moves, held to its neighbours by springs that weaken step by step."""
        from scipy import sparse

        mean = self.template.mean
        edges = _springs(mean, self.template.triangles)
        lengths = np.linalg.norm(np.subtract(*mean[edges.T]), axis=1)
        strengths = 3 / np.maximum(lengths, 1e-4)
        differences = sparse.csr_array(
            (np.tile([1.0, -1.0], len(edges)), edges.ravel(), 2 * np.arange(len(edges) + 1)),
            (len(edges), len(mean)),
        )
        vertices, rest = start, differences @ (start - mean)
        for step, (stiffness, reach) in enumerate(_FREE_STEPS + _FREE_STEPS[-1:] * _MOST_REPAIRS):
            folded = np.zeros(len(mean), bool)
            folded[self.face_triangles[self.flipped(vertices, mean)]] = True
            if step >= len(_FREE_STEPS) and not folded.any():
                break
            # Around a fold, the springs stiffen and go back to the template's own shape.
            strengths[folded[edges].any(axis=1)] *= 4
            stretch = differences @ (vertices - mean)
            rest[folded[edges].all(axis=1)] = 0
            weighted = differences.T * (stiffness * strengths)
            matrix, pull = self.system(vertices, reach)
            move = _solve(
                matrix, weighted @ differences, pull - (weighted @ (stretch - rest)).ravel()
            )
            vertices = vertices + move.reshape(-1, 3)
        return vertices

    def flipped(self, vertices: Array, mean: Array) -> Array:
        before, after = (triangle_areas(shape, self.face_triangles) for shape in (mean, vertices))
        return np.einsum("nc,nc->n", before, after) < 0


def _solve(matrix: Any, springs: Any, pull: Array) -> Array:
    """Conjugate gradients, preconditioned by the much smaller system that treats axes alike."""
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg, splu

    alike = (matrix[::3, ::3] + matrix[1::3, 1::3] + matrix[2::3, 2::3]) / 10
    factors = splu(
        sparse.csc_array(alike + springs + 1e-6 * sparse.eye(springs.shape[0])),
        "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    whole = LinearOperator(
        matrix.shape, lambda x: matrix @ x + (springs @ x.reshape(-1, 3)).ravel()
    )
    inverse = LinearOperator(matrix.shape, lambda x: factors.solve(x.reshape(-1, 3)).ravel())
    return cg(whole, pull, maxiter=_SOLVER_STEPS, M=inverse)[0]


def _springs(vertices: Array, triangles: Array) -> Array:
    """The mesh's edges, with ties across seams and from loose parts, such as eyes, to the rest."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    edges = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    graph = coo_array((np.ones(len(edges)), edges.T), (len(vertices),) * 2)
    parts = connected_components(graph, directed=False)[1]
    is_main = parts == np.bincount(parts).argmax()
    main, loose = np.flatnonzero(is_main), np.flatnonzero(~is_main)
    ties = np.column_stack([loose, main[KDTree(vertices[main]).query(vertices[loose])[1]]])
    seams = KDTree(vertices).query_pairs(1e-4, output_type="ndarray")
    return np.unique(np.sort(np.vstack([edges, ties, seams]), axis=1), axis=0)
