"""Face crops registered on fiducial points (section 4.3), and the pose estimate of section 4.5."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, flag, real_number, whole_pair
from crosspose.imaging.reading import ImageSource, grey_levels
from crosspose.imaging.warping import MAX_SIDE, Photo, as_photo
from crosspose.landmarks.schemes import checked_landmarks, from_mesh
from crosspose.morphable.camera import Camera
from crosspose.morphable.model import MorphableModel

_DETECTOR_POINTS = 6  # the four fiducials, then the ears
_FIDUCIALS_AMONG = {
    4: [[0], [1], [2], [3]],
    5: [[0], [1], [2], [3, 4]],
    6: [[0], [1], [2], [3]],
    68: [[36, 39], [42, 45], [30], [51, 57]],
}
_PIVOT_DEPTH = 40  # millimetres behind the fiducials; it keeps a profile's cheek in the crop
_LEAST_FIT = 0.25  # the share of the points' spread that the template must explain
_STIFFNESS = 0.02  # of the pull towards a similarity, relative to the points' spread


def fiducial_points(landmarks: ArrayLike) -> Array:
    """The image-left eye, the other eye, the nose tip and the mouth, from any landmark scheme."""
    return _fiducials(landmarks, "landmarks")


def crop_face(
    image: ImageSource | Photo,
    landmarks: ArrayLike,
    yaw: float = 0,
    pitch: float = 0,
    *,
    shape: tuple[int, int] = (48, 40),
    height: float = 170,
    affine: bool = False,
) -> Array:
    """A float32 grey crop from 0 to 1, in which the landmarks lie where a mean head's would.

    ``yaw`` and ``pitch`` are those of the view, the same for everyone in it. The crop covers
    ``height`` millimetres. The detector's six points are all used; other schemes are reduced to
    `fiducial_points`. The map is a similarity. With ``affine`` it is the paper's, which turns
    an error of pose into shear and so recognises less well.
    """
    points = checked_landmarks(landmarks)
    if len(points) != _DETECTOR_POINTS:
        points = fiducial_points(points)
    rows, cols = whole_pair(shape, "shape", 1, MAX_SIDE)
    camera = Camera(
        yaw=yaw,
        pitch=pitch,
        scale=rows / real_number(height, "height", positive=True),
        center=((cols - 1) / 2, (rows - 1) / 2),
    )
    template = camera.project(_mean_head(len(points)))
    photo_from_crop = _register(template, points, flag(affine, "affine"))
    return grey_levels(as_photo(image).crop(photo_from_crop, (rows, cols))) / np.float32(255)


def estimate_yaw(frontal: ArrayLike, turned: ArrayLike) -> float:
    """The turn in degrees between one person's landmarks in a frontal photo and in another.

    Its cosine is how much the eyes have drawn together, measured against the distance from nose
    to mouth. It is positive if the nose has moved towards image-right.
    """
    (width, lean), (turned_width, turned_lean) = (
        _proportions(_fiducials(points, name), name)
        for points, name in ((frontal, "frontal"), (turned, "turned"))
    )
    if width == 0:
        raise ValueError("frontal must have its eyes apart")
    turn = np.degrees(np.arccos(min(turned_width / width, 1)))
    return float(np.copysign(turn, turned_lean - lean))


def _fiducials(landmarks: ArrayLike, name: str) -> Array:
    points = checked_landmarks(landmarks)
    if len(points) == 468:
        return from_mesh(points, 4)
    if len(points) not in _FIDUCIALS_AMONG:
        raise ValueError(f"{name} must number 4, 5, 6, 68 or 468 points, not {len(points)}")
    return np.array([points[group].mean(axis=0) for group in _FIDUCIALS_AMONG[len(points)]])


def _proportions(points: Array, name: str) -> tuple[float, float]:
    """Eye distance over nose-mouth distance, and the nose's offset from the face's midline."""
    left, right, nose, mouth = points @ [1, 1j]
    eyes = (left + right) / 2
    if nose == mouth or eyes == mouth:
        raise ValueError(f"{name} must have the mouth apart from the nose and the eyes")
    return abs(right - left) / abs(nose - mouth), -((nose - eyes) / (mouth - eyes)).imag


@cache
def _mean_head(count: int) -> Array:
    """The bundled head's landmarks, about the point that stays at the crop's centre."""
    model = MorphableModel.bundled()
    points = model.landmark_map(count).blend(model.mean).astype(np.float64)
    return points - points[:4].mean(axis=0) + [0, 0, _PIVOT_DEPTH]


def _register(template: Array, points: Array, affine: bool) -> Array:
    """The least-squares 2 x 3 map from the template to the points."""
    source, target = template - template.mean(axis=0), points - points.mean(axis=0)
    widest, narrowest = np.linalg.svd(target, compute_uv=False)
    if narrowest <= 1e-6 * widest:
        raise ValueError("landmarks must not lie on one line")
    spread = (source**2).sum()
    turn = np.vdot(source @ [1, 1j], target @ [1, 1j]) / spread
    if abs(turn) ** 2 * spread < _LEAST_FIT * (target**2).sum():
        raise ValueError(
            "landmarks do not lie as a face's do at this yaw: "
            "the image-left eye comes first, and a positive yaw faces image-right"
        )
    linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    if affine:
        # A profile's four points are nearly on a line, and say little about the stretch across it.
        scatter = source.T @ source + _STIFFNESS * spread * np.eye(2)
        linear += np.linalg.solve(scatter, source.T @ (target - source @ linear.T)).T
    return np.column_stack([linear, points.mean(axis=0) - linear @ template.mean(axis=0)])
