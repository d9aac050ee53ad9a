"""Draws the README's picture: London's first three people, of whom the third is not enrolled.

python tools/readme_picture.py DATA/london
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw, ImageFont

from crosspose import Gallery, Recognizer
from crosspose.archive import draw

_VIEWS = "left_profile", "left_3quarter", "right_3quarter", "right_profile"
_CROP, _TILE, _LINE = (40, 40, 500, 500), 220, 30  # pixels


def main(london: Path) -> None:
    fronts = {path.name[:3]: path for path in sorted(london.glob("neutral_front/*.jpg"))}
    *known, stranger = shown = list(fronts)[:3]
    sheet = Image.new("RGB", (5 * _TILE, _LINE + len(shown) * _TILE), "white")
    canvas, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)

    def paste(photo: Image.Image, column: int, row: int) -> None:
        tile = photo.crop(_CROP).resize((_TILE - 4, _TILE - 4), Image.Resampling.LANCZOS)
        sheet.paste(tile, (column * _TILE + 2, _LINE + row * _TILE))

    with TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "london.db"), Recognizer("sface"))
        gallery.enroll_many((f"No. {n}", path) for n, path in fronts.items() if n != stranger)
        for row, person in enumerate(shown):
            if person in known:
                paste(Image.open(fronts[person]), 0, row)
            for column, view in enumerate(_VIEWS, 1):
                (path,) = london.glob(f"smiling_{view}/{person}_*.jpg")
                paste(Image.fromarray(draw(path, gallery.identify(path))), column, row)
    for text, place, y in [
        ("The one enrolled photo", 0.5, _LINE / 2),
        (f"Other photos, searched among {len(fronts) - 1} people", 3, _LINE / 2),
        ("Not enrolled", 0.5, _LINE + 2.5 * _TILE),
    ]:
        canvas.text((place * _TILE, y), text, "black", font, "mm")
    sheet.save(Path(__file__).parents[1] / "docs" / "named.jpg", quality=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
