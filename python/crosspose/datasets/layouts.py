"""How the public data sets name their files, and what the names say."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crosspose._tables import table, text_lines
from crosspose.datasets.manifest import MAX_MANIFEST_BYTES

Columns = dict[str, str]


@dataclass(frozen=True)
class Layout:
    """``pattern`` matches the end of a photo's path, less its suffix. Its groups are columns.

    ``derive`` gives the columns that follow from those, and ``people`` reads a folder's columns
    for each person.
    """

    pattern: str
    example: str
    derive: Callable[[Columns], Columns]
    credit: str = ""
    people: Callable[[Path], dict[str, Columns]] = lambda folder: {}


# The angles are the sets' own. For these three, the side that positive ones face is unconfirmed.
# fmt: off
MULTIPIE_CAMERAS = {
    "11_0": (-90, 0), "12_0": (-75, 0), "09_0": (-60, 0), "08_1": (-45, -45), "08_0": (-45, 0),
    "13_0": (-30, 0), "14_0": (-15, 0), "05_1": (0, 0), "05_0": (15, 0), "04_1": (30, 0),
    "19_0": (45, 0), "19_1": (45, -45), "20_0": (60, 0), "01_0": (75, 0), "24_0": (90, 0),
}
FERET_YAWS = {
    "bi": -60, "bh": -40, "bg": -25, "bf": -15, "ba": 0, "be": 15, "bd": 25, "bc": 40, "bb": 60,
}
PIE_YAWS = {
    "c34": 66, "c31": 47, "c14": 46, "c11": 32, "c29": 17, "c09": 0, "c27": 0, "c07": 0,
    "c05": -16, "c37": -31, "c25": -44, "c02": -44, "c22": -62,
}
_LONDON_YAWS = {
    "left_profile": -90, "left_3quarter": -45, "front": 0, "right_3quarter": 45,
    "right_profile": 90,
}
# fmt: on
_LONDON_TURNS = {0: "front", 45: "three-quarter", 90: "profile"}
_NEAR_PAN = 45
_YALE_SUBSETS = 12, 25, 51, 77, 180  # the widest angle of the light in each, in degrees


def _angles(yaw: float, pitch: float = 0) -> Columns:
    return {"yaw": f"{yaw:g}", "pitch": f"{pitch:g}"}


def _camera(pose: str, yaws: dict[str, int]) -> Columns:
    return {"pose": pose, **(_angles(yaws[pose]) if pose in yaws else {})}


def _london(found: Columns) -> Columns:
    yaw = _LONDON_YAWS[found["pose"].lower()]
    return {**_angles(yaw), "turn": _LONDON_TURNS[abs(yaw)]}


def _london_people(folder: Path) -> dict[str, Columns]:
    names = {"face_age": "age", "face_gender": "gender", "face_eth": "ethnicity"}
    if not (path := folder / "london_faces_info.csv").exists():
        return {}
    with text_lines(path, MAX_MANIFEST_BYTES) as lines:
        # A spreadsheet drops the leading zeros.
        return {
            row["face_id"].zfill(3): {new: row[old] for old, new in names.items() if old in row}
            for _, row in table(lines, {"face_id": ["face_id"]}).rows
        }


def _pointing04(found: Columns) -> Columns:
    pan, tilt = int(found["pan"]), int(found["tilt"])
    reach = "near" if abs(pan) <= _NEAR_PAN else "far"
    return {**_angles(-pan, tilt), "pose": f"{-pan}/{tilt}", "range": reach}


def _yaleb(found: Columns) -> Columns:
    azimuth, elevation = int(found["azimuth"]), int(found["elevation"])
    angle = math.degrees(
        math.acos(math.prod(math.cos(math.radians(a)) for a in (azimuth, elevation)))
    )
    subset = next(n for n, widest in enumerate(_YALE_SUBSETS, 1) if round(angle) <= widest)
    lamp = {"azimuth": str(azimuth), "elevation": str(elevation), "subset": str(subset)}
    return {**_angles(0), "pose": "front", **lamp}


def _feret(found: Columns) -> Columns:
    return _camera(found["pose"].lower(), FERET_YAWS)


def _multipie(found: Columns) -> Columns:
    pose = re.sub(r"^(\d\d)(\d)$", r"\1_\2", found["pose"])
    return {"pose": pose, **(_angles(*MULTIPIE_CAMERAS[pose]) if pose in MULTIPIE_CAMERAS else {})}


def _pie(found: Columns) -> Columns:
    return _camera("c" + found["pose"].lower().removeprefix("c").zfill(2), PIE_YAWS)


LAYOUTS = {
    "london": Layout(
        rf"(?P<expression>neutral|smiling)_(?P<pose>{'|'.join(_LONDON_YAWS)})/(?P<person>\d{{3}})_\d\d",
        "neutral_front/001_03.jpg",
        _london,
        "Face Research Lab London Set: DeBruine and Jones 2017, "
        "doi:10.6084/m9.figshare.5047666, CC BY 4.0",
        _london_people,
    ),
    "pointing04": Layout(
        r"person(?P<person>\d\d)(?P<session>[12])\d\d(?P<tilt>[+-]\d+)(?P<pan>[+-]\d+)",
        "person01146+0+0.jpg",
        _pointing04,
        "Pointing'04: Gourier, Hall and Crowley 2004",
    ),
    "yaleb": Layout(
        r"yaleB(?P<person>\d\d)_P00(?P<light>A(?P<azimuth>[+-]\d{3})E(?P<elevation>[+-]\d\d))",
        "yaleB01_P00A+000E+00.pgm",
        _yaleb,
        "Extended Yale B: Georghiades, Belhumeur and Kriegman 2001; Lee, Ho and Kriegman 2005",
    ),
    "lfw": Layout(
        r"(?P<person>[^/]+)_(?P<shot>\d{4})",
        "Abel_Pacheco/Abel_Pacheco_0001.jpg",
        lambda found: {},
        "Labeled Faces in the Wild: Huang, Ramesh, Berg and Learned-Miller 2007",
    ),
    "cfp": Layout(
        r"(?P<person>\d{3})/(?P<pose>frontal|profile)/(?P<shot>\d\d)",
        "Data/Images/001/frontal/01.jpg",
        lambda found: {"pose": found["pose"].lower()},
        "Celebrities in Frontal-Profile: Sengupta et al. 2016",
    ),
    "pie": Layout(
        r"illum/(?P<person>04\d{3})/(?P<pose>\d\d)_(?P<light>\d\d)",
        "illum/04000/27_12.ppm",
        _pie,
        "CMU PIE: Sim, Baker and Bsat 2003",
    ),
    "feret": Layout(
        # The grey set puts the pose before the date, and Color FERET after it.
        r"(?P<person>\d{5})(?=(?:_\d{6}_)?(?P<pose>[a-z]{2}))(?:[a-z]{2}\d{3}[a-z]*)?"
        r"_(?P<session>\d{6})(?:_[a-z]{2}(?:_[a-z]+)?)?",
        "01013ba010_960521.tif",
        _feret,
        "FERET: Phillips, Wechsler, Huang and Rauss 1998",
    ),
    "multipie": Layout(
        r"(?P<person>\d{3})_(?P<session>\d\d)_(?P<recording>\d\d)_(?P<pose>\d{3})_(?P<light>\d\d)",
        "001_01_01_051_07.png",
        _multipie,
        "Multi-PIE: Gross, Matthews, Cohn, Kanade and Baker 2010",
    ),
    "fei": Layout(
        r"(?P<person>\d{1,3})-(?P<pose>0[1-9]|1[0-4])",
        "1-11.jpg",
        lambda found: _angles(0) if int(found["pose"]) > 10 else {},
        "FEI Face Database",
    ),
}
