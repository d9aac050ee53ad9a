"""A population of people who do not exist, photographed as in Multi-PIE and under its names."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from crosspose._arrays import listed, one_of, whole_number
from crosspose._files import FilePath, replacing
from crosspose.datasets.layouts import MULTIPIE_CAMERAS
from crosspose.datasets.loading import RENDERED, RENDERED_MARKER
from crosspose.imaging.reading import encode_image
from crosspose.morphable import Light, RenderedPerson

# The azimuth and elevation of each shot's flash, seen from the head. 00 and 19 have none.
_FLASHES: dict[str, tuple[int, int] | None] = {
    "00": None,
    **{f"{shot:02d}": (15 * (shot - 7), 0) for shot in range(1, 14)},
    **{f"{shot:02d}": (22 * (shot - 16), 35) for shot in range(14, 19)},
    "19": None,
}
_ROOM_LIGHT, _ROOM_SHARE = Light(elevation=40, ambient=0.7), 0.15
_POSE_ERROR = 3  # degrees, the standard deviation of how a person holds their head


def render_population(
    folder: FilePath,
    people: Iterable[int],
    poses: Iterable[str] = MULTIPIE_CAMERAS,
    lights: Iterable[str] = ("07",),
) -> None:
    """Write session 1 for the people with these numbers, by Multi-PIE's cameras and shots.

    A person's number is their seed. Files that exist are kept, so an interrupted call resumes.
    """
    cameras = {pose: one_of(pose, "pose", MULTIPIE_CAMERAS) for pose in listed(poses, "poses")}
    flashes = {light: one_of(light, "light", _FLASHES) for light in listed(lights, "lights")}
    marker = Path(folder, RENDERED_MARKER)
    marker.parent.mkdir(parents=True, exist_ok=True)
    if not marker.exists() and any(marker.parent.iterdir()):
        raise ValueError(f"{folder} holds other files: render into an empty folder")
    with replacing(marker) as file:
        file.write(f"{RENDERED}.\n".encode())
    for number in listed(people, "people"):
        person = RenderedPerson(whole_number(number, "a person's number", 1, 999))
        errors = np.random.default_rng([number, 1]).normal(0, _POSE_ERROR, 3)
        for pose, angles in cameras.items():
            yaw, pitch, roll = np.add([*angles, 0], errors).tolist()
            place = Path(folder, f"session01/multiview/{number:03d}/01/{pose}")
            place.mkdir(parents=True, exist_ok=True)
            for shot, flash in flashes.items():
                path = place / f"{number:03d}_01_01_{pose.replace('_', '')}_{shot}.png"
                if not path.exists():
                    pixels = person.photo(yaw, pitch, roll, light=_light(flash, *angles))
                    with replacing(path) as file:
                        file.write(encode_image(pixels, "PNG", compress_level=1))


def _light(flash: tuple[int, int] | None, yaw: float, pitch: float) -> Light:
    """The flashes stand still in the room, so the camera's place moves them in its picture."""
    return Light(flash[0] + yaw, flash[1] + pitch, _ROOM_SHARE) if flash else _ROOM_LIGHT
