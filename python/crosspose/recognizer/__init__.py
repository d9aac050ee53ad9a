"""From a photo to faces, and from two faces to a score."""

from crosspose.faces.face import Face
from crosspose.faces.head_crop import HeadCrop
from crosspose.recognizer.enrolled import Verification
from crosspose.recognizer.recognizer import Recognizer

__all__ = ["Face", "HeadCrop", "Recognizer", "Verification"]
