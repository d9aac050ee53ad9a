import gc
from itertools import accumulate

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scenes import RATE, enrolled, scene

from crosspose import Gallery
from crosspose.archive import tracking
from crosspose.archive.tracking import Tracker
from crosspose.archive.views import VIEWS, View, best_views, pooled
from crosspose.networks import sface


@pytest.fixture
def gallery(tmp_path, photo_of):
    return enrolled(tmp_path / "g.db", photo_of)


@pytest.fixture
def ada(photo_of):
    return photo_of(0, 10)


def tracks_of(gallery, frames, **options):
    tracker, tracks = Tracker(gallery, **options), []
    for number, frame in enumerate(frames):
        tracker.update(frame, number / RATE)
        tracks += tracker.ended
    return sorted(tracks + tracker.finish(), key=lambda track: track.id)


def spans(tracks):
    return [(track.name, track.start, track.end) for track in tracks]


def test_a_moving_face_keeps_its_track_its_name_and_its_box(gallery, ada):
    tracker = Tracker(gallery)
    for number in range(15):
        frame = scene((ada, 12 * number))
        (track,) = tracker.update(frame, number / RATE)
        assert (track.id, track.name, track.start, track.end) == (1, "Ada", 0, number / RATE)
    (face,) = gallery.identify(frame)
    assert np.abs(np.subtract(track.box, face.box)).max() < 15
    assert spans(tracker.finish()) == [("Ada", 0, 1.4)]
    assert tracker.finish() == []


def test_one_frame_gets_a_photo_s_answer(gallery, ada):
    gallery.set_metadata(1, {"desk": 4})
    (track,) = tracks_of(gallery, [frame := scene((ada, 50))])
    assert track.best == gallery.identify(frame)[0]
    times = {"track": 1, "start": 0, "end": 0, "time": 0}
    assert track.to_dict() == gallery.identify(frame)[0].to_dict() | times


def test_a_cut_to_another_person_in_the_same_place_ends_the_track(gallery, photo_of):
    frames = [scene((photo_of(seed, 10), 100)) for seed in (0, 5, 1) for _ in range(6)]
    assert spans(tracks_of(gallery, frames)) == [
        ("Ada", 0, 0.5),
        (None, 0.6, 1.1),
        ("Bob", 1.2, 1.7),
    ]


def test_real_people_who_replace_each_other_get_a_track_each(tmp_path, shared, recognizer):
    photos = sorted((shared / "data/london/smiling_front").glob("*.jpg"))[:8]
    gallery = Gallery(tmp_path / "g.db", recognizer)
    for photo in photos[::2]:
        gallery.enroll(
            photo.name[:3], min(shared.glob(f"data/london/neutral_front/{photo.name[:3]}*g"))
        )
    tracks = tracks_of(gallery, [photo for photo in photos for _ in range(2)])
    names = [None if number % 2 else photo.name[:3] for number, photo in enumerate(photos)]
    assert spans(tracks) == [
        (name, 2 * n / RATE, (2 * n + 1) / RATE) for n, name in enumerate(names)
    ]


def test_a_look_alike_with_a_name_of_their_own_gets_a_new_track(gallery, photo_of, monkeypatch):
    monkeypatch.setattr(tracking.Trail, "score", lambda *_: gallery.threshold + 1)
    frames = [scene((photo_of(seed, 10), 100)) for seed in (0, 1) for _ in range(6)]
    assert spans(tracks_of(gallery, frames)) == [("Ada", 0, 0.5), ("Bob", 0.6, 1.1)]


def test_a_dissolve_does_not_hand_a_name_on(gallery, ada, photo_of):
    first, last = scene((ada, 100)), scene((photo_of(5, 10), 100))
    shares = [0] * 5 + np.linspace(0, 1, 20).tolist() + [1] * 15
    tracks = tracks_of(gallery, [np.uint8(first * (1.0 - s) + last * float(s)) for s in shares])
    assert tracks[0].name == "Ada"
    assert max(track.end for track in tracks if track.name) < 3
    assert (tracks[-1].name, tracks[-1].end) == (None, 3.9)


def test_people_who_cross_keep_their_names(gallery, ada, photo_of):
    tracker, bob = Tracker(gallery), photo_of(1, -10)
    for number in range(21):
        lefts = {"Ada": 30 + 15 * number, "Bob": 330 - 15 * number}
        tracks = tracker.update(scene((ada, lefts["Ada"]), (bob, lefts["Bob"])), number / RATE)
        for track in tracks:
            assert abs((track.box[0] + track.box[2]) / 2 - lefts[track.name] - 60) < 30
    assert sorted(spans(tracker.finish())) == [("Ada", 0, 2), ("Bob", 0, 2)]


def test_a_short_absence_is_bridged_and_a_long_one_is_not(gallery, ada):
    here, there, gone = [scene((ada, 20))], [scene((ada, 300))], [scene()]
    frames = here * 3 + gone * 4 + there * 3 + gone * 13 + here * 3
    assert spans(tracks_of(gallery, frames)) == [("Ada", 0, 0.9), ("Ada", 2.3, 2.5)]


