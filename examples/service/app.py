"""Enrols and identifies uploads. It asks nobody who they are: put it behind your own login.

GALLERY=staff.db uvicorn app:app --app-dir examples/service --workers 2
"""

import logging
import os
from typing import Any

from fastapi import FastAPI, Request, UploadFile
from fastapi.responses import JSONResponse

from crosspose import ConflictError, Gallery, GalleryError, NotEnrolledError

gallery = Gallery(os.environ["GALLERY"])  # a file, or a postgresql:// URL
gallery.load()
app = FastAPI(title="Faces", docs_url=None, redoc_url=None)  # those pages load outside scripts


@app.exception_handler(ValueError)
def explain(_: Request, error: ValueError) -> JSONResponse:
    if isinstance(error, NotEnrolledError):
        return JSONResponse({"detail": "not enrolled"}, 404)
    if isinstance(error, GalleryError):
        logging.error("%s", error)
        return JSONResponse({"detail": "the gallery cannot be used just now"}, 503)
    return JSONResponse({"detail": str(error)}, 409 if isinstance(error, ConflictError) else 422)


# Plain functions, which FastAPI runs on its threads. They all share the gallery.
@app.post("/people/{name}")
def enroll(name: str, photo: UploadFile) -> list[dict[str, Any]]:
    gallery.enroll(name, photo.file, metadata={"file": photo.filename})
    return faces(name)


@app.get("/people/{name}")
def faces(name: str) -> list[dict[str, Any]]:
    return [face.to_dict() for face in gallery.faces(name)]


@app.patch("/people/{name}")
def rename(name: str, to: str, merge: bool = False) -> dict[str, int]:
    return {"moved": gallery.rename(name, to, merge=merge)}


@app.delete("/people/{name}")
def remove(name: str) -> dict[str, int]:
    return {"erased": gallery.remove(name)}


@app.delete("/faces/{face_id}")
def remove_face(face_id: int) -> dict[str, int]:
    return {"erased": gallery.remove_faces(face_id)}


@app.post("/identify")
def identify(photo: UploadFile) -> list[dict[str, Any]]:
    return [face.to_dict() for face in gallery.identify(photo.file, top=3)]
