import bz2
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from crosspose import Gallery, datasets
from crosspose.datasets import Sample
from crosspose.evaluation import PROTOCOLS, Protocol, evaluate
from crosspose.evaluation.folds import folds
from crosspose.images import encode_image
from crosspose.landmarks import find_faces, write_pts
from crosspose.landmarks.schemes import from_mesh
from crosspose.morphable import RenderedPerson

MULTIPIE = "110 120 090 081 080 130 140 051 050 041 190 191 200 010 240".split()  # noqa: SIM905
PIE = 34, 31, 14, 11, 29, 9, 27, 7, 5, 37, 25, 2, 22


def empty_files(folder, names):
    for path in (folder / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def planned(name, folder):
    protocol = PROTOCOLS[name]
    return folds(protocol, datasets.load(folder, protocol.layout, where=protocol.photos))


def people(samples):
    return sorted({sample.person for sample in samples})


def test_london(shared):
    first, second = planned("london", shared / "data" / "london")
    assert people(first.training) == people(second.probes) < people(second.training)
    assert people(second.training) == people(first.gallery)
    assert [len(first.training), len(first.gallery), len(first.probes)] == [340, 34, 306]
    assert {sample.path.parent.name for sample in first.gallery} == {"neutral_front"}
    genders = Counter(sample.get("gender") for sample in first.gallery + second.gallery)
    assert genders == {"female": 35, "male": 33}


def test_pointing04(shared):
    (fold,) = planned("pointing04", shared / "data" / "pointing04")
    assert (len(fold.training), len(fold.gallery)) == (0, 15)
    assert Counter(sample.get("range") for sample in fold.probes) == {"near": 525, "far": 450}
    turned = next(sample for sample in fold.probes if sample.path.name.endswith("-15+45.jpg"))
    assert turned.angles == (-45, -15)


def test_yale_b(shared):
    (fold,) = planned("yaleb", shared / "data" / "yaleb")
    assert (len(fold.gallery), len(fold.probes)) == (19, 1186)
    subsets = Counter(s.get("subset") for s in fold.gallery + fold.probes if s.person == "01")
    assert subsets == {"1": 7, "2": 12, "3": 12, "4": 14, "5": 19}  # the customary subsets


def test_multipie_lights(tmp_path):
    names = [
        f"session{session}/multiview/{person}/{take}/{camera[:2]}_{camera[2]}/"
        f"{person}_{session}_{take}_{camera}_{shot:02d}.png"
        for person in ("001", "002")
        for session, take in (("01", "01"), ("01", "02"), ("02", "01"))
        for camera in MULTIPIE
        for shot in range(20)
    ]
    empty_files(tmp_path, names)
    (fold,) = planned("multipie-lights", tmp_path)
    assert [s.path.name for s in fold.gallery] == ["001_01_01_051_00.png", "002_01_01_051_00.png"]
    assert len(fold.probes) / 2 == 34611 / 249
    assert {sample.angles[0] for sample in fold.probes} == set(range(-45, 46, 15))


def test_multipie_pairs_take_each_person_s_first_session(tmp_path):
    ids = [*range(1, 101), *range(110, 347)]
    names = [f"{n:03d}_0{1 + n % 2}_01_{camera}_07.png" for n in ids for camera in MULTIPIE]
    empty_files(tmp_path, [*names, "346_03_01_051_07.png", "346_01_01_051_00.png"])
    (fold,) = planned("multipie-pairs", tmp_path)
    assert (people(fold.training)[-1], len(people(fold.probes))) == ("100", 237)
    assert sorted(s.path.name for s in fold.training + fold.probes) == sorted(names)


def test_feret_and_pie_splits(tmp_path):
    codes = ["fa", *(f"b{letter}" for letter in "abcdefghijk")]
    empty_files(
        tmp_path, [f"{n:05d}{c}010_960521.tif.bz2" for n in range(1013, 1213) for c in codes]
    )
    (fold,) = planned("feret-pairs", tmp_path)
    assert (len(fold.training), len(fold.probes), fold.probes[0].person) == (900, 900, "01113")

    shots = {(camera, 12) for camera in PIE} | {(c, flash) for c in (27, 5) for flash in range(24)}
    names = [f"illum/040{n:02d}/{c:02d}_{flash:02d}.ppm" for n in range(68) for c, flash in shots]
    empty_files(tmp_path, names)
    (fold,) = planned("pie-pairs", tmp_path)
    assert len(fold.training) == len(fold.probes) == 34 * 13
    (fold,) = planned("pie-lights", tmp_path)
    assert (len(fold.gallery), len(fold.probes)) == (68, 2856)


@pytest.mark.parametrize(
    ("layout", "gallery", "probe", "file_format"),
    [
        ("feret", "0100{}ba010_960521.tif.bz2", "0100{}bd025a_960521.tif.bz2", "TIFF"),
        ("feret", "0100{}_960521_ba.ppm.bz2", "0100{}_960521_bd_a.ppm", "PPM"),
        ("pie", "illum/0400{}/27_00.ppm", "illum/0400{}/05_12.ppm", "PPM"),
        ("fei", "part/1{}-11.jpg", "part/1{}-04.jpg", "JPEG"),
    ],
)
def test_rendered_faces_under_a_set_s_names(
    tmp_path, photo_of, layout, gallery, probe, file_format
):
    for seed in range(3):
        for name, yaw in (gallery, 0), (probe, 20):
            empty_files(tmp_path, [name.format(seed)])
            content = encode_image(photo_of(seed, yaw), file_format)
            packed = bz2.compress(content) if name.endswith(".bz2") else content
            (tmp_path / name.format(seed)).write_bytes(packed)
    result = evaluate(Protocol(layout=layout, gallery={"yaw": "0"}), tmp_path)
    assert result.ranks.tolist() == [1, 1, 1]


def test_both_ferets_names_give_the_same_columns(tmp_path):
    empty_files(tmp_path, ["00001_930831_fa_a.ppm", "00001fa010a_930831.tif", "00001_930831.ppm"])
    found = [(s.person, s.get("pose"), s.get("session")) for s in datasets.load(tmp_path, "feret")]
    assert found == [("00001", "fa", "930831")] * 2


def test_masked_landmarks_are_refused():
    with pytest.raises(ValueError, match="masked"):
        Sample(Path("a.jpg"), "Ada", landmarks=np.ma.masked_less(np.eye(5, 2), 1)).points()


def test_a_pattern_replaces_the_layout_s(tmp_path):
    empty_files(tmp_path, ["s7/c5-f12.png", "s7/notes.png"])
    pattern = r"s(?P<person>\d+)/(?P<pose>c\d+)-f(?P<light>\d+)"
    (sample,) = datasets.load(tmp_path, "pie", pattern=pattern)
    assert (sample.person, sample.get("pose"), sample.angles) == ("7", "c05", (-16, 0))
    for bad, cause in ("(", "regular expression"), ("(?P<pose>.*)", "person"):
        with pytest.raises(ValueError, match=cause):
            datasets.load(tmp_path, pattern=bad)
    with pytest.raises(ValueError, match="named like neutral_front/001_03"):
        datasets.load(tmp_path, "london")


def test_rendering_resumes_and_spares_other_folders(tmp_path):
    datasets.render_population(tmp_path / "new", [3], ["05_1"], ["00", "01"])
    kept, lost = (sample.path for sample in datasets.load(tmp_path / "new", "multipie"))
    content, stamp = lost.read_bytes(), kept.stat().st_mtime_ns
    lost.unlink()
    datasets.render_population(tmp_path / "new", [3], ["05_1"], ["00", "01"])
    assert (lost.read_bytes(), kept.stat().st_mtime_ns) == (content, stamp)
    with pytest.raises(ValueError, match="other files"):
        datasets.render_population(tmp_path, [3])


def test_a_manifest_holds_points(tmp_path):
    header = "path,person,y1,x1,x2,y2,x3,y3,x4,y4,yaw\n"
    (tmp_path / "m.csv").write_text(header + "a.jpg,A,2,1,3,4,5,6,7,8.5,-30\nb.jpg,B,,,,,,,,,\n")
    marked, plain = datasets.load(tmp_path / "m.csv")
    assert np.array_equal(marked.points(), [[1, 2], [3, 4], [5, 6], [7, 8.5]])
    assert (marked.columns, marked.angles) == ({"yaw": "-30"}, (-30, 0))
    assert plain.points() is plain.angles is None
    (tmp_path / "m.csv").write_text(header + "a.jpg,A,2,1,3,4,5,,7,8,0\n")
    with pytest.raises(ValueError, match="line 2: y3 must be a plain number"):
        datasets.load(tmp_path / "m.csv")


def test_a_column_s_values_ignore_letter_case(tmp_path):
    (tmp_path / "m.csv").write_text("path,name,pose\na,A,front\nb,B,FRONT\nc,C,left\n")
    assert people(datasets.load(tmp_path / "m.csv", where={"pose": "front"})) == ["A", "B"]


def test_landmark_files_are_matched_to_their_photos(shared, tmp_path):
    london = shared / "data" / "london"
    marked = datasets.load(london, "london", where={"person": "001"}, landmarks=london)
    (front,) = (sample for sample in marked if sample.landmarks)
    found = from_mesh(find_faces(front.path)[0].landmarks, 5)
    assert np.abs(front.points() - found).max() < 6

    empty_files(tmp_path, ["set/A/1.jpg", "set/B/1.jpg", "set/B/2.jpg"])
    empty_files(tmp_path, ["marks/A/1.pts", "marks/1.pts", "marks/2.csv"])
    files = [s.landmarks for s in datasets.load(tmp_path / "set", landmarks=tmp_path / "marks")]
    assert files == [tmp_path / "marks/A/1.pts", None, tmp_path / "marks/2.csv"]
    with pytest.raises(ValueError, match="named as a photo"):
        datasets.load(tmp_path / "set", landmarks=tmp_path / "set")


def test_enrolling_and_calibrating_take_a_manifest_s_landmarks(command, photo_of, tmp_path):
    (tmp_path / "two.png").write_bytes(encode_image(np.hstack([photo_of(0), photo_of(1)]), "PNG"))
    person = RenderedPerson(1)
    write_pts(tmp_path / "b.pts", person.landmarks(person.camera()) + np.array([320, 0]))
    (tmp_path / "m.csv").write_text("path,name,landmarks\ntwo.png,B,b.pts\n")
    command("enroll", gallery_path := tmp_path / "g.db", tmp_path / "m.csv")
    gallery = Gallery(gallery_path)
    first, second = (gallery.identify(photo_of(n))[0].candidates[0].score for n in range(2))
    assert second > first
    # Both faces would be a reason to refuse the photo; one photo is merely too few.
    assert "two.png" not in command("calibrate", gallery_path, tmp_path / "m.csv", status=2).stderr


def listed(*rows):
    return [Sample(Path(f"{n}.jpg"), who, {"role": role}) for n, (who, role) in enumerate(rows)]


def test_roles_choose_the_photos():
    rows = ("T", "Train"), ("A", "probe"), ("A", "gallery"), ("stranger", "probe")
    (fold,) = folds(Protocol(), listed(*rows))
    assert [people(part) for part in vars(fold).values()] == [["T"], ["A"], ["A", "stranger"]]
    assert fold.gallery[0].path.name == "2.jpg"


def test_nobody_is_both_learned_from_and_tested():
    rows = ("Jose\u0301", "train"), ("Jos\u00e9", "gallery"), ("Jos\u00e9", "probe")
    with pytest.raises(ValueError, match="both the training and the test people"):
        folds(Protocol(), listed(*rows))


def test_a_renamed_copy_is_not_learned_from(few, frontal):
    copies = [Sample(sample.path, f"other {sample.person}") for sample in few]
    with pytest.raises(ValueError, match="is also the test photo"):
        evaluate(frontal, few, train=copies)


def test_people_are_split_in_the_order_of_their_numbers():
    (fold,) = folds(Protocol(split=2), listed(*[(f"p{n}", "") for n in (10, 9, 11, 1) * 2]))
    assert people(fold.training) == ["p1", "p9"]
    assert [sample.path.stem for sample in fold.gallery] == ["0", "2"]