def test_blurred_frames_neither_end_a_track_nor_name_one(gallery, ada):
    sharp = scene((ada, 100))
    blurred = np.asarray(Image.fromarray(sharp).filter(ImageFilter.GaussianBlur(3)))
    assert spans(tracks_of(gallery, [sharp] * 2 + [blurred] * 4 + [sharp] * 2)) == [("Ada", 0, 0.7)]
    (track,) = tracks_of(gallery, [blurred] * 14)
    assert (track.name, track.reason) == (None, "the face is blurred or has no detail")


def test_the_networks_rest_while_nothing_changes(tmp_path, recognizers, photo_of, monkeypatch):
    gallery = Gallery(tmp_path / "g.db", recognizers["sface"])
    calls, run, followed = [], sface.run, tracking.followed
    monkeypatch.setattr(sface, "run", lambda crop: calls.append("pass") or run(crop))
    monkeypatch.setattr(tracking, "followed", lambda *a: calls.append("look") or followed(*a))
    tracks_of(gallery, [scene((photo_of(0), 100))] * 30)
    assert (calls.count("pass"), calls.count("look")) == (2 * VIEWS, 4)


def test_nothing_piles_up(gallery, photo_of):
    tracker, frames, held = Tracker(gallery), [scene((photo_of(n, 10), 100)) for n in (0, 1, 5)], []
    for number in range(18):
        tracker.update(frames[number // 2 % 3], number)
        if number % 12 == 5:
            gc.collect()
            held.append(sum(type(each) is View for each in gc.get_objects()))
    assert held[0] == held[1]


def test_a_change_of_the_gallery_shows_at_the_next_frame(gallery, ada):
    tracker, frame = Tracker(gallery), scene((ada, 100))
    assert tracker.update(frame, 0)[0].name == "Ada"
    gallery.rename("Ada", "Eve")
    assert tracker.update(frame, 0.01)[0].name == "Eve"
    gallery.recognizer.threshold = 99
    assert tracker.update(frame, 0.02)[0].name is None
    gallery.remove("Eve")
    assert [name for name, _ in tracker.finish()[0].candidates] == ["Bob"]


def test_a_calibrated_threshold_is_used(tmp_path, london, shared, recognizers):
    gallery = Gallery(tmp_path / "g.db", recognizers["edges"])
    gallery.enroll_many((str(n), face) for n, face in enumerate(london("neutral_front")[:16]))
    threshold = gallery.calibrate(false_accepts=0.2).threshold
    (track,) = tracks_of(gallery, [min(shared.glob("data/london/smiling_front/*.jpg"))])
    assert track.best.threshold == threshold != gallery.recognizer.threshold


def test_a_look_alike_stays_unknown_after_the_better_match_leaves(tmp_path, ada, photo_of):
    gallery = enrolled(tmp_path / "g.db", photo_of, ["Ada"])
    gallery.recognizer.threshold, other = -9, (photo_of(5), 300)
    assert [track.name for track in tracks_of(gallery, [scene(other)])] == ["Ada"]
    tracks = tracks_of(gallery, [scene((ada, 20), other)] * 2 + [scene(other)] * 14)
    assert {track.end: track.name for track in tracks} == {0.1: "Ada", 1.5: None}


def test_a_track_s_scores_pool_its_best_views_at_any_top(tmp_path, london, recognizers):
    gallery = Gallery(tmp_path / "g.db", recognizer := recognizers["edges"])
    gallery.enroll_many((str(n), face) for n, face in enumerate(london("neutral_front")[:20]))
    views = [View(recognizer, face, 0) for face in london("neutral_front")[30:36]]
    *_, best = accumulate(views, best_views, initial=[])
    few, many = (pooled(best, gallery._search.current(), top, 3)[0].candidates for top in (1, 20))
    alone = [dict(gallery.identify(view.face, 20)[0].candidates) for view in best]
    scores, weights = [each[few[0].name] for each in alone], [view.quality for view in best]
    error = min(np.sqrt(np.cov(scores, aweights=weights, ddof=0) / 2), 0.5)
    assert (len(best), len(many), few) == (3, 20, many[: len(few)])
    assert few[0].score == pytest.approx(np.average(scores, weights=weights) - error)


def test_min_face_is_passed_on(gallery, ada):
    frames = [scene((ada, 100))]
    assert [len(tracks_of(gallery, frames, min_face=least)) for least in (40, 230)] == [1, 0]


def test_mistakes_are_named(gallery):
    tracker = Tracker(gallery)
    assert tracker.update(scene()) == tracker.update(scene(), 500) == []
    for call, message in (
        (lambda: tracker.update(scene(), 1), "time went back"),
        (lambda: tracker.update(scene(), float("nan")), "time"),
        (lambda: tracker.update(None, 600), "image is None"),
        (lambda: Tracker("g.db"), "must be a Gallery"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
