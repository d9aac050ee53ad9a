"""The Surrey mean face (3,448 vertices), turned by 30 degrees and filling the image."""

import os
from functools import cache, partial

import numpy as np

from crosspose.morphable import Camera, rasterize, read_shapes
from harness import DATA, Case, Rival, Row, Unavailable

VERTEX_SHADER = """#version 330
in vec3 position, colour;
out vec3 blended;
uniform mat4 clip_from_model;
void main() { gl_Position = clip_from_model * vec4(position, 1); blended = colour; }"""
FRAGMENT_SHADER = """#version 330
in vec3 blended;
out vec4 pixel;
void main() { pixel = vec4(blended, 1); }"""


@cache
def llvmpipe():
    import moderngl

    os.environ.update(LP_NUM_THREADS="0", EGL_PLATFORM="surfaceless", LIBGL_ALWAYS_SOFTWARE="1")
    try:
        context = moderngl.create_context(standalone=True, backend="egl")
    except Exception as error:  # it has no narrower type
        raise Unavailable(f"needs Mesa's EGL: {error}") from error
    if "llvmpipe" not in context.info["GL_RENDERER"]:
        raise Unavailable(f"needs llvmpipe, not {context.info['GL_RENDERER']}")
    context.enable(moderngl.DEPTH_TEST)
    return context


def with_opengl(vertices, triangles, camera, shape):
    """Its quickest job: vertex colours into bytes. We return five times as much for each pixel."""
    context, (rows, cols) = llvmpipe(), shape
    program = context.program(VERTEX_SHADER, FRAGMENT_SHADER)
    matrix = np.eye(4)
    gains = 2 * camera.scale / cols, -2 * camera.scale / rows, -1 / 500
    matrix[:3, :3] = np.diag(gains) @ camera.rotation
    program["clip_from_model"].write(matrix.T.astype(np.float32).tobytes())
    positions = vertices.astype(np.float32)
    buffer = context.buffer(positions)
    colours = np.random.default_rng(0).random(vertices.shape, np.float32)
    inputs = [(buffer, "3f", "position"), (context.buffer(colours), "3f", "colour")]
    mesh = context.vertex_array(program, inputs, context.buffer(triangles))
    target = context.texture((cols, rows), 4)
    frame = context.framebuffer(target, context.depth_renderbuffer((cols, rows)))
    shown = np.empty((*shape, 4), np.uint8)

    def draw():
        frame.use()
        frame.clear()
        buffer.write(positions)
        mesh.render()
        frame.read_into(shown, components=4)
        return shown

    def differing_share(raster, pixels):
        return np.mean(np.abs(255 * raster.interpolate(colours) - pixels[..., :3]).max(axis=2) > 8)

    # Its corners are rounded to 1/256 pixel, and ours to 1/4096.
    return Rival("llvmpipe", draw, differing_share, 0.01)


def with_numpy(vertices, triangles, camera, shape):
    """Tests every pixel of every triangle's box at once, and keeps the nearest in each pixel."""
    turned = vertices @ camera.rotation.T
    x, y = (camera.scale * turned[:, :2] * [1, -1] + camera.center).T[:, triangles.T]
    left, top = (np.ceil(v.min(axis=0)).clip(0).astype(int) for v in (x, y))
    width = (np.floor(x.max(axis=0)).clip(max=shape[1] - 1).astype(int) + 1 - left).clip(0)
    height = (np.floor(y.max(axis=0)).clip(max=shape[0] - 1).astype(int) + 1 - top).clip(0)
    areas = width * height
    owner = np.repeat(np.arange(len(triangles)), areas)
    row, col = np.divmod(np.arange(len(owner)) - (areas.cumsum() - areas)[owner], width[owner])
    row, col = row + top[owner], col + left[owner]
    dx, dy = x[:, owner] - col, y[:, owner] - row
    weights = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dx[[2, 0, 1]] * dy[[1, 2, 0]]
    weights /= weights.sum(axis=0)
    inside = (weights >= 0).all(axis=0)
    owner, pixel = owner[inside], (row * shape[1] + col)[inside]
    depth = -(weights[:, inside] * turned[triangles[owner].T, 2]).sum(axis=0)
    nearest, shown = np.full(shape, np.inf).ravel(), np.zeros(shape, np.int32)
    np.minimum.at(nearest, pixel, depth)
    won = depth == nearest[pixel]
    shown.flat[pixel[won]] = owner[won] + 1
    return shown


def differing_share(raster, shown):
    return np.mean(raster.triangle + 1 != shown)


def raster_case(rows, cols):
    vertices, _, triangles = read_shapes(DATA.path("models/surrey/sfm_shape_3448.bin"))
    vertices = (vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2).astype(float)
    scale = min(rows, cols * 142 / 120) / np.ptp(vertices[:, 1])
    camera = Camera(yaw=30, scale=scale, center=((cols - 1) / 2, (rows - 1) / 2))
    scene = vertices, triangles.copy(), camera, (rows, cols)
    return Case(
        partial(rasterize, *scene),
        with_opengl(*scene),
        Rival("NumPy", partial(with_numpy, *scene), differing_share, 0.001),
        traffic=vertices.nbytes + triangles.nbytes + 20 * rows * cols,
    )


def row(rows, cols, target=None):
    return Row(f"Rasteriser, {rows:,} x {cols:,}", partial(raster_case, rows, cols), target)


ROWS = [row(142, 120, 4), row(512, 512, 2)]
SIZES = [row(45, 37), row(333, 251), row(1619, 1621)]
