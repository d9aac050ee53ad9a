import os

import pytest

from crosspose.datasets import Sample, folders, labelled_photos, photos_in, read_manifest


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_folders_name_people_and_clutter_is_skipped(tmp_path):
    touch(tmp_path, "J. Doe.JPG", "김/IMG_1.heic", "김/2020/b.png", "notes.txt", "Thumbs.db")
    touch(tmp_path, ".DS_Store", "._J. Doe.JPG", "__MACOSX/a.jpg", ".cache/a.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")  # opening it would wait for ever
    (tmp_path / "김" / "up").symlink_to(tmp_path)
    assert [sample.person for sample in labelled_photos(tmp_path)] == ["J. Doe", "김", "김"]


def test_paths_start_as_they_were_given(tmp_path, monkeypatch):
    touch(tmp_path, "a/b.jpg")
    monkeypatch.chdir(tmp_path)
    assert list(photos_in("./a/")) == ["./a/b.jpg"]


@pytest.mark.parametrize("name", ["IMG_0042.JPG", "20240101_123456.jpg"])
def test_a_camera_s_file_name_is_not_a_person(tmp_path, name):
    touch(tmp_path, f"Ada/{name}")
    with pytest.raises(ValueError, match="camera"):
        labelled_photos(tmp_path / "Ada")


@pytest.mark.parametrize(
    "text",
    [
        'path,name\na/1.jpg,007\nb 2.jpg,"Ré, J"\n',
        "\ufeffName;Path\r\n007;a\\1.jpg\r\nRé, J;b 2.jpg\r\n;\r\n",
        "sep=;\nStaff, 2027;\n\n PERSON ; File ;\n007;a/1.jpg;\n\n;;\n Ré, J ;b 2.jpg",
        'path;name;\na/1.jpg;007\n\ufeffpath;name;\nb 2.jpg;"Ré, J" \n',
        "photo\tname\ra/1.jpg\t007\rb 2.jpg\tRé, J\r",
        '"path", "name"\n"a/1.jpg", "007"\npath,name\n"b 2.jpg", "Ré, J"\n',
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    expected = [Sample(tmp_path / "a/1.jpg", "007"), Sample(tmp_path / "b 2.jpg", "Ré, J")]
    assert read_manifest(tmp_path / "m.csv") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a.jpg,Ada\n", "no header"),
        (b"", "no header"),
        (b"path,name\na.jpg,Ada\nb.jpg,\n", "line 3 has no person"),
        (b"path,name\na.jpg,Doe, J\n", "line 2 has more cells"),
        (b'path,name,note\na.jpg,Ada,"6 feet\nb.jpg,Bob,\n', "line 2 has an unclosed quote"),
        (b'path,name,note\na,A,"x\nb,B,\nc,C,"y\n', "line 2 has an unclosed quote"),
        (b"path,name\nC:\\Users\\me\\a.jpg,Ada", "line 2: .* Windows drive"),
        ("path,name\na.jpg,Ada".encode("utf-16-le"), "UTF-8"),
        (b"path,name,name\n", "two columns"),
        ("path,name\na.jpg,Ré".encode("cp1252"), "UTF-8"),
        ("path,name\na.jpg,Ada".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_manifest_names_the_cause(tmp_path, content, cause):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_manifest(tmp_path / "m.csv")


def test_decimal_commas_give_the_clean_file_s_points_and_angles(tmp_path):
    clean = 'path,name,yaw,note,x1,y1,x2,y2,x3,y3,x4,y4\na,A,-22.5,"b\nc",1.5,2,3,4,5,6,7,1200.25\n'
    (tmp_path / "clean.csv").write_text(clean)
    (tmp_path / "saved.csv").write_text(clean.replace(",", ";").replace(".", ","))
    (saved,) = read_manifest(tmp_path / "saved.csv")
    assert [saved] == read_manifest(tmp_path / "clean.csv")
    assert (saved.angles, saved.points()[3, 1]) == ((-22.5, 0), 1200.25)


def test_a_path_in_other_letter_case_finds_its_one_file(tmp_path):
    touch(tmp_path, "Staff/Jose\u0301.JPG", "Staff/ab.jpg", "Staff/AB.jpg")
    if len(list((tmp_path / "Staff").iterdir())) < 3:
        pytest.skip("this file system ignores letter case itself")
    rows = "path,name\nstaff\\josé.jpg,A\nStaff/Ab.jpg,B\nStaff/AB.jpg,C\n"
    (tmp_path / "m.csv").write_text(rows, "utf-8")
    found = [sample.path.name for sample in read_manifest(tmp_path / "m.csv")]
    assert found == ["Jose\u0301.JPG", "Ab.jpg", "AB.jpg"]


def test_a_closed_subfolder_or_a_broken_link_need_not_end_a_walk(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):  # root, who often runs tests, may list any folder
        if folder.endswith("closed"):
            raise PermissionError(13, "Permission denied", folder)
        return real(folder)

    touch(tmp_path, "closed/a.jpg", "open/b.jpg")
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    monkeypatch.setattr(os, "scandir", scandir)
    found = folders.files_in(tmp_path, {".jpg"}, with_closed=True)
    assert list(found) == [str(tmp_path / name) for name in ("closed", "loop.jpg", "open/b.jpg")]
    with pytest.raises(PermissionError):
        labelled_photos(tmp_path)


def test_people_one_folder_too_deep_are_pointed_out(tmp_path, recwarn):
    touch(tmp_path, "Cy/2020/1.jpg", "Cy/2021/1.jpg")
    labelled_photos(tmp_path)
    assert not recwarn
    touch(tmp_path, "staff/Ada/1.jpg", "staff/Bob/1.jpg")
    with pytest.warns(UserWarning, match="Ada and Bob .* one person, staff"):
        labelled_photos(tmp_path)
