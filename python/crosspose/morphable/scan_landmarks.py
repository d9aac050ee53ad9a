"""Finds a scan's 468 landmarks on its renderings, whatever its units and orientation."""

import itertools

import numpy as np

from crosspose._arrays import Array
from crosspose._batches import stop_if_abandoned
from crosspose.errors import FaceError
from crosspose.landmarks import find_faces
from crosspose.morphable.camera import Camera
from crosspose.morphable.mesh import Mesh
from crosspose.morphable.model import MorphableModel
from crosspose.morphable.rasterizer import Raster, rasterize
from crosspose.morphable.renderer import Light, render
from crosspose.morphable.surface import Similarity, triangle_areas

_SIDE = 320
_MIDDLE = (_SIDE - 1) / 2, (_SIDE - 1) / 2
_CLAY = 215, 170, 150
_SEARCH = [(yaw, 0) for yaw in (0, 180, 90, -90)] + [(0, 90), (0, -90)]
_SEARCH += itertools.product((45, -45, 135, -135), (35, -35))
_CLOSE_LOOKS = [(0, 0), (-15, 0), (15, 0), (0, -10), (0, 10)]
_WORST_MATCH = 6  # millimetres from the mean head's landmarks, in the median


def find_scan_landmarks(scan: Mesh) -> Array:
    """FaceMesh's ``(468, 3)`` points on the surface, in the scan's own coordinates."""
    model = MorphableModel.bundled()
    expected = model.landmark_map(468).blend(model.mean)
    low, high = np.quantile(scan.vertices, [0.001, 0.999], axis=0)
    if not (high > low).all():
        raise FaceError("the scan is flat")
    whole = (scan.vertices - (low + high) / 2) * (_SIDE / np.linalg.norm(high - low) * 1.3)
    for yaw, pitch in _SEARCH:
        points = _look(scan, whole, [(yaw, pitch)])
        for views in [(0, 0)], [(0, 0)], _CLOSE_LOOKS:
            if points is not None:
                points = _look(scan, Similarity.between(points, expected)(scan.vertices), views)
        if points is not None:
            errors = np.linalg.norm(Similarity.between(points, expected)(points) - expected, axis=1)
            if np.median(errors) < _WORST_MATCH:
                return points
    raise FaceError("no face found on the scan: give its landmarks")


def facing_outwards(vertices: Array, triangles: Array, camera: Camera) -> Array:
    """The triangles, all reversed if the camera sees mostly their backs."""
    raster = rasterize(vertices, triangles, camera, (_SIDE, _SIDE))
    towards = triangle_areas(vertices, triangles[raster.triangle[raster.mask]]) @ camera.rotation[2]
    return triangles if np.sign(towards).sum() >= 0 else np.ascontiguousarray(triangles[:, ::-1])


def photograph(scan: Mesh, vertices: Array, camera: Camera, light: Light) -> Array:
    """The scan with its vertices moved, in its own colours or else in clay."""
    triangles = facing_outwards(vertices, scan.triangles, camera)
    texture, uv = (_CLAY, None) if scan.texture is None else (scan.texture, scan.uv)
    return render(vertices, triangles, camera, (_SIDE, _SIDE), texture=texture, uv=uv, light=light)


def studio_camera(yaw: float = 0, pitch: float = 0) -> Camera:
    return Camera(yaw=yaw, pitch=pitch, center=_MIDDLE)


def _look(scan: Mesh, vertices: Array, views: list[tuple[int, int]]) -> Array | None:
    """The landmarks' median over the views that show a face."""
    light = Light(0, 25, 0.25 if scan.texture is None else 0.7)
    found = []
    for camera in itertools.starmap(studio_camera, views):
        stop_if_abandoned()
        faces = find_faces(photograph(scan, vertices, camera, light))
        if faces and len(faces[0].landmarks) == 468:
            raster = rasterize(vertices, scan.triangles, camera, (_SIDE, _SIDE))
            found.append(_lift(faces[0].landmarks, raster, scan.vertices))
    return np.median(found, axis=0) if found else None


def _lift(pixels: Array, raster: Raster, vertices: Array) -> Array:
    """The surface point that is drawn nearest to each pixel position."""
    from scipy.spatial import KDTree

    drawn = np.argwhere(raster.mask)[:, ::-1]
    x, y = drawn[KDTree(drawn).query(pixels)[1]].T
    corners = vertices[raster.triangles[raster.triangle[y, x]]]
    return np.einsum("nk,nkc->nc", raster.barycentric[y, x], corners)
