"""Enrolled people in an SQLite file or on a PostgreSQL server, and the search among them."""

from crosspose.gallery.gallery import Gallery
from crosspose.gallery.records import EnrolledFace, Enrolment, ScannedFace
from crosspose.recognizer.enrolled import Identification
from crosspose.scoring.calibration import Calibration
from crosspose.scoring.decision import Candidate

__all__ = [
    "Calibration",
    "Candidate",
    "EnrolledFace",
    "Enrolment",
    "Gallery",
    "Identification",
    "ScannedFace",
]
