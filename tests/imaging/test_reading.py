"""Files and arrays as other programs make them."""

import base64
import io
import os
import struct
import subprocess
import sys
import traceback
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from crosspose import ImageError, Recognizer
from crosspose.images import encode_image, grey_levels, load_image

pytestmark = pytest.mark.filterwarnings("error")

TURNED = 274, 3, 1, 6
XMP = b'<rdf:Description tiff:Orientation="6"/>'


def directory(*entries, count=None):
    table = b"".join(struct.pack("<HHII", *entry) for entry in sorted(entries))
    return struct.pack("<H", count or len(entries)) + table + bytes(4)


def tiff(*entries, data=b"", count=None):
    """Entries are (tag, type, count, value). The data is at offset 8."""
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory(*entries, count=count)


def grey_tiff(grey, *entries, photometric=1):
    height, width = grey.shape
    values = {256: width, 257: height, 258: 8 * grey.itemsize, 262: photometric, 273: 8}
    values |= {279: grey.nbytes, 339: 3 if grey.dtype.kind == "f" else 1}
    return tiff(*((tag, 4, 1, v) for tag, v in values.items()), *entries, data=grey.tobytes())


def segment(marker, body, error=0):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2 + error) + body


def chunk(kind, body, error=0):
    crc = struct.pack(">I", zlib.crc32(kind + body))
    return struct.pack(">I", len(body) + error) + kind + body + crc


def inserted(file, extra):
    at = 33 if file.startswith(b"\x89PNG") else 2
    return file[:at] + extra + file[at:]


def assert_upright(file, bare):
    np.testing.assert_array_equal(load_image(file), np.rot90(load_image(bare), -1))


def python(code, *arguments):
    line = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def pixels(photo_of):
    return photo_of(0, 20)[110:190, 100:220]


DAMAGED_EXIF = {
    "resolution as text": tiff(TURNED, (282, 2, 3, 0x3237)),
    "value past the end": tiff((271, 2, 99, 10**6), TURNED),
    "directory past the end": tiff(TURNED, (34665, 4, 1, 10**6)),
    "too many entries": tiff(TURNED, count=999),
    "cut": tiff(TURNED, (296, 3, 1, 2))[:-9],
    "two orientations": tiff((274, 3, 2, 0x60006)),
    "long orientation": tiff((274, 4, 1, 6)),
    "unknown type": tiff((270, 99, 1, 0), TURNED),
}


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("damage", DAMAGED_EXIF)
def test_damaged_exif_keeps_its_orientation(pixels, file_format, damage):
    file = encode_image(pixels, file_format, exif=b"Exif\0\0" + DAMAGED_EXIF[damage])
    assert_upright(file, encode_image(pixels, file_format))


@pytest.mark.parametrize("file_format", ["JPEG", "WEBP"])
@pytest.mark.parametrize("exif", [bytes(40), b"II", b"MM\0*\xff\xff\xff\xff", tiff((274, 3, 1, 0))])
def test_xmp_stands_in_for_useless_exif(pixels, file_format, exif):
    file = encode_image(pixels, file_format, exif=b"Exif\0\0" + exif, xmp=XMP)
    assert_upright(file, encode_image(pixels, file_format))


def test_an_opened_picture_with_damaged_exif(pixels):
    file = encode_image(pixels, "PNG", exif=DAMAGED_EXIF["value past the end"])
    assert_upright(Image.open(io.BytesIO(file)), pixels)


@pytest.mark.parametrize(
    "damaged",
    [
        segment(0xE0, b"JFIF\0"),
        segment(0xE2, b"ICC_PROFILE\0"),
        segment(0xE2, b"MPF\0" + bytes(20)),
        segment(0xED, b"Photoshop 3.0\x008BIM\4\4"),
        segment(0xEE, b"Adobe"),
        segment(0xFE, b"", -2),
        segment(0xFE, b"a comment") + b"junk",
    ],
)
def test_damaged_jpeg_segments(pixels, damaged):
    bare = encode_image(pixels, "JPEG")
    assert_upright(inserted(bare, damaged + segment(0xE1, b"Exif\0\0" + tiff(TURNED))), bare)


