"""The one download, against a stand-in for the hub on loopback."""

import hashlib
import json
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from crosspose import ModelError, Recognizer
from crosspose.networks import download
from crosspose.networks.models import SFACE, YUNET

CONTENT = np.random.default_rng(0).bytes(300_000)
MODEL = replace(SFACE, size=len(CONTENT), sha256=hashlib.sha256(CONTENT).hexdigest())


def route(model):
    return f"/{model.repository}/resolve/main/{model.file}"


class StandIn(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path, str(self.headers)))
        if hub.fault == "silent":
            hub.done.wait(30)
        content = hub.detector if self.path == route(YUNET) else hub.content
        found = self.path in (route(SFACE), route(YUNET)) and content
        self.send_response(200 if found and hub.fault != "refused" else 403)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[: len(content) // 2] if self.server.fault == "cut" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.content, server.fault, server.requests = CONTENT, None, []
        server.detector, server.done = b"", threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield server
        server.done.set()
        server.shutdown()


def transfers(hub):
    return sum(method == "GET" for method, *_ in hub.requests)


def test_a_huge_timeout_of_the_user_s_does_no_harm(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    assert download.obtain(MODEL).read_bytes() == CONTENT


def test_it_comes_once_and_tells_nothing(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    assert download.obtain(MODEL).read_bytes() == CONTENT
    asked = list(hub.requests)
    assert download.obtain(MODEL) == MODEL.find()
    assert (hub.requests, transfers(hub)) == (asked, 1)
    assert all(path.endswith(SFACE.file) and "hf_private" not in head for _, path, head in asked)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("refused", "403"), ("cut", "download"), ("wrong", "SHA-256"), ("silent", "no progress")],
)
def test_a_failure_is_named_leaves_no_model_and_is_not_repeated(hub, monkeypatch, fault, cause):
    monkeypatch.setattr(download, "_SHORT_PATIENCE", 2)
    hub.fault, hub.content = fault, CONTENT[::-1] if fault == "wrong" else CONTENT
    with pytest.raises(ModelError, match=f"{cause}.*crosspose models --download"):
        download.obtain(MODEL, optional=True)
    assert not list(MODEL.downloaded_copies())
    hub.fault, hub.content = None, CONTENT
    download._failures.clear()  # as in a later process
    with pytest.raises(ModelError, match="within the last day"):
        download.obtain(MODEL, optional=True)
    assert download.obtain(MODEL).read_bytes() == CONTENT


def test_no_hub_at_all(hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ModelError, match="download failed"):
            download.obtain(MODEL, optional=True)


def test_offline_asks_nobody(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "true")
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        download.obtain(MODEL)
    assert not hub.requests


def test_a_folder_of_one_s_own_comes_first_and_is_checked_too(hub, monkeypatch, tmp_path):
    (own := tmp_path / "mine" / SFACE.file).parent.mkdir()
    monkeypatch.setenv("CROSSPOSE_MODELS", str(own.parent))
    own.write_bytes(CONTENT)
    assert (download.obtain(MODEL), hub.requests) == (own, [])
    time.sleep(0.02)  # a tick of the file system's clock
    own.write_bytes(CONTENT[::-1])
    hub.fault = "refused"
    with pytest.raises(ModelError, match=f"mine/{SFACE.file} has the wrong SHA-256"):
        download.obtain(MODEL)


def test_a_damaged_copy_in_the_cache_is_fetched_again(hub):
    download.obtain(MODEL).write_bytes(b"damaged")
    assert download.obtain(MODEL).read_bytes() == CONTENT


def test_two_processes_at_once_share_one_transfer(hub, models, shared, command):
    hub.detector = (models / YUNET.file).read_bytes()
    hub.content, photo = (models / SFACE.file).read_bytes(), shared / "cases" / "rims-a.jpg"
    assert not json.loads(command("models", "--format", "json").stdout.splitlines()[0])["present"]
    line = [sys.executable, "-m", "crosspose", "verify", photo, photo, "--format", "json"]
    runs = [
        subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)
    ]
    for output, messages in [run.communicate() for run in runs]:
        assert (json.loads(output)["method"], messages) == ("sface", b"")
    assert transfers(hub) == 2
    rows = command("models", "--format", "json").stdout.splitlines()
    assert all(json.loads(row)["present"] for row in rows)


def test_sface_does_without_yunet_and_an_own_copy_asks_for_nothing(
    hub, models, tmp_path, monkeypatch
):
    hub.content = (models / SFACE.file).read_bytes()
    (tmp_path / SFACE.file).write_bytes(hub.content)
    with monkeypatch.context() as patch:
        patch.setenv("CROSSPOSE_MODELS", str(tmp_path))
        assert (Recognizer().method, hub.requests) == ("sface", [])
    assert (Recognizer().method, YUNET.is_here()) == ("sface", False)
    assert route(YUNET) in [path for _, path, _ in hub.requests]


def test_a_terminal_shows_the_progress(hub, models, command, monkeypatch):
    hub.content, hub.detector = ((models / each.file).read_bytes() for each in (SFACE, YUNET))
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "Downloading sface" in command("models", "--download").stderr
