"""examples/service, with two workers on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from crosspose.images import encode_image

FOLDER = Path(__file__).parents[1] / "examples" / "service"


@pytest.fixture
def service(new_address):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = [sys.executable, "-m", "uvicorn", "app:app", "--app-dir", FOLDER, "--workers", "2"]
        process = subprocess.Popen(
            [*line, "--fd", str(listener.fileno()), "--no-access-log"],
            env=os.environ | {"GALLERY": str(new_address()), "PYTHONDONTWRITEBYTECODE": "1"},
            pass_fds=[listener.fileno()],
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            for _ in range(2):
                assert any("startup complete" in said for said in process.stderr)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            fresh = httpx.Limits(max_keepalive_connections=0)  # so that both workers serve
            with httpx.Client(base_url=url, timeout=120, limits=fresh, trust_env=False) as client:
                yield client
        finally:
            process.terminate()
            process.communicate(timeout=60)


def test_the_service(service, photo_of):
    def post(route, *view):
        return service.post(
            route, files={"photo": ("a.jpg", encode_image(photo_of(*view), "JPEG"))}
        )

    def names():
        with ThreadPoolExecutor(4) as pool:
            answers = pool.map(lambda seed: post("/identify", seed, 20).json(), [0, 1, 2] * 4)
        return [face["name"] for (face,) in answers]

    (ada,), (bob,) = post("/people/Ada", 0).json(), post("/people/Bob", 1).json()
    assert service.get("/people/Ada").json() == [ada]
    assert names() == ["Ada", "Bob", None] * 4
    assert post("/identify", 1, 20).json()[0]["metadata"] == {"file": "a.jpg"}
    assert post("/people/Eve", 0, 10).status_code == 409
    assert service.post("/identify", files={"photo": b"no picture"}).status_code == 422
    assert service.patch("/people/Ada", params={"to": "Bob"}).status_code == 409
    assert service.delete(f"/faces/{bob['id']}").json() == {"erased": 1}
    assert service.delete("/people/Bob").status_code == 404
    assert service.patch("/people/Ada", params={"to": "Ann"}).json() == {"moved": 1}
    assert names() == ["Ann", None, None] * 4
