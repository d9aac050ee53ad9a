"""OpenCV's YuNet and SFace, as its users run them. The files are in DATA/models/opencv."""

import math
from functools import cache
from tempfile import NamedTemporaryFile

import cv2
import numpy as np

from crosspose.networks.models import SFACE
from crosspose.networks.onnx_runtime import onnx_content

THRESHOLD = 0.363  # OpenCV's own, on the cosine
_TIGHT_SIDE, _TIGHT_MARGIN = 224, 56  # pixels
_LEAST_SCORE = 0.5  # its default of 0.9 would miss many profiles


@cache
def _models(folder):
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    yunet = str(folder / "face_detection_yunet_2023mar_int8bq.onnx")
    with NamedTemporaryFile(suffix=".onnx", buffering=0) as file:
        file.write(onnx_content(folder / SFACE.file))
        recognizer = cv2.FaceRecognizerSF.create(file.name, "")
    return cv2.FaceDetectorYN.create(yunet, "", (320, 320), _LEAST_SCORE), recognizer


def embedding(folder, pixels, *, tight=False, middle=False):
    """Of an RGB photo's largest face, or its ``middle`` one. A ``tight`` crop is padded first."""
    image = np.ascontiguousarray(pixels[..., ::-1])
    if tight:
        zoom = _TIGHT_SIDE / max(image.shape[:2])
        kind = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=kind)
        image = cv2.copyMakeBorder(image, *[_TIGHT_MARGIN] * 4, cv2.BORDER_CONSTANT)
    return _describe(folder, image, 1, middle)


def embeddings_of_file(folder, path):
    """Of every face, largest first.

    The photo is shrunk until a face of 32 pixels, or of a sixtieth of the longer side, has 16.
    """
    image = cv2.imread(str(path))
    faces = _faces(folder, image, 16 / max(32, max(image.shape) / 60))
    return [_vector(folder, image, face) for face in faces]


def embedding_of_crop(folder, crop):
    """Of an aligned BGR crop."""
    vector = _models(folder)[1].feature(crop)[0]
    return vector / np.linalg.norm(vector)


def _describe(folder, image, zoom, middle):
    if not (faces := _faces(folder, image, zoom)):
        return None
    if middle:
        faces.sort(key=lambda box: math.dist(2 * box[:2] + box[2:4], image.shape[1::-1]))
    return _vector(folder, image, faces[0])


def _faces(folder, image, zoom):
    detector = _models(folder)[0]
    if zoom != 1:
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    detector.setInputSize(image.shape[1::-1])
    faces = detector.detect(image)[1]
    return [] if faces is None else sorted(faces / zoom, key=lambda box: -box[2] * box[3])


def _vector(folder, image, face):
    return embedding_of_crop(folder, _models(folder)[1].alignCrop(image, face))
