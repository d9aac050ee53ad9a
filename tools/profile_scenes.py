"""Pictures that teach the profile fit: London's photos, turned and relit, and painted heads."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from crosspose._arrays import Array
from crosspose.faces import profile_fit
from crosspose.imaging.filters import gaussian_blur
from crosspose.imaging.warping import Photo, Window, sample, transform_points
from crosspose.morphable import Camera, Fit, Light, MorphableModel, rasterize, render
from occluders import KINDS, occluded
from painted_heads import SIDE, noise, turned_head

_SCALE = 0.75  # pixels to a millimetre
_WINDOW_ERROR = 11, 9, 0.13, 12  # millimetres across and down, the log of the scale, and degrees


class Scene(NamedTuple):
    """A head that faces right. ``opacity`` is uint8 RGB too, and ``mesh`` is in millimetres."""

    pixels: Array
    opacity: Array
    camera: Camera
    mesh: Array


class Portrait:
    """A studio photo of a head that faces right, cut from its backdrop."""

    def __init__(self, pixels: Array, head: Fit) -> None:
        self.head = head
        raster = rasterize(head.vertices, head.model.triangles, head.camera, pixels.shape[:2])
        pale = (np.ptp(pixels, axis=2) < 16) & (pixels.min(axis=2) > 165)
        pale &= ~ndimage.binary_erosion(raster.mask, iterations=6)
        person = ndimage.binary_erosion(ndimage.binary_opening(~pale))
        # Colours continue past the outline, so that no backdrop lands on a turned head.
        core = ndimage.binary_erosion(person)
        nearest = ndimage.distance_transform_edt(~core, return_distances=False, return_indices=True)
        self.pixels = pixels[tuple(nearest)]
        self.opacity = gaussian_blur(person.astype(np.float32), 0.7)
        face = raster.interpolate(head.model.mean[:, 2]) > 45
        self.surround = self.opacity * ~ndimage.binary_dilation(face, iterations=10)

    def as_taken(self) -> Scene:
        return _scene(self.pixels, self.opacity, self.head.camera, self.head.vertices)

    def turned(self, random: np.random.Generator) -> Scene:
        """Another view and light of a changed head, with the near half's colours on both halves."""
        model, own = self.head.model, self.head.camera
        change = random.uniform(0.2, 0.9) * random.standard_normal(len(model.basis))
        vertices = self.head.vertices + model.shape(change) - model.mean
        camera = Camera(
            yaw=random.uniform(max(own.yaw - 40, 25), min(own.yaw + 50, 105)),
            pitch=random.normal(0, 12),
            scale=_SCALE,
            center=(SIDE * 0.4, SIDE * 0.47),
            distance=1 / random.uniform(1e-4, 1e-3),
        )
        near = self.head.vertices.copy()
        near[:, 0] = -np.abs(near[:, 0])
        raster = rasterize(vertices, model.triangles, camera, (SIDE, SIDE))
        colours = sample(self.pixels, raster.interpolate(own.project(near)))
        if random.random() < 0.2:
            colours *= _beard(raster.interpolate(model.mean), random)[..., None]
        light = Light(random.normal(15, 50), random.normal(25, 28), random.uniform(0.1, 1) ** 2)
        lit = render(vertices, model.triangles, camera, (SIDE, SIDE), light=light)[..., :1] / 180

        # The rest of the photo turns as a flat card through the head.
        card = 100 * np.vstack([np.zeros(3), own.rotation[:2]])
        corners = np.column_stack([camera.project(card), np.ones(3)])
        matrix = np.linalg.solve(corners, own.project(card)).T
        places = transform_points(matrix, np.indices((SIDE, SIDE))[::-1].transpose(1, 2, 0))
        pixels = np.where(raster.mask[..., None], colours * lit, sample(self.pixels, places))
        opacity = np.maximum(raster.mask, sample(self.surround, places))
        return _scene(pixels, gaussian_blur(opacity, 0.5), camera, vertices)


def painted(seed: int) -> Scene:
    pixels, camera, coefficients = turned_head(seed, (-15 if seed % 3 == 0 else 35, 105))
    vertices = MorphableModel.bundled().shape(coefficients)
    return _scene(pixels, np.ones((SIDE, SIDE)), camera, vertices)


def covered(scene: Scene, random: np.random.Generator) -> Scene:
    """Now and then with glasses or a mask."""
    if random.random() > 0.15:
        return scene
    kind = random.choice(KINDS, p=[0.55, 0.35, 0.1])
    seed = random.integers(1 << 30)
    pixels, opacity = (
        occluded(picture, scene.camera, scene.mesh, kind, np.random.default_rng(seed))
        for picture in (scene.pixels, np.zeros_like(scene.pixels))
    )
    solid = np.where(opacity.any(axis=2, keepdims=True), np.uint8(255), scene.opacity)
    return scene._replace(pixels=pixels, opacity=solid)


