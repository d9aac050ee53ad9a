"""What is particular to a gallery on a PostgreSQL server."""

import socket
import traceback
from urllib.parse import urlsplit

import pytest

from crosspose import Gallery, GalleryError
from crosspose.gallery import cache
from galleries import connected, query

SECRET = "Tr0ub4dor"


def cut_connections(url, application):
    """Only that application's: other tests use the server meanwhile."""
    ours = f"application_name = '{application}'"
    assert query(url, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}")


def test_a_lost_connection_is_a_clear_error_and_loses_nothing(new_schema, photo_of, monkeypatch):
    name = (url := new_schema()).rpartition("=")[2]
    (gallery := Gallery(f"{url}&application_name={name}")).enroll("Ada", photo_of(0))
    cut_connections(url, name)  # while it is idle, as in a restart
    assert gallery.identify(photo_of(0, 20))[0].name == "Ada"
    with monkeypatch.context() as patch:
        patch.setattr(cache, "keep", lambda *_: cut_connections(url, name))
        with pytest.raises(GalleryError, match="lost the connection"):
            gallery.enroll("Bob", photo_of(1))
    assert gallery.people() == {"Ada": 1}
    assert gallery.enroll("Bob", photo_of(1))
    assert gallery.identify(photo_of(1, 20))[0].name == "Bob"


def test_a_schema_with_other_tables_or_a_later_format_is_left_alone(new_schema):
    Gallery(later := new_schema())
    query(later, "UPDATE state SET version = 999")
    with connected(other := new_schema()) as db:
        db.execute(f"CREATE SCHEMA {other.rpartition('=')[2]}; CREATE TABLE faces (wage int)")
    for url, message in (later, "upgrade crosspose"), (other, "not a crosspose gallery"):
        with pytest.raises(GalleryError, match=message):
            Gallery(url)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


URLS = [
    "postgresql://ada:{secret}@127.0.0.1:{port}/faces",
    "postgres://ada@127.0.0.1:{port}/faces?password={secret}",
    "postgresql+psycopg://ada:{secret}@127.0.0.1:{port}/faces?typo=1",
    "postgresql://ada:x@{secret}@127.0.0.1:{port}/faces",
    "postgresql://ada:{secret}/x@127.0.0.1:{port}/faces",
    "postgresql://ada:x?{secret}@127.0.0.1:{port}/faces",
    "postgresql://ada:{secret}%zz@127.0.0.1:{port}/faces",
    "postgresql://127.0.0.1:{port}/faces?password=x&{secret}",
    "postgresql://ada:{secret}",
    "postgresql:/ada:{secret}@127.0.0.1:{port}/faces",
    "mysql://ada:{secret}@127.0.0.1:{port}/faces",
    "host=127.0.0.1 port={port} password={secret}",
]


@pytest.mark.parametrize("url", URLS)
def test_no_error_shows_a_password(url, closed_port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GalleryError) as caught:
        Gallery(url.format(secret=SECRET, port=closed_port))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments", [["{}"], ["list", "{}"], ["rename", "a", "b", "c", "{}"], ["verify", "{}", "{}"]]
)
def test_no_command_shows_a_password(command, closed_port, arguments):
    url = URLS[0].format(secret=SECRET, port=closed_port)
    done = command(*(each.format(url) for each in arguments), status=2)
    assert "127.0.0.1" in done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_a_wrong_password_and_the_right_one_stay_unsaid(new_schema, command, enrolled):
    if not (password := urlsplit(url := new_schema()).password):
        pytest.skip("this server asks for no password")
    refused = command("list", url.replace(password, SECRET), status=2).stderr
    assert "password authentication failed" in refused
    said = command("copy", enrolled, url).stderr + command("remove", url, "Eve", status=2).stderr
    assert "Copied 3 faces" in said
    assert SECRET not in refused
    assert password not in said + repr(Gallery(url))
