"""The landmark fit and the photometric fit, on a three-quarter London photo of 540 x 540 pixels."""

import re
from functools import cache, partial

import numpy as np
from scipy.linalg import solve
from scipy.spatial.transform import Rotation

from crosspose import morphable
from crosspose.images import load_image
from crosspose.landmarks import find_faces
from crosspose.landmarks.schemes import from_mesh
from crosspose.morphable.model import LandmarkMap, MorphableModel
from harness import DATA, Case, Rival, Row

SHAPES, IBUG_MAP = "models/surrey/sfm_shape_3448.bin", "models/surrey/ibug_to_sfm.txt"
PRIOR = 30


@cache
def photo_and_mesh():
    photo = load_image(DATA.path("london/neutral_left_3quarter/001_02.jpg"))
    return photo, find_faces(photo)[0].landmarks


def eos_fit(photo, points):
    """A function that gives eos's mesh and pose."""
    import eos

    shapes = eos.morphablemodel.load_model(str(DATA.path(SHAPES)))
    mean = shapes.get_shape_model().get_mean()
    # Its fit insists on expressions, so it gets the cheapest: one that is all but nothing.
    still = [eos.morphablemodel.Blendshape("still", 1e-6 * mean)]
    model = eos.morphablemodel.MorphableModel(
        shapes.get_shape_model(),
        still,
        shapes.get_color_model(),
        None,
        shapes.get_texture_coordinates(),
    )
    mapper = eos.core.LandmarkMapper(str(DATA.path(IBUG_MAP)))
    marks = [eos.core.Landmark(str(k + 1), point) for k, point in enumerate(points)]
    return lambda: eos.fitting.fit_shape_and_pose(model, marks, mapper, *photo.shape[1::-1])[:2]


def surrey_model():
    """With the landmarks that eos uses, so that both fit the same points and modes."""
    vertices, weights = np.zeros((68, 3), int), np.zeros((68, 3))
    for number, vertex in re.findall(r"(?m)^\s*(\d+)\s*=\s*(\d+)", DATA.path(IBUG_MAP).read_text()):
        vertices[int(number) - 1], weights[int(number) - 1, 0] = int(vertex), 1
    arrays = morphable.read_shapes(DATA.path(SHAPES))
    return MorphableModel(*arrays, {68: LandmarkMap(vertices, weights)})


def numpy_fit(model, landmarks, modes):
    """The same Gauss-Newton steps, for weak perspective. Gives the vertices."""
    mean, normals, basis = model.at_landmarks(len(landmarks))
    basis = basis[:modes].reshape(modes, 3, -1)
    seen = landmarks[model.landmark_map(len(landmarks)).used].T * [[1], [-1]]
    seen -= seen.mean(axis=1, keepdims=True)
    centred = mean - mean.mean(axis=0)
    affine = np.linalg.solve(centred.T @ centred, centred.T @ seen.T).T
    left, scales, right = np.linalg.svd(affine, full_matrices=False)
    rotation, scale = np.vstack([left @ right, np.cross(*left @ right)]), scales.mean()
    shift, shape = -rotation[:2] @ mean.mean(axis=0), np.zeros(modes)
    jacobian = np.zeros((6 + modes, 2, len(mean)))
    jacobian[3, 0] = jacobian[4, 1] = 1
    stiffness = np.diag(np.r_[np.zeros(6), np.full(modes, PRIOR)])
    for iteration in range(20):
        if iteration < 4:
            roots = np.sqrt((4 * normals @ rotation[2] + 0.5).clip(0, 1))
            roots = roots if roots @ roots >= 8 else np.ones_like(roots)
        x, y, z = turned = rotation @ (mean.T + (shape @ basis.reshape(modes, -1)).reshape(3, -1))
        jacobian[0, 1], jacobian[1, 0], jacobian[2], jacobian[5] = -z, z, (-y, x), seen / scale
        jacobian[6:] = rotation[:2] @ basis
        rows = (jacobian * roots).reshape(6 + modes, -1)
        slope = rows @ ((turned[:2] + shift[:, None] - seen / scale) * roots).ravel()
        slope[6:] += PRIOR * shape
        step = -solve(rows @ rows.T + stiffness, slope, assume_a="pos", check_finite=False)
        rotation = Rotation.from_rotvec(step[:3]).as_matrix() @ rotation
        shift, scale, shape = shift + step[3:5], scale * np.exp(step[5]), shape + step[6:]
        if max(np.linalg.norm(step[:3]), abs(step[5])) < 1e-3 and np.linalg.norm(step[6:]) < 2e-2:
            break
    return model.mean + np.tensordot(shape.astype(np.float32), model.basis[:modes], 1)


def mean_distance(ours, vertices):
    """In millimetres."""
    return np.linalg.norm(ours - vertices, axis=1).mean()


def landmark_case(model, points, modes, peer=None):
    """Each contender also builds the fitted mesh, since eos always does."""
    return Case(
        lambda: morphable.fit(points, model, modes=modes, prior=PRIOR).vertices,
        peer,
        Rival("NumPy", partial(numpy_fit, model, points, modes), mean_distance, 0.05),
        traffic=model.basis[:modes].nbytes,
    )


def surrey_case():
    photo, mesh = photo_and_mesh()
    points, model = from_mesh(mesh, 68), surrey_model()
    # It weighs its prior in pixels, and keeps the landmarks that face away.
    peer = Rival(
        "eos", eos_fit(photo, points), lambda ours, its: mean_distance(ours, its[0].vertices), 3
    )
    return landmark_case(model, points, len(model.basis), peer)


def bundled_case(count, modes):
    mesh = photo_and_mesh()[1]
    return landmark_case(MorphableModel.bundled(), from_mesh(mesh, count), modes)


def photometric_case(colour, zoom=1):
    """eos does different work: it fits landmarks alone, and extracts a 512 x 512 colour map."""
    import eos
    from PIL import Image

    photo, mesh = photo_and_mesh()
    photo = np.array(Image.fromarray(photo).resize((round(540 * zoom),) * 2))
    points = (from_mesh(mesh, 68) + 0.5) * zoom - 0.5
    fitted, rgba = eos_fit(photo, points), np.dstack([photo, np.full_like(photo[..., 0], 255)])

    def ours():
        fit = morphable.fit_image(photo, points)
        if colour:
            return fit, morphable.normalize_pose(photo, fit)
        return fit, morphable.normalize_pose_and_light(fit)

    def colour_gap(answer, texture):
        """Between the median colours of the face, in levels."""
        view = morphable.normalize_pose(photo, answer[0])
        theirs = np.median(texture[texture[..., 3] > 0][:, :3], axis=0)
        return np.abs(np.median(view.pixels[view.visibility > 0], axis=0) - theirs).max()

    peer = Rival("eos", lambda: eos.render.extract_texture(*fitted(), rgba), colour_gap, 15)
    return Case(ours, peer)


ROWS = [
    Row("Landmark fit, 50 points, 63 modes", surrey_case, 4),
    Row("Photometric fit and frontal view", partial(photometric_case, False), 20),
    Row("Photometric fit and colour view", partial(photometric_case, True), 20),
]
SIZES = [
    Row("Landmark fit, 5 points, 7 modes", partial(bundled_case, 5, 7)),
    Row("Landmark fit, 468 points, 40 modes", partial(bundled_case, 468, 40)),
    Row("Photometric fit, 180 x 180 photo", partial(photometric_case, False, 1 / 3)),
    Row("Photometric fit, 1,701 x 1,701 photo", partial(photometric_case, False, 3.15)),
]
