"""Scans folders of photos, groups their faces into people, names the groups, and searches them."""

import os
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from crosspose._arrays import Array
from crosspose._files import FilePath
from crosspose.archive.scanning import Report, Scan, Scanner, full_path, within
from crosspose.errors import FaceError, NotEnrolledError
from crosspose.faces.face import Face
from crosspose.faces.head_crop import HeadCrop
from crosspose.gallery import Gallery, ScannedFace
from crosspose.gallery.enrolment import Options, Prepared, prepared
from crosspose.gallery.names import checked_id, checked_name
from crosspose.gallery.scanned import Scanned
from crosspose.gallery.templates import Progress
from crosspose.imaging.reading import ImageSource
from crosspose.landmarks.finder import checked_min_face

_ENROLLED = 5  # of a group's faces


class Archive:
    """The faces that a ``gallery`` has scanned. They take no part in its `identify`.

    The gallery's recogniser and threshold judge them.
    """

    def __init__(self, gallery: Gallery) -> None:
        if not isinstance(gallery, Gallery):
            raise ValueError(f"gallery must be a Gallery, not a {type(gallery).__name__}")
        self.gallery, self._scanned = gallery, Scanned(gallery._store)

    def __repr__(self) -> str:
        return f"Archive({self.gallery!r})"

    def scan(
        self,
        sources: FilePath | Iterable[FilePath],
        *,
        min_face: float | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        report: Report | None = None,
    ) -> Scan:
        """Remember each face in these photos and folders, and forget those that have left them.

        It saves as it goes and skips what has not changed, so it resumes. It runs on all threads,
        or on the Dask ``scheduler`` at that address. It calls ``progress(done, total)``, and
        ``report(path, error)`` for each file that cannot be read.
        """
        templates, min_face = self.gallery._search.templates, checked_min_face(min_face)
        return Scanner(templates, min_face, scheduler, progress, report).run(_paths(sources))

    def faces(self, cluster: int | None = None) -> list[ScannedFace]:
        """All scanned faces or one cluster's, oldest first, as `cluster` and `label` left them."""
        return self._scanned.faces(None if cluster is None else self._members(cluster))

    def crop(self, face_id: int) -> Array:
        """All that is kept of a scanned face: its head, as uint8 RGB pixels."""
        for stored in self._scanned.crops([checked_id(face_id)]):
            return HeadCrop.decode(stored.crop, stored.landmarks).pixels
        raise NotEnrolledError(f"no scanned face has the id {face_id}")

    def cluster(self) -> list[ScannedFace]:
        """Group all scanned faces into people, name those who are enrolled, and return `faces`."""
        self._scanned.set_groups(self.gallery._sightings().grouped())
        return self.faces()

    def label(self, cluster: int, name: str, *, force: bool = False) -> int:
        """Enrol a cluster's best few faces under that name, and return how many were new.

        `Gallery.enroll`'s checks hold, unless you ``force`` it.
        """
        name, members = checked_name(name), self._members(cluster)
        paths = {face.id: face.path for face in self._scanned.faces(members)}
        chosen: dict[bytes, Prepared] = {}  # one of each photo's copies
        for face_id in self.gallery._sightings().most_typical(members):
            for _, box, source, crop, landmarks in self._scanned.crops([face_id]):
                face = Face(HeadCrop.decode(crop, landmarks), box, source=source, _neighbors=())
                if source not in chosen and not face.flaw:
                    chosen[source] = prepared(
                        self.gallery.recognizer, name, face, None, Options(), paths[face_id]
                    )
            if len(chosen) == _ENROLLED:
                break
        if not chosen:
            raise FaceError(f"every face of cluster {cluster} is too small or blurred to enrol")
        results = self.gallery._commit(list(chosen.values()), force)
        if all(result.error for result in results):
            raise results[0].error  # type: ignore[misc]
        self._scanned.name_group(cluster, name)
        return sum(result.added for result in results)

    def search(self, name: str) -> list[ScannedFace]:
        """An enrolled person's scanned faces, each with its ``score``, best first."""
        if (name := checked_name(name)) not in self.gallery:
            raise self.gallery._store.unknown(name)
        return self.gallery._sightings().of_person(name)

    def search_photo(
        self,
        image: ImageSource | Face,
        landmarks: ArrayLike | None = None,
        *,
        face: int | None = None,
    ) -> list[ScannedFace]:
        """`search` for whoever a photo shows. ``face`` chooses one of several: 0 is the largest."""
        recognizer = self.gallery.recognizer
        if (found := recognizer.face(image, landmarks, face)).flaw:
            raise FaceError(found.flaw)
        return self.gallery._sightings().like(recognizer._method.extractor.extract([found.head])[0])

    def erase_cluster(self, cluster: int) -> int:
        """Erase a group's scanned faces for good, and return their number."""
        cluster = checked_id(cluster, "cluster")
        with self.gallery._store.erasing() as note:
            erased = self._scanned.erase(self._scanned.members("cluster", cluster))
            if not (count := note(f"cluster {cluster}", erased)):
                raise _no_cluster(cluster)
        return count

    def erase(self, sources: FilePath | Iterable[FilePath] | None = None) -> int:
        """Erase the whole scan for good, or that of some photos and folders. Enrolled people stay.

        Returns the number of photos.
        """
        with self.gallery._store.erasing() as note:
            if sources is None:
                return note("scan", self._scanned.erase_all())
            known, count = self._scanned.photos(), 0
            for root in dict.fromkeys(map(full_path, _paths(sources))):
                self._scanned.forget(paths := within(known, [root]))
                if not (own := note(f"scan {root}", len(paths))):
                    raise NotEnrolledError(f"no scanned photo is in {root}")
                count += own
            return count

    def _members(self, cluster: int) -> list[int]:
        if faces := self._scanned.members("cluster", checked_id(cluster, "cluster")):
            return faces
        raise _no_cluster(cluster)


def _no_cluster(cluster: int) -> NotEnrolledError:
    return NotEnrolledError(f"there is no cluster {cluster}: take one from the latest `cluster`")


def _paths(sources: FilePath | Iterable[FilePath]) -> list[FilePath]:
    is_one = isinstance(sources, str | os.PathLike) or not isinstance(sources, Iterable)
    paths: list[Any] = [sources] if is_one else list(sources)  # type: ignore[arg-type]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError("sources must be the paths of photos or folders")
    return paths
