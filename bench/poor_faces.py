"""Whether small, blurred and partly hidden faces are named, and whether strangers are.

    python bench/poor_faces.py DATA [sface] [edges]

Half of CFP's people are enrolled from one good photo. The probes are six other frontal photos of
everyone, each made worse in each way.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageFilter

from crosspose import Gallery, Recognizer
from crosspose._batches import threaded_map
from crosspose.faces.face import faces_in
from crosspose.images import encode_image


def shrunk(height):
    def change(image, box):
        size = [round(side * height / (box[3] - box[1])) for side in image.size]
        canvas = Image.new("RGB", (side := max(128, 2 * height + 32), side), "grey")
        canvas.paste(image.resize(size, Image.Resampling.LANCZOS), (32, 32))
        return canvas

    return change


def blurred(millimetres):
    return lambda image, box: image.filter(
        ImageFilter.GaussianBlur(millimetres * (box[3] - box[1]) / 170)
    )


def hidden(*shares):
    """That part of the face's box is covered by a corner of the photo."""

    def change(image, box):
        corner, size = np.tile(box[:2], 2), np.tile(np.subtract(box[2:], box[:2]), 2)
        left, top, right, bottom = (corner + size * shares).astype(int).tolist()
        cover = image.crop((0, 0, image.width // 4, image.height // 4))
        image = image.copy()
        image.paste(cover.resize((right - left, bottom - top)), (left, top))
        return image

    return change


CHANGES = {
    "As it is": lambda image, _: image,
    **{f"{height} pixels high": shrunk(height) for height in (80, 48, 32, 26)},
    **{f"Blurred by {width} mm": blurred(width) for width in (3, 4.5, 6)},
    "One side hidden": hidden(0.62, 0, 1, 1),
    "The mouth and nose hidden": hidden(0, 0.55, 1, 1),
}


def probes(photos, change):
    def face(photo):
        box = faces_in(photo)[0].box
        pixels = np.array(change(Image.open(photo).convert("RGB"), box))
        return faces_in(encode_image(pixels, "JPEG", quality=85))[:1]

    return list(threaded_map(face, photos))


def main(data, methods):
    people = sorted(Path(data).glob("cfp/Data/Images/*"))
    photos = [person / f"frontal/0{n}.jpg" for person in people for n in range(2, 8)]
    truth, galleries = np.array([photo.parts[-3] for photo in photos]), []
    with TemporaryDirectory() as folder:
        for method in methods:
            galleries.append(gallery := Gallery(Path(folder, method), Recognizer(method)))
            gallery.enroll_many((person.name, person / "frontal/01.jpg") for person in people[::2])
        known = np.isin(truth, [person.name for person in people[::2]])
        columns = " | ".join(f"`{method}`: strangers named | Named rightly" for method in methods)
        print(f"| Probe | Found | {columns} |\n|{'---|' * (2 + 2 * len(methods))}")
        for label, change in CHANGES.items():
            faces = probes(photos, change)
            shares = [found := np.array(list(map(bool, faces)))]
            for gallery in galleries:
                names = np.full(len(photos), "", object)
                answers = gallery.identify_many(face for own in faces for face in own)
                names[found] = [answer.name or "" for (answer,) in answers]
                shares += [names[~known] != "", (names == truth)[known]]
            figures = " | ".join(f"{100 * share.mean():.1f}" for share in shares)
            print(f"| {label} | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or ["sface", "edges"])