@pytest.mark.parametrize("error", [-700, -9, 30, 40000])
def test_exif_of_a_wrong_length_with_a_thumbnail(pixels, error):
    bare, thumbnail = (encode_image(pixels[::step, ::step], "JPEG") for step in (1, 4))
    exif = segment(0xE1, b"Exif\0\0" + tiff(TURNED) + bytes(200) + thumbnail, error)
    assert_upright(inserted(bare, exif), bare)


def test_a_jpeg_keeps_its_colour_space(pixels):
    file = encode_image(pixels, "JPEG", keep_rgb=True)
    # Components numbered as for YCbCr: only Adobe's segment now says that they are RGB.
    file = file.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3")
    file = file.replace(b"R\0G\0B\0", b"\1\0\2\0\3\0")
    assert np.abs(load_image(file) - pixels.astype(int)).mean() < 3


def test_huge_or_damaged_png_chunks(pixels):
    bare, huge = encode_image(pixels, "PNG"), zlib.compress(b" " * 5_000_000 + XMP)
    exif = chunk(b"eXIf", tiff(TURNED))
    profile = b"\nexif\n32\n" + (b"Exif\0\0" + tiff(TURNED)).hex().encode()
    for extra in (
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + huge),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
        chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile)),
        chunk(b"zTXt", b"XML:com.adobe.xmp\0\0not zlib") + exif,
        chunk(b"zTXt", b"Comment\0\0" + huge) + exif,
        chunk(b"iCCP", b"sRGB\0\0" + huge) + exif,
        chunk(b"pHYs", b"\0") + exif,
        exif[:-4] + bytes(4),
        exif + chunk(b"tEXt", b"Comment\0text", 500),
    ):
        assert_upright(inserted(bare, extra), bare)
    assert_upright(bare[:-12] + exif + chunk(b"tEXt", b"Comment\0text")[:-7], bare)


def test_a_webp_that_is_cut_in_its_metadata(pixels):
    file = encode_image(pixels, "WEBP", exif=tiff(TURNED), xmp=b" " * 99)
    assert_upright(file[:-50], encode_image(pixels, "WEBP"))


@pytest.mark.parametrize(
    "entry",
    [(270, 2, 99, 10**6), (282, 2, 3, 0x3237), (700, 3, 1, 7), (34665, 4, 1, 10**6)],
)
def test_damaged_tiff_tags(pixels, entry):
    assert_upright(grey_tiff(pixels[..., 0], entry, TURNED), pixels[..., 0])


@pytest.mark.parametrize(
    "options",
    [
        {"big_tiff": True},
        {"compression": "jpeg"},
        {"compression": "tiff_lzw", "tiffinfo": {317: 2}},
    ],
)
def test_a_tiff_keeps_what_its_codec_needs(pixels, options):
    file = encode_image(pixels, "TIFF", **options)
    np.testing.assert_array_equal(load_image(file), Image.open(io.BytesIO(file)))


@pytest.mark.parametrize("file_format", ["AVIF", "HEIF"])
@pytest.mark.parametrize("zeroed", [False, True])
def test_heif_and_avif_are_turned_once(pixels, file_format, zeroed):
    file = encode_image(pixels, file_format, exif=b"Exif\0\0" + tiff(TURNED, (296, 3, 1, 2)))
    if zeroed:
        at = file.index(b"II*\0")
        file = file[:at] + bytes(16) + file[at + 16 :]
    assert np.abs(load_image(file) - np.rot90(pixels, -1).astype(int)).mean() < 4


def test_the_heic_decoder_waits_for_a_heic_file_and_leaves_pillow_alone(tmp_path, pixels):
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(tmp_path / "a.heic")
    Image.fromarray(pixels).save(tmp_path / "a.avif")
    code = """if True:
        import sys, crosspose.cli, PIL.Image
        from crosspose.images import load_image
        for path in sys.argv[1:]:
            print(len(load_image(path)), "pillow_heif" in sys.modules, "HEIF" in PIL.Image.OPEN)
    """
    printed = python(code, tmp_path / "a.avif", tmp_path / "a.heic")
    assert printed.splitlines() == ["80 False False", "80 True False"]


