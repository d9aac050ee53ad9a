"""Separable filters for one ``(H, W)`` image or an ``(N, H, W)`` stack.

Results have the input's shape, and are float32 for float32 input, else float64.
"""

from crosspose.imaging.filters import gaussian_blur, separable_filter

__all__ = ["gaussian_blur", "separable_filter"]
