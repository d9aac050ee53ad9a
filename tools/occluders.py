"""Paints glasses and masks on faces, to measure how alike they make strangers look."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from crosspose._arrays import Array
from crosspose.morphable import Camera

KINDS = "glasses", "sunglasses", "mask"
_ENLARGED = 3  # against jagged outlines
_MASK_COLOURS = (150, 195, 225), (240, 240, 240), (25, 25, 28), (120, 170, 160), (40, 50, 90)


def occluded(
    pixels: Array, camera: Camera, mesh: Array, kind: str, random: np.random.Generator
) -> Array:
    """``mesh`` has FaceMesh's 468 points on the head that ``camera`` shows, in millimetres."""
    picture = Image.fromarray(pixels).convert("RGBA")
    layer = Image.new("RGBA", (_ENLARGED * picture.width, _ENLARGED * picture.height))
    draw = ImageDraw.Draw(layer)

    def flat(points: Array) -> Array:
        return _ENLARGED * (camera.project(points) + 0.5)

    def line(points: Array, colour: tuple[int, ...], millimetres: float) -> None:
        width = max(round(_ENLARGED * camera.scale * millimetres), 1)
        draw.line(flat(points).ravel().tolist(), colour, width, "curve")

    colour: tuple[int, ...]
    if kind == "mask":
        top = mesh[195, 1] + random.uniform(-4, 9) - 0.15 * abs(mesh[:, 0])
        covered = flat(mesh[mesh[:, 1] < top] * 1.03)
        colour = _MASK_COLOURS[random.integers(len(_MASK_COLOURS))]
        draw.polygon(covered[ConvexHull(covered).vertices].ravel().tolist(), colour)
        for drop in range(1, random.choice([1, 4])):  # pleats
            across = np.linspace(-45, 45, 9)
            height, depth = mesh[1, 1] - 14 * drop + 0 * across, mesh[1, 2] - 8 - across**2 / 55
            line(np.column_stack([across, height, depth]), tuple(c * 4 // 5 for c in colour), 1.5)
    else:
        eye, turn = mesh[[263, 362]].mean(axis=0), np.linspace(0, 2 * np.pi, 41)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        shape = np.sign(circle) * abs(circle) ** random.uniform(0.35, 0.9)
        outline = shape * random.uniform([23, 14], [28, 21]) + eye[:2] + [1, -3]
        rim = np.column_stack([outline, np.full(len(turn), mesh[168, 2] + 6)])
        colour, width = (*random.integers(5, 45, 3).tolist(), 255), random.uniform(2.5, 5)
        for side in np.array([[1, 1, 1], [-1, 1, 1]]):
            if kind == "sunglasses":
                draw.polygon(flat(rim * side).ravel().tolist(), (*colour[:3], 240))
            line(rim * side, colour, width)
            line(np.array([rim[18], rim[18] * [0, 1, 1]]) * side, colour, width)
            if camera.yaw * side[0] < 5:  # the other arm is behind the head
                line(np.array([rim[2], mesh[356] + [3, 0, 0]]) * side, colour, width)
    return np.asarray(Image.alpha_composite(picture, layer.reduce(_ENLARGED)).convert("RGB"))
