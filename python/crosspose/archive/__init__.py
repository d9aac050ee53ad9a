"""Who is in a folder tree of photos, or in a video, and where else they appear."""

from crosspose.archive.archive import Archive
from crosspose.archive.drawing import draw
from crosspose.archive.scanning import Scan
from crosspose.archive.sheets import write_sheets
from crosspose.archive.tracking import Track, Tracker
from crosspose.archive.video import identify_video

__all__ = ["Archive", "Scan", "Track", "Tracker", "draw", "identify_video", "write_sheets"]
