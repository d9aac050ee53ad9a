import numpy as np
import pytest
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from crosspose.morphable import Camera, Light, rasterize, render

pytestmark = pytest.mark.usefixtures("several_threads")

SHAPE = 37, 45


def in_camera(vertices, camera):
    turn = Rotation.from_euler("yxz", [camera.yaw, -camera.pitch, -camera.roll], degrees=True)
    return turn.apply(vertices) + np.array([*camera.translation, 0])


def ray_cast(vertices, triangles, camera):
    """Intersects every pixel's ray with every triangle. Also says how near an edge a ray came."""
    points = in_camera(vertices, camera)
    y, x = np.indices(SHAPE)
    origin = np.dstack([x - camera.center[0], camera.center[1] - y, 0 * x]) / camera.scale
    direction = origin / camera.distance - [0, 0, 1]
    depth, index = np.full(SHAPE, np.inf), np.full(SHAPE, -1)
    weights, margin = np.zeros((*SHAPE, 3)), np.full(SHAPE, np.inf)
    for number, (a, b, c) in enumerate(points[triangles]):
        system = np.stack(np.broadcast_arrays(b - a, c - a, -direction), axis=-1)
        u, v, along = np.moveaxis(np.linalg.solve(system, (origin - a)[..., None])[..., 0], -1, 0)
        blend = np.dstack([1 - u - v, u, v])
        hit = (blend.min(axis=2) >= 0) & (along < depth) & (along > -camera.distance)
        depth[hit], index[hit], weights[hit] = along[hit], number, blend[hit]
        margin = np.minimum(margin, np.abs(blend.min(axis=2)))
    return depth, index, weights, margin


