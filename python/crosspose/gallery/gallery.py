"""Enrols, identifies, lists, renames and removes people."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from crosspose._arrays import Array, real_number, whole_number
from crosspose._batches import outcomes
from crosspose._files import FilePath
from crosspose.faces.face import Face, faces_in
from crosspose.faces.head_crop import HeadCrop
from crosspose.gallery import enrolment, migration
from crosspose.gallery.addresses import open_database
from crosspose.gallery.enrolment import NamedPhoto, Options, Prepared
from crosspose.gallery.names import checked_id, checked_metadata, checked_name
from crosspose.gallery.records import EnrolledFace, Enrolment
from crosspose.gallery.scanned import Scanned
from crosspose.gallery.search import Search
from crosspose.gallery.sightings import Sightings
from crosspose.gallery.store import Store
from crosspose.gallery.templates import Progress
from crosspose.gallery.thresholds import Thresholds
from crosspose.imaging.reading import ImageSource, path_of
from crosspose.imaging.streams import snapshot
from crosspose.landmarks.finder import checked_min_face
from crosspose.recognizer import Recognizer
from crosspose.recognizer.enrolled import Identification
from crosspose.scoring.calibration import Calibration

NamedPhotos = Iterable[tuple[str, ImageSource | Face]] | Mapping[str, ImageSource | Face]


class Gallery:
    """The people in the file at ``path``, or at a ``postgresql://`` URL.

    It is made if it is missing and ``create``. It keeps each face's crop, so any ``recognizer`` can
    open it. One that has not seen it before re-indexes it at its first search, and calls
    ``progress(done, total)`` meanwhile, as does the upgrade of an old file. Threads may share a
    gallery, and processes its file or server.
    """

    def __init__(
        self,
        path: FilePath,
        recognizer: Recognizer | None = None,
        *,
        create: bool = True,
        progress: Progress | None = None,
    ) -> None:
        if not isinstance(recognizer, Recognizer | None):
            raise ValueError(
                f"recognizer must be one such as Recognizer('pls'), not {recognizer!r}"
            )
        self._recognizer, self._progress = recognizer, progress
        self._parts: dict[str, Any] = {}  # made at first need; setdefault is atomic
        self._store = Store(open_database(path, create))
        migration.upgrade(self._store, progress)

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __contains__(self, name: str) -> bool:
        return self._store.has(checked_name(name))

    def __repr__(self) -> str:
        return f"Gallery({self._store.label!r})"

    @property
    def recognizer(self) -> Recognizer:
        """The one that it was opened with. The default is made at first need."""
        return self._recognizer or self._part("recognizer", Recognizer)

    @property
    def threshold(self) -> float | None:
        """The one given to the recogniser; else the one from `calibrate`; else the method's."""
        return self._thresholds.at(self._store.size)

    def load(self) -> None:
        """Read the index now, and re-index if need be, instead of at the next search."""
        self._search.current()

    def close(self) -> None:
        """Free the index in memory, and any connections. Every change is already saved."""
        self._parts.pop("search", None)
        self._store.database.close()

    def people(self) -> dict[str, int]:
        """Each name, in order, with its number of photos."""
        return self._store.people()

    def faces(self, name: str | None = None) -> list[EnrolledFace]:
        """One person's enrolled faces, or everyone's, oldest first."""
        if name is None:
            return self._store.faces(None)
        if not (faces := self._store.faces(name := checked_name(name))):
            raise self._store.unknown(name)
        return faces

    def crop(self, face_id: int) -> Array:
        """All that is kept of an enrolled face's photo: its head, as uint8 RGB pixels."""
        for _, *stored in self._store.crops(self._store.entries_with([checked_id(face_id)])):
            return HeadCrop.decode(*stored).pixels
        raise self._store.unknown(face_id)

    def enroll(
        self,
        name: str,
        image: ImageSource | Face,
        landmarks: ArrayLike | None = None,
        *,
        face: int | None = None,
        metadata: Any = None,
        force: bool = False,
        min_face: float | None = None,
    ) -> bool:
        """Add a photo of a person, with any JSON ``metadata``. False if they already had it.

        Raises `FaceError` unless there is one usable face, or ``face`` chooses one of several:
        0 is the largest. Unless you ``force`` it, a face that is plainly not that person, or
        plainly someone else who is enrolled, raises `ConflictError`.
        """
        options = Options(face, metadata, force, min_face)
        ready = enrolment.prepared(self.recognizer, name, image, landmarks, options)
        (result,) = self._commit([ready], force)
        if result.error:
            raise result.error
        return result.added

    def enroll_many(
        self,
        photos: Iterable[NamedPhoto] | Mapping[str, ImageSource | Face],
        *,
        force: bool = False,
        min_face: float | None = None,
        report: Callable[[Enrolment], object] | None = None,
    ) -> list[Enrolment]:
        """`enroll` a stream of photos on all threads, and ``report`` each outcome as it comes.

        A photo is (name, image), (name, image, metadata) or a data set's `Sample`. A bad one's
        error is in its outcome. A name's consecutive photos are judged together, so a folder of
        several people leaves none of them under its name.
        """
        results = []
        for result in enrolment.enroll_each(
            self.recognizer, photos, Options(force=force, min_face=min_face), self._commit
        ):
            results.append(result)
            if report:
                report(result)
        return results

    def identify(
        self,
        image: ImageSource | Face,
        top: int = 5,
        *,
        landmarks: ArrayLike | None = None,
        min_face: float | None = None,
    ) -> list[Identification]:
        """Every face, largest first, with its ``top`` candidates. Empty if there is no face.

        ``min_face`` is the least height to search for, as in `landmarks.find_faces`.
        """
        top, recognizer = whole_number(top, "top", 1), self.recognizer
        quick = recognizer._method.takes_quick_search
        faces = (
            [image]
            if isinstance(image, Face)
            else faces_in(image, landmarks, min_face, quick=quick)
        )
        with self._store.database.connected():
            enrolled = self._search.current()
            threshold = recognizer._required(self._thresholds.at(enrolled.size))
            found = recognizer._identify(faces, enrolled, top, threshold, path_of(image))
            metadata = self._store.metadata([each.face_id for each in found if each.face_id])
        return [replace(each, metadata=metadata.get(each.face_id or 0)) for each in found]

    def identify_many(
        self, images: Iterable[ImageSource | Face], top: int = 5, *, min_face: float | None = None
    ) -> Iterator[list[Identification] | Exception]:
        """`identify` for each, in order, on all threads. A bad photo's error takes its place."""
        top, min_face = whole_number(top, "top", 1), checked_min_face(min_face)
        self.recognizer._required(self._thresholds.at(self._search.current().size))
        return outcomes(
            lambda image: self.identify(image, top, min_face=min_face), images, snapshot
        )

    def rename(self, old: str, new: str, *, merge: bool = False) -> int:
        """Move a person's faces to another name, and return their number.

        If that name is enrolled too, `ConflictError` is raised unless the two are to ``merge``.
        """
        return self._store.rename(checked_name(old), checked_name(new), merge)

    def set_metadata(self, face_id: int, metadata: Any) -> None:
        """Replace an enrolled face's metadata, as enrolling its photo again with any does."""
        self._store.set_metadata(checked_id(face_id), checked_metadata(metadata))

    def remove(self, *names: str) -> int:
        """Erase people, with their scanned faces, and return how many enrolled photos they had.

        This rewrites a file, so remove many in one call. If a name is not enrolled,
        `NotEnrolledError` is raised and nobody is removed.
        """
        unique, scanned = list(dict.fromkeys(map(checked_name, names))), Scanned(self._store)
        faces: set[int] = set()
        if scanned.count():  # the slow part needs no lock
            faces = faces.union(*map(self._sightings().to_erase, unique))
        return self._store.erase("name", unique, lambda: scanned.erase(sorted(faces)))

    def remove_faces(self, *face_ids: int) -> int:
        """`remove` for single enrolled faces. A person goes with their last one."""
        return self._store.erase("id", list(dict.fromkeys(map(checked_id, face_ids))))

    def copy_to(self, path: FilePath) -> int:
        """Copy it whole to a new gallery, and return the number of faces."""
        with Gallery(path) as target:
            return migration.copy(self._store, target._store)

    def calibrate(
        self,
        photos: NamedPhotos | None = None,
        false_accepts: float = 0.01,
    ) -> Calibration:
        """Store the threshold that names at most that share of strangers, with 95% confidence.

        Raises ``ValueError`` if the photos are too few to show it, or plainly misnamed.
        ``photos`` are (name, image) pairs or such a mapping, by default enrolled ones. Each is
        tried as a stranger's, with its person left out of the gallery. The threshold then
        follows the gallery's size.
        """
        if not 0 < real_number(false_accepts, "false_accepts") < 0.5:
            raise ValueError("false_accepts must be above 0 and below 0.5: write 1% as 0.01")
        pairs = photos.items() if isinstance(photos, Mapping) else photos
        return self._thresholds.calibrate(self._search.current(), pairs, false_accepts)

    def reset_threshold(self) -> None:
        """Forget this method's calibration."""
        self._thresholds.set(None)

    @property
    def _search(self) -> Search:
        method = self.recognizer._method
        return self._part("search", lambda: Search(self._store, method, self._progress))

    @property
    def _thresholds(self) -> Thresholds:
        return self._part("thresholds", lambda: Thresholds(self._store, self.recognizer))

    def _part(self, name: str, make: Callable[[], Any]) -> Any:
        return self._parts.get(name) or self._parts.setdefault(name, make())

    def _commit(self, faces: Sequence[Prepared], force: bool) -> list[Enrolment]:
        return enrolment.commit(self._search, self._thresholds, faces, force)

    def _sightings(self) -> Sightings:
        threshold = self.recognizer._required(self.threshold)
        return Sightings(self._search.templates, threshold, self._progress)
