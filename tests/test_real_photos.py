import json
import re
from pathlib import Path


def answers(command, gallery, *photos):
    run = command("identify", gallery, *photos, "--top", 1, "--format", "json")
    records = map(json.loads, reversed(run.stdout.splitlines()))
    return {Path(record["path"]).name: record for record in records}  # each photo's largest face


def rank_1(found, person):
    right = [
        bool(record["candidates"]) and person(record["candidates"][0]["name"]) == person(photo)
        for photo, record in found.items()
    ]
    return sum(right) / len(right)


def test_london_three_quarter(shared, command, tmp_path):
    """A smoke test: the bundled statistics come from these people."""
    london = shared / "data" / "london"
    command("enroll", tmp_path / "g.db", london / "neutral_front")
    found = answers(command, tmp_path / "g.db", *london.glob("*_3quarter"))
    assert len(found) == 4 * 68
    assert rank_1(found, lambda name: name[:3]) >= 0.97


def test_pointing04_near(shared, command, tmp_path):
    gallery, probes = [], []
    for path in (shared / "data" / "pointing04").glob("Person*/*.jpg"):
        series, tilt, pan = map(int, re.search(r"(\d)\d\d([+-]\d+)([+-]\d+)", path.name).groups())
        if (series, tilt, pan) == (1, 0, 0):
            gallery.append(path)
        elif series == 2 and abs(tilt) <= 30 and abs(pan) <= 45:
            probes.append(path)
    command("enroll", tmp_path / "g.db", *gallery)
    found = answers(command, tmp_path / "g.db", *probes)
    assert len(found) == 525
    assert rank_1(found, lambda name: name[:8]) >= 0.97


def test_london_profiles_have_their_yaw(shared, command, tmp_path):
    london = shared / "data" / "london"
    command("enroll", tmp_path / "g.db", london / "neutral_left_profile")
    found = answers(command, tmp_path / "g.db", london / "neutral_right_profile")
    assert all(70 <= record["yaw"] <= 100 for record in found.values())
    assert rank_1(found, lambda name: name[:3]) >= 0.85
