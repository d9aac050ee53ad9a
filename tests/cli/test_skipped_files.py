import pytest
from PIL import Image

from crosspose.cli.sources import labelled, listed_photos
from crosspose.datasets import labelled_photos, photos_in

SKIPPED = (
    "2 camera RAW files (.dng, .nef: export as JPEG or TIFF first), "
    "1 unsupported picture (.psd), 1 video (.mov)"
)


@pytest.fixture
def folder(tmp_path):
    (own := tmp_path / "people" / "Ada").mkdir(parents=True)
    for name in "a.NEF", "b.dng", "c.psd", "d.mov", "notes.txt", "._d.mov":
        (own / name).touch()
    return own.parent


def test_commands_count_what_they_skip(folder, photo_of, command):
    Image.fromarray(photo_of(0)).save(folder / "Ada" / "e.jpg")
    enrolled, *others = (
        command(*arguments, cwd=folder.parent).stderr
        for arguments in (
            ("enroll", "g.db", folder),
            ("identify", "g.db", folder),
            ("frontalize", folder),
        )
    )
    assert enrolled.endswith("; 4 skipped\n")
    assert [said.count(f"Skipped {SKIPPED}\n") for said in (enrolled, *others)] == [1, 1, 1]


@pytest.mark.parametrize("listing", [listed_photos, labelled])
def test_a_folder_without_photos_says_what_it_holds(folder, listing):
    with pytest.raises(ValueError, match="no photos") as caught:
        listing([str(folder)])
    assert str(caught.value).endswith(f"only {SKIPPED}")


@pytest.mark.parametrize("walk", [photos_in, labelled_photos])
def test_python_s_walks_log_it(folder, caplog, walk):
    assert not list(walk(folder))
    assert caplog.messages == [f"Skipped {SKIPPED}"]
