"""What is skipped for speed changes no answer."""

import numpy as np
import pytest
from PIL import Image

from crosspose import Gallery, datasets
from crosspose._batches import threaded_map
from crosspose.imaging import reduced
from crosspose.imaging.reading import encode_image
from crosspose.landmarks import find_faces
from crosspose.networks import sface
from crosspose.scoring.rule import Ranking, ScoringRule
from scoring_data import face_of


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or original(*args))
    return calls


def in_full(gallery, face):
    """With every pass, and the edge field."""
    recognizer, threshold = gallery.recognizer, gallery.threshold
    made = recognizer._features(face.head)
    matched = recognizer._match(face, gallery._search.current(), 5, threshold, made)
    return recognizer._decided([face], [matched], 5, threshold)[0]


def test_settled_faces_get_the_answers_of_all_passes(
    shared, recognizers, network, tmp_path, monkeypatch
):
    samples = [s for s in datasets.load(shared / "data/cfp", "cfp") if int(s.person) <= 20]
    faces = dict(zip(samples, threaded_map(lambda s: face_of("cfp", s), samples), strict=True))
    gallery = Gallery(tmp_path / "g.db", recognizers["sface"])
    firsts = [s for s in samples if s.matches({"pose": "frontal"}) and int(s.get("shot")) == 1]
    gallery.enroll_many((sample.person, faces.pop(sample)) for sample in firsts[::2])
    passes = counted(monkeypatch, sface, "run")
    quick = [gallery.identify(face)[0] for face in faces.values()]
    spent = len(passes)
    for found, face in zip(quick, faces.values(), strict=True):
        whole = in_full(gallery, face)
        assert found.name == whole.name
        if abs(found.candidates[0].score - gallery.threshold) < 1:
            assert found == whole
    assert spent < 0.7 * (len(passes) - spent)


@pytest.mark.parametrize(
    ("scores", "crowding", "threshold", "verdict"),
    [
        ([4.1, 2], 2, 3, "named"),
        ([4.1], 2, 3, "named"),
        ([3.9, 0], 2, 3, None),
        ([6, 4.5], 2, 3, None),  # it may be a tie
        ([4.1, 0], 1, 3, None),  # it may lose its name to another face
        ([4.1, 0], 2, 5, None),
        ([3.5, 0], 2, -100, None),
        ([1.9, 0], 2, 3, "unknown"),
        ([1.9, 0], 2, 2, None),
        ([2.5, 0], 2, 100, None),
    ],
)
def test_only_scores_far_from_every_bar_are_settled(scores, crowding, threshold, verdict):
    rule = ScoringRule.from_arrays({"threshold": 3, "normalization": np.zeros(6)})
    ranking = Ranking(np.arange(len(scores)), np.array(scores), np.array(crowding), np.array(False))
    assert rule.is_plainly_named(ranking, threshold) == (verdict == "named")
    assert rule.is_plainly_unknown(ranking, threshold) == (verdict == "unknown")


@pytest.mark.parametrize(
    ("size", "side", "decodings"),
    [
        ((4001, 3001), 1500, 1),
        ((4001, 3001), 300, 2),
        ((1920, 1080), 980, 1),
        ((1920, 1080), 200, 2),
    ],
)
def test_a_large_jpeg_and_its_array_give_one_name(
    recognizer, network, shared, tmp_path, monkeypatch, size, side, decodings
):
    gallery, london = Gallery(tmp_path / "g.db", recognizer), shared / "data/london"
    for path in sorted(london.glob("neutral_front/*.jpg"))[:4]:
        gallery.enroll(path.name[:3], path)
    frame, exif = Image.new("RGB", size, (200, 200, 190)), Image.Exif()
    frame.paste(Image.open(london / "smiling_front/001_08.jpg").resize((side, side)), (700, 100))
    exif[274] = 6
    content = encode_image(np.rot90(np.array(frame)), "JPEG", quality=92, exif=exif)
    reads = counted(monkeypatch, reduced, "read_image")
    (quick,) = gallery.identify(content)
    assert len(reads) == decodings
    (whole,) = gallery.identify(frame)
    assert quick.name == whole.name == "001"
    assert np.abs(np.subtract(quick.landmarks, whole.landmarks)).max() < side / 100


def test_only_a_probe_of_sface_makes_do_with_less_detail(
    recognizer, photo_of, tmp_path, monkeypatch
):
    frame = Image.new("RGB", (2000, 1500), (200, 200, 190))
    frame.paste(Image.fromarray(photo_of(0)).resize((500, 500)), (700, 100))
    content = encode_image(np.array(frame), "JPEG", quality=92)
    gallery, reads = (
        Gallery(tmp_path / "g.db", recognizer),
        counted(monkeypatch, reduced, "read_image"),
    )
    gallery.enroll("Ada", content)
    assert len(reads) == 2
    (found,) = gallery.identify(content)
    assert found.candidates[0].name == "Ada" and 160 < found.box[3] - found.box[1] < 340
    assert len(reads) == (3 if recognizer.method == "sface" else 4)


def test_an_aligned_crop_takes_one_pass(recognizers, london, monkeypatch):
    recognizer, faces = recognizers["sface"], london("neutral_front")[:4]
    whole, passes = np.array(list(recognizer.embed_many(faces))), counted(monkeypatch, sface, "run")
    crops = [face.head.aligned() for face in faces]
    *vectors, error = recognizer.embed_many([*crops, crops[0][1:]], aligned=True)
    assert len(passes) == 4 and "112 x 112 pixels, not 112 x 111" in str(error)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert np.array_equal(vectors @ whole.T > 0.9, np.eye(4))
    with pytest.raises(ValueError, match="no landmarks or face"):
        recognizer.embed(faces[0], aligned=True)


def test_a_face_on_its_head_is_not_taken_for_a_plain_one(shared, network):
    for path in sorted(shared.glob("data/london/smiling_front/*.jpg"))[:16]:
        (face,) = find_faces(Image.open(path).rotate(180), quick=True)
        assert face.detection.turns == 2, path