def test_pillow_s_limit_holds_for_heic(pixels, monkeypatch):
    file = encode_image(pixels, "HEIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(ImageError, match="over the limit"):
        load_image(file)


def test_a_file_too_large_to_hold_is_refused(tmp_path, pixels):
    (path := tmp_path / "a.png").write_bytes(encode_image(pixels, "PNG"))
    os.truncate(path, 3 << 30)
    with pytest.raises(ImageError, match="limit of 2 GB"):
        load_image(path)


@pytest.fixture(params=[(False, 0), (False, 1), (True, 0), (True, 1)], ids=str)
def jpeg(pixels, request):
    progressive, rows = request.param
    return encode_image(pixels, "JPEG", progressive=progressive, restart_marker_rows=rows)


@pytest.mark.parametrize("trailer", [b"", b"\xff", bytes(99), b"\0\xff\x55SEFT", b"\xff\xd8\xff"])
def test_a_jpeg_without_its_end_marker(jpeg, trailer):
    np.testing.assert_array_equal(load_image(jpeg[:-2] + trailer), load_image(jpeg))


def test_junk_after_a_comment_skips_no_scan(jpeg):
    file = jpeg.replace(b"\xff\xda", segment(0xFE, b"a comment") + b"junk\xff\xda", 1)
    np.testing.assert_array_equal(load_image(file), load_image(jpeg))


def test_a_jpeg_that_lacks_pixels_is_refused(jpeg):
    markers = [at for at in range(len(jpeg) - 2) if jpeg[at] == 0xFF and jpeg[at + 1]]
    for end in *range(0, len(jpeg) - 8, 7), *markers, *(at + 2 for at in markers):
        with pytest.raises(ImageError):
            load_image(jpeg[:end])


@pytest.mark.parametrize("file_format", ["PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_other_files_that_lack_pixels_are_refused(pixels, file_format):
    with pytest.raises(ImageError):
        load_image(encode_image(pixels, file_format)[:-100])


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("<u2", 65535), ("<f4", 1)])
def test_white_is_zero(pixels, dtype, white):
    file = grey_tiff(((255 - pixels[..., 0]) * (white / 255)).astype(dtype), photometric=0)
    for form in file, Image.open(io.BytesIO(file)):
        np.testing.assert_array_equal(load_image(form), load_image(pixels[..., 0]))


def raw_with_preview(make, *sensor):
    """A picture that Pillow reads, whose first rows hold the make and a second directory."""
    grey = np.frombuffer((make.ljust(32) + directory(*sensor)).ljust(400), np.uint8)
    return grey_tiff(grey.reshape(20, 20), (271, 2, 32, 8), (330, 4, 1, 40))


RAW_FILES = {
    "DNG": grey_tiff(np.zeros((9, 8), np.uint8), (50706, 1, 4, 0x0401)),
    "NEF": raw_with_preview(b"NIKON CORPORATION", (262, 3, 1, 32803)),
    "ARW": raw_with_preview(b"SONY", (259, 3, 1, 32767)),
    "SRW": raw_with_preview(b"SAMSUNG", (33421, 3, 2, 0x20002)),
    "PEF": tiff((259, 3, 1, 65535), (271, 2, 8, 8), data=b"PENTAX\0\0"),
    "CR2": tiff((256, 3, 1, 9), data=b"CR\2\0\0\0\0\0"),
    "CR3": b"\0\0\0\x18ftypcrx \0\0\0\1crx isom",
    "CRW": b"II\x1a\0\0\0HEAPCCDR",
    "IIQ": tiff((256, 3, 1, 9), data=b"IIIICwaR"),
    "MRW": b"\0MRM\0\0\0\0",
    "ORF": b"IIRO\x08\0\0\0",
    "RAF": b"FUJIFILMCCD-RAW 0201",
    "RW2": b"IIU\0\x18\0\0\0",
    "X3F": b"FOVb\0\0\4\0",
}


@pytest.mark.parametrize("kind", RAW_FILES)
def test_raw_files_are_refused_by_name(tmp_path, kind):
    (path := tmp_path / f"a.{kind}").write_bytes(RAW_FILES[kind])
    for source in path, RAW_FILES[kind]:
        with pytest.raises(ImageError, match=rf"RAW files \({kind}\).*export as JPEG"):
            load_image(source)


def test_a_raw_suffix_counts_unless_the_file_is_a_photo(tmp_path, pixels):
    (path := tmp_path / "a.kdc").write_bytes(encode_image(pixels, "TIFF"))
    with pytest.raises(ImageError, match="KDC"):
        load_image(path)
    path.write_bytes(encode_image(pixels, "PNG"))
    np.testing.assert_array_equal(load_image(path), pixels)


def test_a_tiff_from_a_camera_is_not_raw():
    assert load_image(raw_with_preview(b"NIKON", (262, 3, 1, 2))).shape == (20, 20, 3)


@pytest.mark.parametrize(
    ("white", "stray"), [(1, 1.6), (1, 300), (1, 1e38), (1, -0.6), (255, 400), (255, -99)]
)
def test_stray_floats_are_clipped(pixels, white, stray):
    array, expected = (pixels * (white / 255)).astype(np.float32), pixels.copy()
    array[5, 5], expected[5, 5] = stray, 255 * (stray > 0)
    np.testing.assert_array_equal(load_image(array), expected)


def test_a_small_picture_on_black_is_not_stray(pixels):
    canvas = np.pad(pixels, ((0, 1200), (0, 1200), (0, 0)))
    np.testing.assert_array_equal(load_image(canvas.astype(np.float32)), canvas)


def test_a_fourth_channel_of_zeros_is_padding(pixels):
    array = np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
    opaque = np.dstack([pixels, np.ones(pixels.shape[:2])])
    for form in array, array / 255, opaque, Image.fromarray(array), encode_image(array, "PNG"):
        np.testing.assert_array_equal(load_image(form), pixels)


@pytest.mark.parametrize("file_format", ["PNG", "BMP", "TIFF"])
def test_bytes_and_open_files(tmp_path, pixels, file_format):
    file = encode_image(pixels[:20], file_format)
    (path := tmp_path / "a").write_bytes(file)
    out, into = os.pipe()
    os.write(into, file), os.close(into)
    with path.open("rb") as opened, os.fdopen(out, "rb") as pipe:
        for form in file, bytearray(file), memoryview(file), io.BytesIO(file), opened, opened, pipe:
            np.testing.assert_array_equal(load_image(form), pixels[:20])


def test_mistaken_sources_get_short_messages(pixels):
    text = base64.b64encode(encode_image(pixels, "JPEG")).decode()
    for source, cause in (
        (text, "base64"),
        (text.encode(), "base64"),
        (f"data:image/jpeg;base64,{text}", "base64"),
        (text[7:], "not a picture's path"),
        (None, "is None"),
        (b"\0\0\0\x18ftypmp42", "video"),
    ):
        for call in load_image, Recognizer("edges").face:
            with pytest.raises(ImageError, match=cause) as caught:
                call(source)
            assert text[50:99] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_16_bits_take_at_most_twice_the_memory_of_8(tmp_path):
    code = """if True:
        import re, sys
        from crosspose.images import load_image
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before = peak()
        assert load_image(sys.argv[1]).min() == 200
        print(peak() - before)
    """
    Image.new("L", (5000, 4000), 200).save(tmp_path / "8.png")
    Image.new("I;16", (5000, 4000), 200 * 257).save(tmp_path / "16.png")
    assert int(python(code, tmp_path / "16.png")) < 2 * int(python(code, tmp_path / "8.png"))


@pytest.mark.parametrize(
    "name", ["exif-resolution-as-text.jpg", "exif-zeroed.webp", "long-xmp.png", "white-is-zero.tif"]
)
def test_real_cases_show_one_upright_picture(shared, name):
    found, expected = (load_image(shared / "cases" / n) for n in (name, "no-end-marker.jpg"))
    assert np.abs(grey_levels(found) - grey_levels(expected)).mean() < 3


def test_a_dng_whose_preview_comes_first(shared):
    with pytest.raises(ImageError, match="DNG"):
        load_image((shared / "cases" / "preview-first.dng").read_bytes())
