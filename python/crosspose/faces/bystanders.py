"""Takes other people's faces out of a head's crop, which a gallery keeps for good."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from crosspose._arrays import Array
from crosspose.faces.head_crop import HeadCrop, projected_mesh
from crosspose.imaging.warping import Photo
from crosspose.landmarks.survey import lower_levels

_MIRRORED = 0.25  # of the crop's side, around it: a face that the edge cuts is then whole
_SMALLEST = 1 / 13  # of the crop's side
_SURE_SCORE = 0.5  # a lower one can cost only the background, and this one perhaps an ear
_STEP, _BUSY = 5, 15  # pixels along the crop's side, and grey levels between them
_REACH = 0.7  # from a known face's middle, in sides of its box
_CELL, _FEATHER = 45, 4  # millimetres: of the blur, and of its rise around the head
_MARGIN = 15  # millimetres left sharp: blur that the network sees makes strangers more alike
_DIRECTIONS = np.array([(math.cos(a), math.sin(a)) for a in np.arange(24) * math.tau / 24]).T


def without_bystanders(head: HeadCrop, known: Sequence[Sequence[float]] | None = None) -> HeadCrop:
    """With all but the head blurred past recognition, at the least sign of another face.

    Otherwise it is the same object. ``known`` are the boxes of the photo's other faces, if it
    was searched.
    """
    fit, (rows, cols) = head.fit, head.pixels.shape[:2]
    face, (boxes, scores) = projected_mesh(fit), _likely_faces(head)
    others = _beyond(face, (boxes[:, :2] + boxes[:, 2:]) / 2) > 0
    if known is not None:  # the finder has had the better view
        others &= scores > _SURE_SCORE
    near = [box for box in known or () if box[0] < cols and box[1] < rows and min(box[2:]) > 0]
    if not (near or others.any() or (known is None and _has_busy_side(head, face))):
        return head
    near += boxes[others & (scores > _SURE_SCORE)].tolist()
    mean, mesh = fit.model.mean, fit.model.landmark_map(468).blend(fit.model.mean)
    # Without the neck and the ears, beside which a convex outline would take in much else.
    kept = (mean[:, 1] >= mesh[:, 1].min()) & (np.abs(mean[:, 0]) <= mesh[:, 0].max())
    skull = fit.camera.project(fit.vertices[kept])
    places = np.indices((rows, cols), np.float32)[::-1].transpose(1, 2, 0)
    outside = _beyond(skull, places) - _MARGIN * fit.camera.scale
    for left, top, right, bottom in near:  # it may be in front of the head
        distances = np.linalg.norm(places - [(left + right) / 2, (top + bottom) / 2], axis=-1)
        covered = distances < _REACH * max(right - left, bottom - top)
        outside[covered] = _beyond(face, places[covered])
    share = (outside / (_FEATHER * fit.camera.scale)).clip(0, 1)
    sharp, cell = Image.fromarray(head.pixels), _CELL * fit.camera.scale
    small = sharp.resize(
        (math.ceil(cols / cell), math.ceil(rows / cell)), Image.Resampling.BILINEAR
    )
    blurred = small.resize(sharp.size, Image.Resampling.BICUBIC)
    mask = Image.fromarray((255 * share).astype(np.uint8))
    return HeadCrop(np.array(Image.composite(blurred, sharp, mask)), head.landmarks)


def _beyond(outline: Array, places: Array) -> Array:
    """About how far each place lies outside the points' convex hull; negative inside."""
    hull = np.einsum("ni,id", outline, _DIRECTIONS).max(axis=1)
    distances = np.full(places.shape[:-1], -np.inf, np.float32)
    for (x, y), bound in zip(_DIRECTIONS.T.tolist(), hull.tolist(), strict=True):
        np.maximum(distances, x * places[..., 0] + y * places[..., 1] - bound, out=distances)
    return distances


def _has_busy_side(head: HeadCrop, face: Array) -> bool:
    """An eye and a cheek at the crop's side can be recognised, though no detector sees a face."""
    rows = np.arange(0, np.clip(face[:, 1].max(), 0, len(head.pixels)), _STEP).astype(int)
    for col in 0, head.pixels.shape[1] - 1:
        outside = _beyond(face, np.column_stack([np.full_like(rows, col), rows])) > 0
        if (np.abs(np.diff(head.grey[rows, col])) > _BUSY)[outside[1:] & outside[:-1]].any():
            return True
    return False


def _likely_faces(head: HeadCrop) -> tuple[Array, Array]:
    """Their boxes and scores. One that lies in a mirror image is moved to its original."""
    pad = round(_MIRRORED * max(size := head.pixels.shape[1::-1]))
    photo = Photo(np.pad(head.pixels, [(pad, pad), (pad, pad), (0, 0)], "symmetric"))
    turns = round(head.fit.camera.roll / 90) % 4
    found = [each.detection for each in lower_levels(photo, _SMALLEST * max(size), turns)]
    corners = np.reshape([each.box for each in found], (-1, 2, 2)) - pad
    middles = corners.mean(axis=1, keepdims=True)
    corners += size - np.abs(size - np.abs(middles)) - middles
    return corners.reshape(-1, 4), np.array([each.score for each in found])
