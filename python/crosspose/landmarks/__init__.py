"""Faces and their landmarks, from the networks YuNet, BlazeFace and FaceMesh."""

from crosspose.landmarks.detection import Detection
from crosspose.landmarks.files import read_landmarks, write_pts
from crosspose.landmarks.finder import FoundFace, find_faces

__all__ = ["Detection", "FoundFace", "find_faces", "read_landmarks", "write_pts"]
