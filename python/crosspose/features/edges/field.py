"""The direction of a face's edges at two scales, less what any face would show."""

from collections.abc import Iterable

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.features.edges.uv_texture import SHAPE

# The band of each scale, the reach of its contrast normalisation, and the floor under that.
_SCALES = (0.8, 2, 2, 0.05), (1.8, 5, 3, 0.02)
FIELD_SHAPE = *SHAPE, 2 * len(_SCALES)
REGION = 20, 30  # pixels; each has its own nuisance patterns
_REGIONS = SHAPE[0] // REGION[0], SHAPE[1] // REGION[1]
PATTERNS_SHAPE = _REGIONS[0] * _REGIONS[1], 8, REGION[0] * REGION[1] // 2 * FIELD_SHAPE[2]
_REMOVED_SHARE = 0.9  # the rest keeps a noisy photo's patches from being all noise


def edge_field(grey: Array) -> Array:
    """Gradients of the band-passed logarithm, divided by their local strength."""
    return _core.edge_field(grey, _SCALES)


def nuisance_patterns(mean_fields: Iterable[Array]) -> Array:
    """For each region, the main directions of many people's mean field under varied conditions."""
    samples = np.stack([_by_region(field) for field in mean_fields], axis=1)
    patterns = np.linalg.svd(samples, full_matrices=False)[2][:, : PATTERNS_SHAPE[1]]
    return np.where(patterns @ samples.mean(axis=1)[..., None] < 0, -patterns, patterns)


def nuisance_projection(
    field: Array, patterns: Array, mirror_share: Array, gain: Array
) -> tuple[Array, Array]:
    """The field without the nuisance patterns, and how much of each it had.

    Each pixel is first blended with its mirror image, and last multiplied by its gain. Only the
    even columns are filled, since the patch score reads no others.
    """
    return _core.nuisance_projection(field, patterns, *REGION, _REMOVED_SHARE, mirror_share, gain)


def _by_region(field: Array) -> Array:
    rows = field[:, ::2].reshape(_REGIONS[0], REGION[0], _REGIONS[1], -1)
    return rows.swapaxes(1, 2).reshape(PATTERNS_SHAPE[0], -1)
