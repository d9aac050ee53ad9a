"""The method ``sface``: OpenCV's SFace network on crops aligned by the 3D fit."""