@pytest.mark.parametrize("distance", [np.inf, 200])
def test_a_large_raster_holds_the_small_one_at_every_sixteenth_pixel(distance):
    """It is drawn in several bands, and its long spans are shaded another way."""
    random = np.random.default_rng(0)
    vertices = (random.normal(0, 14, (300, 1, 3)) + random.normal(0, 3, (300, 3, 3))).reshape(-1, 3)
    small, large = (
        rasterize(
            vertices,
            np.arange(900).reshape(-1, 3),
            Camera(scale=zoom, center=(22 * zoom, 18 * zoom), distance=distance),
            (36 * zoom + 1, 44 * zoom + 1),
        )
        for zoom in (1, 16)
    )
    same = small.triangle == large.triangle[::16, ::16]
    assert same.mean() > 0.998  # corners are rounded to a share of a pixel
    assert 0.3 < small.mask.mean() < 0.9
    np.testing.assert_allclose(large.depth[::16, ::16][same], small.depth[same], atol=0.03)
    np.testing.assert_allclose(
        large.barycentric[::16, ::16][same], small.barycentric[same], atol=5e-3
    )
    np.testing.assert_allclose(large.barycentric.sum(axis=2), large.mask, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("distance", [np.inf, 200, 25])  # at 25, some lie behind the camera
def test_rasteriser_matches_ray_casting(seed, distance):
    random = np.random.default_rng(seed)
    vertices = (random.normal(0, 14, (30, 1, 3)) + random.normal(0, 7, (30, 3, 3))).reshape(-1, 3)
    triangles = np.arange(90).reshape(-1, 3)
    yaw, pitch, roll = random.uniform(-80, 80, 3)
    camera = Camera(
        yaw=yaw,
        pitch=pitch,
        roll=roll,
        scale=0.9,
        center=(21.3, 17.9),
        translation=(2, -3),
        distance=distance,
    )
    depth, index, weights, margin = ray_cast(vertices, triangles, camera)
    raster = rasterize(vertices, triangles, camera, SHAPE)
    clear = (margin > 1e-5) & (depth > 1 - distance)
    assert clear.mean() > 0.9
    assert (index >= 0).mean() > 0.2
    np.testing.assert_array_equal(raster.triangle[clear], index[clear])
    # Corners are rounded to 1/4096 pixel, which shows on triangles seen edge-on.
    np.testing.assert_allclose(raster.depth[clear], depth[clear], atol=0.03)
    np.testing.assert_allclose(raster.barycentric[clear], weights[clear], atol=5e-3)
    assert np.quantile(np.abs(raster.barycentric - weights)[clear], 0.98) < 1e-4
    # Perspective-correct attributes: the point that a pixel shows projects onto that pixel.
    drawn = clear & raster.mask
    pixels = camera.project(raster.interpolate(vertices)[drawn])
    np.testing.assert_allclose(pixels, np.argwhere(drawn)[:, ::-1], atol=0.01)


def tiling(seed):
    """Triangles that cover the image, with many edges through pixel centres."""
    inside = np.random.default_rng(seed).integers(0, 40, (40, 2))
    points = np.vstack([inside, [[-9, -9], [-9, 60], [60, -9], [60, 60]]])
    return np.column_stack([points * [1, -1], np.zeros(len(points))]), Delaunay(points).simplices


@pytest.mark.parametrize("seed", range(4))
def test_a_shared_edge_is_drawn_exactly_once(seed):
    vertices, triangles = tiling(seed)
    counts = sum(rasterize(vertices, [one], Camera(), SHAPE).mask.astype(int) for one in triangles)
    assert (counts == 1).all()


def test_a_fine_mesh_is_drawn_whole_at_any_size():
    points = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    points = np.vstack([points, [[-2, -2], [-2, 2], [2, -2], [2, 2]]])
    mesh = Delaunay(points)
    vertices = np.column_stack([points * [1, -1], np.zeros(len(points))])
    for half in 3, 40, 301:
        camera = Camera(scale=half, center=(half, half))
        raster = rasterize(vertices, mesh.simplices, camera, (2 * half + 1,) * 2)
        pixels = np.dstack(np.indices(raster.mask.shape)[::-1]) / half - 1
        assert raster.mask.all()
        assert np.mean(raster.triangle == mesh.find_simplex(pixels)) > 0.97
        np.testing.assert_allclose(raster.interpolate(points), pixels, atol=1e-3 / half)


def test_a_white_mesh_on_white_has_no_seam():
    vertices, triangles = tiling(0)
    camera, light = Camera(scale=0.4, center=(9, 7), roll=20), Light(ambient=1)
    picture = render(vertices, triangles, camera, SHAPE, texture=(255, 255, 255), light=light)
    assert (picture == 255).all()


def test_back_faces_and_zero_areas_are_skipped():
    vertices = [[0, 0, 0], [0, -30, 0], [30, 0, 0], [60, 0, 0]]

    def drawn(triangle):
        return rasterize(vertices, [triangle], Camera(), SHAPE, cull_back_faces=True).mask.any()

    assert [drawn(t) for t in ([0, 1, 2], [0, 2, 1], [0, 2, 3], [1, 1, 1])] == [True] + [False] * 3


@pytest.mark.parametrize("triangle", [[0, 1, -1], [0, 1, 3], [0, 1, 2**32 + 2], [0.0, 1.0, 2.0]])
def test_bad_indices_are_refused(triangle):
    with pytest.raises(ValueError, match="triangles"):
        rasterize(np.eye(3), [triangle], Camera(), SHAPE)


def test_a_point_behind_another_surface_is_hidden():
    wall = [[-20, 20, 0], [-20, -20, 0], [20, -20, 0], [20, 20, 0]]
    blade = [[0, 20, 0], [0, -20, 0], [0, -20, 15], [0, 20, 15]]
    quad = np.array([[0, 1, 2], [0, 2, 3]])
    vertices, triangles = np.array(wall + blade), np.vstack([quad, quad + 4])
    front = rasterize(vertices, triangles, Camera(center=(19.5, 4)), (9, 40))
    pixels, visibility = front.locate(vertices, Camera(yaw=45, center=(50, 50)), (100, 100))
    x = np.arange(40) - 19.5
    np.testing.assert_allclose(pixels[4, :, 0], 50 + x * np.sqrt(0.5), atol=1e-3)
    np.testing.assert_allclose(visibility[4, (x < 0) | (x > 16)], np.sqrt(0.5), atol=1e-5)
    assert not visibility[4, (x > 4) & (x < 14)].any()
