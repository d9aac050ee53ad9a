"""Who is in a folder tree of photos, or in a video, and where else they appear."""

from crosspose.archive.archive import Archive
from crosspose.archive.scanning import Scan
from crosspose.archive.sheets import write_sheets

__all__ = ["Archive", "Scan", "write_sheets"]
