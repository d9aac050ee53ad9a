"""One self-contained HTML page of results. Needs the ``report`` extra."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from PIL import Image

from crosspose import runtime
from crosspose._arrays import Array
from crosspose._extras import extra
from crosspose._files import FilePath, replacing
from crosspose._pages import data_url, rendered
from crosspose.datasets import Sample
from crosspose.errors import FaceError
from crosspose.evaluation import tables
from crosspose.evaluation.cache import library_versions
from crosspose.evaluation.pictures import Picture
from crosspose.evaluation.protocols import Protocol
from crosspose.evaluation.summary import Summary
from crosspose.imaging.reading import encode_image

_THUMBNAIL = 160, 160
_MOST_CURVE_GROUPS = 5


def require_extra() -> None:
    extra("jinja2", "report")
    extra("matplotlib", "report")


def write_report(
    path: FilePath,
    summaries: Sequence[Summary],
    *,
    baseline: Summary | None = None,
    pictures: bool | None = None,
) -> None:
    """Compare methods on one protocol, and map each one's gain over the ``baseline``.

    The page holds faces if ``pictures``: by default, unless the data set is a restricted one.
    """
    require_extra()
    from crosspose.evaluation import plots

    everything = [*summaries, *([baseline] if baseline and baseline not in summaries else [])]
    if not summaries or any(
        (each.protocol, each.groups) != (summaries[0].protocol, summaries[0].groups)
        for each in everything
    ):
        raise ValueError(
            "a report needs summaries of one protocol, broken down by the same columns"
        )
    first = everything[0]
    by, groups = next(iter(first.groups.items()), ("", []))
    curves = [("", ""), *((by, group) for group in groups if 1 < len(groups) <= _MOST_CURVE_GROUPS)]
    curves = curves[:1] if first.rate("accuracy") else curves
    posed = next((summary for summary in everything if len(summary.yaws) > 1), None)
    filters: dict[str, Any] = {
        "svg": lambda content: data_url("image/svg+xml", content),
        "thumbnail": lambda sample: _thumbnail(sample, first.protocol),
        "projector": _projector,
        "shade": _shade,
    }
    values = dict(  # noqa: C408
        summaries=summaries,
        everything=everything,
        baseline=baseline,
        protocol=asdict(first.protocol),
        notes=dict.fromkeys(note for summary in everything for note in summary.notes),
        errors={path: error for summary in everything for path, error in summary.errors.items()},
        tables=tables,
        plots=plots,
        curves=curves,
        yaws=posed and plots.yaws(posed),
        pictures=first.protocol.pictures if pictures is None else pictures,
        versions=_versions(),
    )
    page = rendered("evaluation", "report.html", values, **filters)
    with replacing(path) as file:
        file.write(page)


def _versions() -> dict[str, Any]:
    machine = f"{platform.system()} {platform.machine()}, {runtime.instruction_set()}"
    return {**library_versions(), "Python": platform.python_version(), "Machine": machine}


def _thumbnail(sample: Sample, protocol: Protocol) -> str:
    picture = Picture(
        sample, sample.path.read_bytes(), protocol.shape, sample.points(), choice=protocol.face
    )
    try:
        image = Image.fromarray(picture.face().head.pixels)
    except FaceError:  # a user's function may have found one
        image = Image.fromarray(picture.photo.pixels)
    image.thumbnail(_THUMBNAIL)
    return data_url("image/jpeg", encode_image(np.asarray(image), "JPEG", quality=85))


def _projector(weights: Array) -> str:
    levels = 127.5 + 127.5 * weights / (np.percentile(np.abs(weights), 99.5) or 1)
    return data_url("image/png", encode_image(levels.clip(0, 255).astype(np.uint8), "PNG"))


def _shade(value: float, gain: bool) -> str:
    """Blue for a rate, and green or orange for a gain or a loss. Black text stays legible."""
    hue = (150 if value >= 0 else 22) if gain else 207
    return f"hsl({hue} 62% {98 - 0.42 * abs(value):.0f}%)"
