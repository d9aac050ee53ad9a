from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, features
from scenes import enrolled

from crosspose.archive import drawing, fonts
from crosspose.archive.drawing import NAMED, UNKNOWN, draw


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("drawing")


@pytest.fixture(scope="module")
def face(folder, photo_of):
    return enrolled(folder / "g.db", photo_of, ["Ada"]).identify(photo_of(0))[0]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """The only fonts are those that this function makes. Their letters are solid squares."""
    builder = pytest.importorskip("fontTools.fontBuilder")
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    monkeypatch.setattr(fonts, "_font_folders", lambda: (str(tmp_path),))
    (tmp_path / "broken.ttf").write_text("no font")
    drawing._warn_once.cache_clear()

    def square(side):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        for corner in (0, side), (side, side), (side, 0):
            pen.lineTo(corner)
        pen.closePath()
        return pen.glyph()

    def make(letters):
        font, sides = builder.FontBuilder(1000), {".notdef": 300, "letter": 1000}
        font.setupGlyphOrder(list(sides))
        font.setupCharacterMap(dict.fromkeys(map(ord, letters), "letter"))
        font.setupGlyf({name: square(side) for name, side in sides.items()})
        font.setupHorizontalMetrics(dict.fromkeys(sides, (1000, 0)))
        font.setupHorizontalHeader(ascent=1000, descent=0)
        font.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
        font.save(tmp_path / f"{ord(letters[0])}.ttf")

    return make


def drawn(face, name):
    """On black, with letters 20 pixels high."""
    return draw(np.zeros((300, 300), np.uint8), [replace(face, name=name, box=(9, 9, 149, 149))])


def test_a_box_and_a_name_are_drawn_on_a_copy(face, photo_of):
    left, top, right, bottom = face.box
    for name, colour in ("Ada", NAMED), (None, UNKNOWN):
        picture = draw(photo_of(0), [replace(face, name=name)])
        assert (picture[top, left:right] == colour).all()
        assert (picture[bottom:] == 255).all(axis=-1).any()
        assert (picture[:top] == photo_of(0)[:top]).all()


@pytest.mark.parametrize(("name", "letters"), [("李雷", 2), ("李雷 Ωλ", 4)])
def test_a_name_finds_the_fonts_that_have_its_letters(face, install, caplog, name, letters):
    for own in "李", "雷李", "Ωλ":
        install(own)
    assert (drawn(face, name) == 255).all(axis=-1).sum() == letters * 20 * 20
    assert not caplog.messages


def test_missing_letters_give_the_face_s_id_and_one_warning(face, install, caplog):
    install("李")
    for _ in range(2):
        assert (drawn(face, "李雷") == drawn(face, "#1")).all()
    (message,) = caplog.messages
    assert message.startswith("李雷 is drawn as #1: no installed font")


@pytest.mark.parametrize("name", ["ليلى", "किरण", "דנה"])
def test_letters_are_never_drawn_in_the_wrong_order(face, install, caplog, monkeypatch, name):
    install(name)
    monkeypatch.setattr(features, "check", lambda _: False)
    assert (drawn(face, name) == drawn(face, "#1")).all()
    assert "FriBiDi" in caplog.text


def test_a_long_name_at_the_edge_stays_in_the_picture(face):
    cornered = replace(face, name="Augusta Ada King, Countess of Lovelace", box=(90, 90, 300, 300))
    rows, cols = np.nonzero(draw(np.zeros((300, 300), np.uint8), [cornered]).min(axis=-1) > 100)
    assert cols.min() > 0 and 250 < cols.max() < 299 and rows.max() < 299


def test_other_things_are_not_faces(photo_of):
    with pytest.raises(ValueError, match="faces must be"):
        draw(photo_of(0), [(0, 0, 9, 9)])


def test_copies_are_upright_bare_and_replace_nothing(folder, face, photo_of, command):
    (own := folder / "photos" / "trip").mkdir(parents=True)
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "secret"})
    turned = Image.fromarray(np.rot90(photo_of(0)))
    turned.save(own / "a.jpg", exif=exif, comment="secret", xmp=b"secret")
    turned.save(own / "a.png", exif=exif)
    before = {path: path.read_bytes() for path in own.iterdir()}
    done = command("identify", "g.db", "photos", "--draw", "photos", cwd=folder)
    assert done.stdout.count("a.jpg") == 1
    assert {path: path.read_bytes() for path in before} == before
    copies = sorted(set(own.iterdir()) - set(before))
    assert [path.name for path in copies] == ["a-2.jpg", "a-2.png"]
    for path in copies:
        assert b"secret" not in path.read_bytes()
        assert np.abs(np.array(Image.open(path), int) - draw(photo_of(0), [face])).mean() < 3
    refused = command("identify", "g.db", "photos", "--draw", "out.jpg", status=2, cwd=folder)
    assert "is a folder" in refused.stderr
