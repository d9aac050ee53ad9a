"""Enrolled people in one SQLite file, and the search among them."""

from crosspose.gallery.gallery import Gallery
from crosspose.recognizer.enrolled import Identification
from crosspose.scoring.calibration import Calibration
from crosspose.scoring.decision import Candidate

__all__ = ["Calibration", "Candidate", "Gallery", "Identification"]