def clutter(random: np.random.Generator) -> Photo:
    """Overlapping shapes of all sizes (the dead-leaves model), in or out of focus."""
    canvas = Image.new("RGB", (SIDE, SIDE), _colour(random))
    draw = ImageDraw.Draw(canvas)
    for size in np.sort(6 / random.uniform(0.04, 1, random.choice([0, 6, 40, 200])))[::-1]:
        middle = random.uniform(0, SIDE, 2)
        if random.random() < 0.5:
            draw.circle(middle.tolist(), size, _colour(random))
        else:
            draw.polygon(random.normal(middle, 2 * size, (3, 2)).ravel().tolist(), _colour(random))
    planes = np.asarray(canvas, np.float32).transpose(2, 0, 1)
    planes = gaussian_blur(planes, random.uniform(0.5, 2) ** 2)
    planes *= np.exp(random.uniform(0, 0.15) * noise(random, SIDE, random.uniform(1, 8)))
    return Photo(_bytes(planes.transpose(1, 2, 0)))


def example(scene: Scene, backdrops: list[Photo], random: np.random.Generator) -> tuple[Array, ...]:
    """A badly placed window's pixels, which of them lie in the photo, and its points."""
    side, camera, spread = profile_fit.SIDE, scene.camera, random.choice([0.4, 1])
    *shift, zoom, roll = spread * random.normal(0, _WINDOW_ERROR)
    guess = replace(
        camera,
        yaw=abs(camera.yaw),
        center=tuple(camera.center + camera.scale * np.array(shift)),
        scale=camera.scale * np.exp(zoom),
        roll=camera.roll + roll,
    )
    matrix, shape = profile_fit.window(guess), (side, side)
    points = camera.project(scene.mesh[profile_fit.POINTS])
    points = (points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T

    def patch() -> Array:
        place = *random.uniform(70, SIDE - 70, 2), random.uniform(60, 160), random.uniform(0, 7)
        photo = backdrops[random.integers(len(backdrops))]
        return photo.crop(Window(*place).photo_from_crop(side), shape)

    pixels, opacity = (Image.fromarray(Photo(p).crop(matrix, shape)) for p in scene[:2])
    picture = Image.composite(pixels, Image.fromarray(patch()), opacity.getchannel(0))
    cover = Image.new("L", shape)
    if random.random() < 0.25:  # a hand or a microphone
        corners = random.normal(random.uniform(0, side, 2), 16, (4, 2))
        ImageDraw.Draw(cover).polygon(corners.ravel().tolist(), 255)
    if random.random() < 0.2:  # a hat or a fringe
        x, y = points[21] + random.uniform([-5, -18], [35, 0])
        ImageDraw.Draw(cover).polygon([x, y, 0, y + random.uniform(-10, 35), 0, 0, x - 25, 0], 255)
    if random.random() < 0.2:  # long hair
        top, bottom = points[0, 0] + random.uniform(-10, 20, 2)
        ImageDraw.Draw(cover).polygon([0, 0, top + 10, 0, bottom - 5, side, 0, side], 255)
    if cover.getbbox():
        picture.paste(Image.fromarray(patch()), cover)

    inside = Image.new("L", shape, 1)
    if random.random() < 0.6:  # a tight crop
        low = points.min(axis=0) - random.uniform([0, -8], [40, 20])
        high = points.max(axis=0) + random.uniform(-2, [25, 15])
        box = np.array([low, [high[0], low[1]], high, [low[0], high[1]]]) - side / 2
        turn = np.exp(1j * random.normal(0, 0.15))
        outline = (box @ [1, 1j] * turn).view(float) + side / 2
        inside = Image.new("L", shape)
        ImageDraw.Draw(inside).polygon(outline.tolist(), 1)
    return np.asarray(picture), np.asarray(inside), points.astype(np.float32)


def _scene(pixels: Array, opacity: Array, camera: Camera, vertices: Array) -> Scene:
    mesh = MorphableModel.bundled().landmark_map(468).blend(vertices)
    return Scene(_bytes(pixels), _bytes(np.dstack([255 * opacity] * 3)), camera, mesh)


def _beard(places: Array, random: np.random.Generator) -> Array:
    """The share of the light that is left at each of these places on the mean head."""
    x, y, z = np.moveaxis(places, -1, 0)
    share = ((-28 + random.uniform(0, 0.7) * (abs(x) - 25).clip(0) - y) / 8).clip(0, 1)
    share *= (np.hypot(x / 26, (y + 45) / 9) - 0.8).clip(0, 0.4) / 0.4 * (z / 15).clip(0, 1)
    return 1 - (share * random.uniform(0.3, 0.85) * (1 + 0.2 * noise(random, SIDE, 0.7))).clip(0, 1)


def _colour(random: np.random.Generator) -> tuple[int, ...]:
    tint = np.exp(random.uniform(0, 0.7) * random.standard_normal(3))
    return tuple(_bytes(255 * random.random() ** 1.5 * tint).tolist())


def _bytes(levels: Array) -> Array:
    return np.ascontiguousarray(levels.clip(0, 255), np.uint8)
