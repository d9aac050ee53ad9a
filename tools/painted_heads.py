"""Turned heads with painted features, hair and clutter. No photo or learned albedo takes part."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from crosspose._arrays import Array
from crosspose.filters import gaussian_blur
from crosspose.morphable import Camera, Light, MorphableModel, rasterize, render
from crosspose.morphable.albedo import surface_raster

SIDE, MAP = 240, 256
# Lines through FaceMesh's points, on one half of the face.
BROW, UPPER_LID, LOWER_LID = (
    [55, 65, 52, 53, 46],
    [133, 157, 159, 161, 33],
    [133, 154, 145, 163, 33],
)
LIPS, LIP_LINE = [0, 37, 39, 40, 61, 91, 181, 84, 17], [13, 82, 80, 78, 61]
NOSTRIL, FOLD = [20, 60, 75], [129, 203, 206, 216, 212]


def surface_map() -> Array:
    albedo = MorphableModel.bundled().albedo
    assert albedo is not None
    return albedo.uv


@cache
def texels() -> tuple[Array, dict[str, Array]]:
    """Each texel's place on the mean head, with x made negative, and its distances to features."""
    model = MorphableModel.bundled()
    places = surface_raster(model, surface_map(), (MAP, MAP)).interpolate(model.mean)
    places[..., 0] = -np.abs(places[..., 0])
    mesh = model.landmark_map(468).blend(model.mean)

    def line(points: list[int], lift: float = 0) -> Array:
        along = np.linspace(0, len(points) - 1, 60)
        path = np.array([np.interp(along, range(len(points)), a) for a in mesh[points].T]).T
        return KDTree(path * [1, 1, 0.5] + [0, lift, 0]).query(places * [1, 1, 0.5])[0]

    def inside(points: list[int]) -> Array:
        canvas = Image.new("F", (400, 600))
        ImageDraw.Draw(canvas).polygon((mesh[points, :2] * [-4, 4] + [0, 400]).ravel().tolist(), 1)
        x, y = np.moveaxis(places[..., :2] * [-4, 4] + [0, 400], -1, 0).astype(int)
        return np.asarray(canvas)[y.clip(0, 599), x.clip(0, 399)] * (places[..., 2] > 55)

    pupil = mesh[[159, 145], :2].mean(axis=0)
    return places, {
        **{f"brow{lift}": line(BROW, lift) for lift in range(6)},
        "lashes": line(UPPER_LID),
        "lower lid": line(LOWER_LID),
        "crease": line(UPPER_LID, 4),
        "lip line": line(LIP_LINE),
        "nostril": line(NOSTRIL),
        "fold": line(FOLD),
        "eye": inside(UPPER_LID + LOWER_LID[::-1]),
        "lips": gaussian_blur(inside(LIPS), 0.7),
        "pupil": np.linalg.norm(places[..., :2] - pupil, axis=-1),
    }


def noise(random: np.random.Generator, side: int, sigma: float) -> Array:
    values = gaussian_blur(random.standard_normal((side, side), np.float32), sigma)
    return (values - values.mean()) / values.std()


def paint(random: np.random.Generator) -> tuple[Array, Array, Array]:
    """A colour map, and the colours of its skin and hair."""
    places, to = texels()
    x, y, z = np.moveaxis(places, -1, 0)
    between = random.uniform
    skin = between(70, 245) * np.array([1, between(0.68, 0.85), between(0.55, 0.75)])
    hair = between(0.1, 1) ** 2 * between(100, 220) * np.array([1, 0.8, between(0.4, 0.8)])
    grain, blotches = noise(random, MAP, 0.7), noise(random, MAP, 5)
    texture = skin * np.exp(between(0, 0.04) * grain + between(0, 0.06) * blotches)[..., None]

    def coat(share: Array, colour: Array) -> None:
        texture[:] += share.clip(0, 1)[..., None] * (colour - texture)

    def stroke(name: str, width: float) -> Array:
        return np.exp(-((to[name] / width) ** 2))

    coat(to["lips"] * between(0.2, 1), skin * [0.85, 0.6, 0.7])
    coat(to["eye"], between(0.5, 1) * (skin.mean() + np.full(3, 40)))
    coat(to["eye"] * (to["pupil"] < 6), between(15, 70, 3))
    for name, width, most in [
        ("lashes", between(1, 2.5), 1.3),
        ("lower lid", 1, 0.6),
        ("crease", 1.2, 0.4),
        ("lip line", 1.2, 1),
        ("nostril", 2, 1),
        ("fold", 2, 0.2),
    ]:
        coat(stroke(name, width) * between(0.2, 1) * most, skin * 0.15)
    brow = stroke(f"brow{random.integers(6)}", between(2, 4.5))
    coat(brow * between(0.3, 1.3) * (1 + 0.3 * grain), hair * 0.7)
    if random.random() < 0.3:
        beard = (-28 + 0.5 * (-x - 25).clip(0) * between(0, 1.5) - y) / 8
        beard = beard.clip(0, 1) * (1 - to["lips"]) * (z > 10)
        coat(beard * between(0.2, 1) * (1 + 0.4 * grain), hair)
    if random.random() < 0.92:
        temple, ear = between(25, 60), between(-60, 35)
        line = np.interp(
            z, [-25, -10, 15, temple, temple + 25], [-60, ear, ear, 45, between(45, 95)]
        )
        coat((y - line + 5 * blotches) / 4, hair * np.exp(0.25 * grain)[..., None])
    return texture, skin, hair


