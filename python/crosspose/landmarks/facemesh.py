"""The 468 landmarks of FaceMesh (Kartynnik et al. 2019)."""

import math

import numpy as np

from crosspose._arrays import Array
from crosspose.imaging.warping import Photo, Window, transform_points
from crosspose.landmarks import network
from crosspose.landmarks.detection import Detection

OUTER_EYE_CORNERS = [33, 263]
_NETWORK, _PIXELS = "face_landmark", 192
_MARGIN = 1.5  # the window's side, in faces
_MESH_SIZE, _MESH_RISE = 1.09, 0.035  # of a typical mesh, against the detector's box
_NEAR_PLACE, _NEAR_SIZE, _NEAR_ROLL = 0.03, 0.07, math.radians(3)


def trace(photo: Photo, detection: Detection) -> tuple[Array, float]:
    """The ``(468, 2)`` landmarks of a detected face, and the probability that they are right."""
    guess = detection.window(_MARGIN * _MESH_SIZE)
    rise = _MESH_RISE * guess.side
    guess = guess._replace(
        x=guess.x + rise * math.sin(guess.roll), y=guess.y - rise * math.cos(guess.roll)
    )
    points, probability = _run(photo, guess)
    # The network is most exact on a window cut from its own landmarks.
    own = _window_around(points)
    settled = (
        math.dist(own[:2], guess[:2]) < _NEAR_PLACE * guess.side
        and abs(own.side / guess.side - 1) < _NEAR_SIZE
        and abs(own.roll - guess.roll) < _NEAR_ROLL
    )
    return (points, probability) if settled else _run(photo, own)


def _window_around(points: Array) -> Window:
    x, y = points[OUTER_EYE_CORNERS[1]] - points[OUTER_EYE_CORNERS[0]]
    roll = math.atan2(y, x)
    axes = np.array([[math.cos(roll), math.sin(roll)], [-math.sin(roll), math.cos(roll)]])
    level = axes @ points.T
    low, high = level.min(axis=1), level.max(axis=1)
    x, y = (low + high) / 2 @ axes
    return Window(x, y, _MARGIN * (high - low).max(), roll)


def _run(photo: Photo, window: Window) -> tuple[Array, float]:
    matrix = window.photo_from_crop(_PIXELS)
    crop = photo._warp(matrix, (_PIXELS, _PIXELS))
    face = slice(_PIXELS // 4, -_PIXELS // 4)
    points, logit = network.run(
        _NETWORK, crop, black=0, gamma=network.brightening(crop[face, face])
    )
    points = points.reshape(-1, 3)[:, :2] - 0.5
    return transform_points(matrix, points), network.probability(logit.item())
