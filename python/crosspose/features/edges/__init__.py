"""The method ``edges``: the bundled matcher, which needs no download."""
