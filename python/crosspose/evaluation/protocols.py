"""Who is learned from, who is enrolled and which photos are probes, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from crosspose._files import FilePath
from crosspose.datasets import Where
from crosspose.datasets.layouts import FERET_YAWS, MULTIPIE_CAMERAS, PIE_YAWS


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """An experiment on the samples that match ``photos``.

    ``split`` is the number of people, in order of name, to learn from, or ``"halves"`` to learn
    from each half and test on the other. ``training`` chooses those people's photos by their
    columns instead. Of the test people's photos, those that match ``gallery`` are enrolled (by
    default each person's first), and the others that match ``probes`` are probes. With ``pairs``,
    each person's first photo in each pose serves, and each pose is the gallery in turn.

    With a ``pair_list``, or the data set's ``own_pair_list``, only the listed pairs are compared.
    """

    name: str = "custom"
    layout: str | None = None
    photos: Where = field(default_factory=dict)
    split: int | Literal["halves"] = 0
    training: Where | None = None
    gallery: Where | None = None
    probes: Where = field(default_factory=dict)
    pairs: bool = False
    pair_list: FilePath | None = None
    own_pair_list: str | None = None  # its path from a folder above the photos
    face: Literal["largest", "middle"] = "largest"
    # Who is enrolled for the open set: a seeded choice of people so many times, or every second one
    draws: int | Literal["alternate"] = 20
    gallery_strangers: bool = False  # whether strangers probe with their gallery photo alone
    known_pose: bool = False  # whether a method is told each test photo's pose
    shape: tuple[int, int] | None = None  # rows and columns to scale every photo to
    coupled: Mapping[str, Any] = field(default_factory=dict)  # defaults for coupled-space methods
    ab3dmm: Mapping[str, Any] = field(default_factory=dict)  # and for that method
    size: tuple[int, int] | None = None  # test people and probes, on the complete data
    by: tuple[str, ...] = ("pose", "light")  # columns to break the figures down by
    grid: tuple[str, str] = "light", "pose"  # the heat map's rows and columns
    pictures: bool = True  # whether a report shows the photos unless told otherwise

    def in_pairs(self) -> "Protocol":
        """The same people over all pairs of poses, which are known as in Sharma et al."""
        axes = "gallery_pose", "pose"
        return replace(
            self, pairs=True, known_pose=True, gallery=None, probes={}, by=axes, grid=axes
        )


_PAPER: dict[str, Any] = {"preset": "paper"}


def _all_pairs(name: str, layout: str, **settings: Any) -> Protocol:
    return Protocol(name=name, layout=layout, **settings).in_pairs()


def _paper_crops(rows: int, columns: int, dimensions: int) -> dict[str, Any]:
    return _PAPER | {"rows": rows, "columns": columns, "n_components": dimensions, "affine": True}


_ALL = [
    Protocol(
        name="london",
        layout="london",
        split="halves",
        gallery={"expression": "neutral", "pose": "front"},
        by=("turn", "expression+turn", "pose"),
        grid=("expression", "pose"),
    ),
    _all_pairs("london-pairs", "london", photos={"expression": "neutral"}, split="halves"),
    Protocol(
        name="pointing04",
        layout="pointing04",
        photos={"pitch": ["-30", "-15", "0", "15", "30"]},
        gallery={"session": "1", "yaw": "0", "pitch": "0"},
        probes={"session": "2"},
        size=(15, 975),
        by=("range", "yaw", "pitch"),
        grid=("pitch", "yaw"),
    ),
    Protocol(
        name="yaleb",
        layout="yaleb",
        gallery={"light": "A+000E+00"},
        shape=(142, 120),
        by=("subset",),
        grid=("elevation", "azimuth"),
        pictures=False,
    ),
    Protocol(name="lfw", layout="lfw", own_pair_list="pairs.txt", face="middle", pictures=False),
    Protocol(
        name="lfw-strangers",
        layout="lfw",
        face="middle",
        draws=200,
        gallery_strangers=True,
        pictures=False,
    ),
    Protocol(
        name="cfp",
        layout="cfp",
        gallery={"pose": "frontal", "shot": "01"},
        draws="alternate",
        size=(500, 6500),
        by=("pose",),
        pictures=False,
    ),
    Protocol(name="cfp-fp", layout="cfp", own_pair_list="Protocol/Split/FP", pictures=False),
    Protocol(name="cfp-ff", layout="cfp", own_pair_list="Protocol/Split/FF", pictures=False),
    Protocol(
        name="fei",
        layout="fei",
        gallery={"pose": "11"},
        size=(200, 2600),
        by=("pose",),
        pictures=False,
    ),
    # Sharma et al., section 4.7
    _all_pairs(
        "pie-pairs",
        "pie",
        photos={"light": "12", "pose": list(PIE_YAWS)},
        split=34,
        coupled=_paper_crops(48, 40, 30),
        size=(34, 34 * 13 * 12),
        pictures=False,
    ),
    _all_pairs(
        "feret-pairs",
        "feret",
        photos={"pose": list(FERET_YAWS)},
        split=100,
        coupled=_paper_crops(50, 40, 40),
        size=(100, 100 * 9 * 8),
        pictures=False,
    ),
    _all_pairs(
        "multipie-pairs",
        "multipie",
        photos={"recording": "01", "light": "07", "pose": list(MULTIPIE_CAMERAS)},
        split=100,
        coupled=_paper_crops(40, 40, 25),
        size=(237, 237 * 15 * 14),
        pictures=False,
    ),
    # Hu et al., section 4.1
    Protocol(
        name="pie-lights",
        layout="pie",
        photos={"pose": ["c27", "c05"]},
        gallery={"pose": "c27", "light": "00"},
        probes={"light": [f"{flash:02d}" for flash in range(2, 23)]},
        ab3dmm=_PAPER,
        size=(68, 2856),
        grid=("pose", "light"),
        pictures=False,
    ),
    Protocol(
        name="multipie-lights",
        layout="multipie",
        photos={
            "session": "01",
            "recording": "01",
            "pose": ["08_0", "13_0", "14_0", "05_1", "05_0", "04_1", "19_0"],
        },
        gallery={"pose": "05_1", "light": "00"},
        ab3dmm=_PAPER,
        size=(249, 34611),
        grid=("pose", "light"),
        pictures=False,
    ),
    Protocol(),
]
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}
