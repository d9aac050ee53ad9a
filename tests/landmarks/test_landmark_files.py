import numpy as np
import pytest

from crosspose.landmarks import read_landmarks, write_pts

POINTS = [[10.5, 20], [0, -3.25]]


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_landmarks(tmp_path / name)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_pts_round_trip_is_exact(tmp_path, line_end):
    random = np.random.default_rng(0)
    points = random.normal(size=(68, 2)) * 10 ** random.uniform(-30, 5, (68, 2))
    write_pts(tmp_path / "a.pts", points)
    text = (tmp_path / "a.pts").read_bytes().replace(b"\n", line_end)
    np.testing.assert_array_equal(read(tmp_path, "b.PTS", text), points)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", "version: 1\nn_points:  2\n{\n11.5 21\n1 -2.25\n}"),
        ("a.pts", "\ufeffversion: 1\r\nn_points: 2\r\n{\r\n\r\n 1.15e1\t21 \r\n1 -2.25\r\n}\r\n"),
        ("a.pts", "n_points: 2\n{\n11,5 21\n1 -2,25\n}"),
        ("a.csv", '"10,5",20\n0,"\N{MINUS SIGN}3,25"\n'),
        ("a.csv", "X;Y;left, or right\r10,500;20,000;a\r0;-3,250;b\r"),
        ("a.tem", "2\n10.5\t20\n0\t-3.25\n1\n0\n2\n0 1\n"),
        ("a.csv", "10.5,20\n0,-3.25\n"),
        ("a.csv", "10,5;20\n;\n0;-3,25\n"),
        ("a.csv", 'Face 7\n\nid,Y,X,note\n1,20,"10.5",eye\n2, -3.25, 0,"a;b",,\n'),
        ("a.csv", "x\ty\n10.5\t20\n0\t-3.25\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text):
    assert read(tmp_path, name, text).tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("1.234;5,5", [1234, 5.5]),
        ("1.234;5.5", [1.234, 5.5]),
        ("1.234,5;1\u202f000", [1234.5, 1000]),
        ("1,234;5", [1.234, 5]),
        ("1.234;123.456", [1.234, 123.456]),
        ('"1,234",5.5', [1234, 5.5]),
        ("1.234,5", [1.234, 5]),
    ],
)
def test_the_other_numbers_tell_a_fraction_from_thousands(tmp_path, text, point):
    assert read(tmp_path, "a.csv", f"x{';' if ';' in text else ','}y\n{text}").tolist() == [point]


def test_a_z_column_gives_points_in_space(tmp_path):
    assert read(tmp_path, "a.csv", "z,x,y\n3,1,2\n").tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pts", "n_points: 3\n{\n1 2\n}\n", "3 points but has 1"),
        ("a.pts", "n_points: 1\n{\n1 2\n", "between"),
        ("a.pts", "n_points: 1\n{\n1,500 2\n}\n", "line 3"),
        ("a.pts", "n_points: 1\n{\n1,2\n}\n", "line 3 must have two numbers"),
        ("a.tem", "", "first line"),
        ("a.csv", "x,y\n1,nan\n", "line 2"),
        ("a.csv", "x,y\n1,5,2,5\n", "line 2"),
        ("a.csv", "id,x,y\n1,2,3\nTotal,2,3\n", "line 3"),
        ("a.csv", "x;y\n1.234;987\n", "may be 1.234 or 1234"),
        ("a.csv", 'x,y\n"1,234",987\n', "may be 1234 or 1.234"),
        ("a.csv", "x,y\n", "no points"),
        ("a.csv", "0,10,20\n1,30,40\n", "header"),
        ("a.csv", "x,y\n1,2\n".encode("utf-16"), "UTF-8"),
        ("a.txt", "1 2", "suffix"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=cause) as error:
        read(tmp_path, name, text)
    assert name in str(error.value)


def test_london_templates_put_the_pupils_level(shared):
    points = read_landmarks(shared / "data/london/neutral_front/001_03.tem")
    assert points.shape == (189, 2)
    assert points[:2].tolist() == [[226, 252.8], [311.2, 249.6]]
