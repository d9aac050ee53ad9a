"""``crosspose calibrate``"""

from typing import Annotated

import typer

from crosspose.cli.options import GalleryPath, Method, chosen_recognizer, opened
from crosspose.cli.sources import labelled
from crosspose.cli.terminal import count, each_photo, reported
from crosspose.datasets import Sample
from crosspose.gallery import Gallery
from crosspose.recognizer import Face


def calibrate(
    gallery: GalleryPath,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE...]",
            help="Photos like those to be identified, named as for `enroll`, of enrolled people "
            "or strangers. Default: the gallery's own.",
        ),
    ] = None,
    false_accepts: Annotated[
        float,
        typer.Option("--false-accepts", "--far", help="The share of strangers who may get a name."),
    ] = 0.01,
    reset: Annotated[bool, typer.Option("--reset", help="Use the method's threshold.")] = False,
    method: Method = "default",
) -> None:
    """Set a gallery's threshold from your own photos."""
    recognizer = chosen_recognizer(method)
    if reset:
        (people := Gallery(gallery, recognizer, create=False)).reset_threshold()
        own = people.threshold
        print("No threshold." if own is None else f"Threshold {own:.2f}, the method's own.")
        return
    people = opened(gallery, recognizer)
    failed: list[object] = []

    def find(sample: Sample) -> Face:
        return people.recognizer.face(sample.path, sample.points())

    found = reported(each_photo("Calibrating", find, labelled(sources or [])), failed)
    faces = ((sample.person, face) for sample, face in found)
    result = people.calibrate(faces if sources else None, false_accepts)
    print(
        f"Threshold {result.threshold:.2f}, from {count(result.photos, 'photo')} of "
        f"{result.people} people: at most {100 * false_accepts:g}% of strangers get a name."
    )
    if result.true_accepts is not None:
        print(f"{result.true_accepts:.1%} of the enrolled people's photos get the right name.")
    raise typer.Exit(1 if failed else 0)
