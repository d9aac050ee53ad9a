"""A photo's faces: the head's crop, its 3D fit and the quality gate."""
