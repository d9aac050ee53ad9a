"""Frames and video files with rendered people in them."""

from fractions import Fraction

import numpy as np
from PIL import Image

RATE = 10
SHAPE = 240, 480


def scene(*placed, side=200):
    """Each (photo, left) pasted in turn, without the background at its sides."""
    frame = Image.new("RGB", SHAPE[::-1], (120, 120, 120))
    for photo, left in placed:
        head = Image.fromarray(photo).resize((side, side))
        frame.paste(head.crop((side // 5, 0, side - side // 5, side)), (round(left), 20))
    return np.asarray(frame)


def write_video(path, frames, times=None, codec="libx264", prepare=None, **options):
    import av

    milli = Fraction(1, 1000)
    with av.open(str(path), "w", options=options) as container:
        rows, cols = frames[0].shape[:2]
        stream = container.add_stream(codec, RATE, width=cols, height=rows, gop_size=5)
        if times:
            stream.codec_context.time_base = milli
        if prepare:
            prepare(stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            if times:
                frame.pts, frame.time_base = round(1000 * times[number]), milli
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def enrolled(path, photo_of, names=("Ada", "Bob")):
    from crosspose import Gallery

    gallery = Gallery(path)
    for seed, name in enumerate(names):
        gallery.enroll(name, photo_of(seed))
    return gallery