def backdrop(random: np.random.Generator, camera: Camera, skin: Array, hair: Array) -> Array:
    """Clutter, and the hair and body that lie beyond the mesh."""
    canvas = Image.new("RGB", (SIDE, SIDE), tuple(random.integers(10, 256, 3).tolist()))
    draw = ImageDraw.Draw(canvas)
    for _ in range(random.choice([0, 0, 3, 12])):
        corners = random.uniform(-SIDE / 2, 1.5 * SIDE, 6).tolist()
        draw.polygon(corners, tuple(random.integers(0, 256, 3).tolist()))

    def disc(centre: Array, radius: float, colour: Array) -> None:
        place = camera.project([centre])[0].tolist()
        draw.circle(place, radius * camera.scale, tuple(colour.astype(int).tolist()))

    for _ in range(random.choice([0, 4, 12])):
        disc(random.normal([15, 35, -15], [30, 35, 20]), random.uniform(30, 70), hair)
    for drop in range(-90, -190, -15):
        disc(np.array([0, drop, -15]), 52, skin * 0.8)
    disc(random.normal([0, -235, -20], 20), 110, random.uniform(0, 255, 3))
    return np.asarray(canvas) * np.exp(random.uniform(0, 0.1) * noise(random, SIDE, 2))[..., None]


def turned_head(seed: int, yaws: tuple[float, float] = (22, 102)) -> tuple[Array, Camera, Array]:
    """A picture of a head that faces right, with its camera and shape coefficients."""
    random, model = np.random.default_rng(seed), MorphableModel.bundled()
    coefficients = random.standard_normal(len(model.basis))
    vertices = model.shape(coefficients)
    # Real ears and jaws lie further back, and vary more, than the model's.
    behind = (60 - vertices[:, 2]).clip(0, 60) / 60
    vertices += behind[:, None] * random.normal([0, 0, -6], [0, 4, 6])
    camera = Camera(
        yaw=random.uniform(*yaws),
        pitch=random.normal(0, 13),
        roll=random.normal(0, 10),
        scale=random.uniform(0.7, 0.85),
        center=(SIDE * 0.35, SIDE * 0.45),
    )
    texture, skin, hair = paint(random)
    light = Light(random.normal(15, 35), random.normal(25, 22), random.uniform(0.1, 0.7))
    scene = vertices, model.triangles, camera, (SIDE, SIDE)
    head = render(*scene, texture=texture, uv=surface_map(), light=light)
    picture = np.where(
        rasterize(*scene).mask[..., None], head, backdrop(random, camera, skin, hair)
    )
    planes = gaussian_blur(picture.transpose(2, 0, 1).astype("f4"), random.uniform(0.5, 1.3))
    picture = planes.transpose(1, 2, 0)
    if random.random() < 0.2:
        picture = picture.mean(axis=2, keepdims=True).repeat(3, axis=2)
    grain = random.uniform(0, 2) * random.standard_normal((SIDE, SIDE, 1), np.float32)
    picture = picture * random.uniform(0.5, 1.25) + grain
    return picture.clip(0, 255).astype(np.uint8), camera, coefficients
