import os
import secrets
from functools import cache
from pathlib import Path

import joblib
import psycopg
import pytest

import commands
from crosspose import Recognizer
from crosspose._batches import threaded_map
from crosspose.faces.face import faces_in
from crosspose.morphable import RenderedPerson
from crosspose.networks import sface

MOST_WORKERS = 8  # each collects every test, and takes about a gigabyte


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Tests that are named one by one run in this process, where a debugger can reach them."""
    if all("::" in argument for argument in config.args):
        return 0
    return min(joblib.cpu_count(), MOST_WORKERS)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(specs):
    """The workers share the cores out: for the kernels, for BLAS, and for joblib's processes."""
    share = str(max(joblib.cpu_count() // len(specs), 1))
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT":
        os.environ[name] = share


@pytest.fixture
def several_threads(monkeypatch):
    """Kernels and batches are split, whatever this worker's share. In new processes too."""
    monkeypatch.setenv("CROSSPOSE_THREADS", "2")


@pytest.fixture(scope="session", autouse=True)
def no_download(tmp_path_factory):
    """The default is `edges` unless a test asks for the `network`, whatever this machine has."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "CROSSPOSE_MODELS", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE":
            patch.delenv(name, raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user-cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        yield


@pytest.fixture(scope="session")
def models(shared):
    return shared / "data" / "models" / "opencv"


@pytest.fixture
def network(models, monkeypatch):
    """Makes `sface` the default, in commands too."""
    monkeypatch.setenv("CROSSPOSE_MODELS", str(models))


@pytest.fixture(scope="session")
def recognizers(models):
    """Both methods that the default can be."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROSSPOSE_MODELS", str(models))
        sface.network()
        return {method: Recognizer(method) for method in ("sface", "edges")}


@pytest.fixture
def every_pass(monkeypatch):
    """Makes `identify` refine every face to the end."""
    monkeypatch.setattr(Recognizer, "_settled", lambda *_: None)


@pytest.fixture(params=["sface", "edges"])
def recognizer(recognizers, request):
    return recognizers[request.param]


@pytest.fixture(scope="session")
def london(shared):
    """A function of a view that gives each person's face in it, once."""

    @cache
    def faces(view):
        paths = sorted((shared / "data" / "london" / view).glob("*.jpg"))
        with pytest.MonkeyPatch.context() as patch:  # one detector, whichever test asks first
            patch.delenv("CROSSPOSE_MODELS", raising=False)
            return [found[0] for found in threaded_map(faces_in, paths)]

    return faces


@pytest.fixture(scope="session")
def shared():
    """The folder with `data/` and `reference/`. CI must have it; elsewhere its tests skip."""
    folder = os.environ.get("CROSSPOSE_TEST_DATA")
    if folder:
        assert Path(folder, "reference").is_dir(), f"no reference/ in CROSSPOSE_TEST_DATA={folder}"
        return Path(folder).resolve()
    if os.environ.get("CROSSPOSE_REQUIRE_TEST_DATA"):
        pytest.fail("CROSSPOSE_TEST_DATA is not set")
    pytest.skip("needs real data: set CROSSPOSE_TEST_DATA (see docs/building.md)")


@pytest.fixture(scope="session")
def server():
    """The URL of a PostgreSQL database with pgvector. CI must have it; elsewhere its tests skip."""
    if url := os.environ.get("CROSSPOSE_TEST_POSTGRES"):
        return url
    if os.environ.get("CROSSPOSE_REQUIRE_TEST_DATA"):
        pytest.fail("CROSSPOSE_TEST_POSTGRES is not set")
    pytest.skip("needs a server: set CROSSPOSE_TEST_POSTGRES (see docs/building.md)")


@pytest.fixture
def new_schema(server):
    """A function that gives the URL of a gallery that does not exist yet."""
    made = []

    def url():
        made.append(f"test_{secrets.token_hex(6)}")
        return f"{server}{'&' if '?' in server else '?'}schema={made[-1]}"

    yield url
    with psycopg.connect(server, autocommit=True) as db:
        for schema in made:
            db.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def new_address(request, tmp_path):
    """The same for each kind of store."""
    if request.param == "postgres":
        return request.getfixturevalue("new_schema")
    return lambda: tmp_path / f"staff #{secrets.token_hex(3)} 100%'s.db"


@pytest.fixture(scope="session")
def photo_of():
    """A function of (seed, yaw, pitch, roll, side) that renders that person, once."""
    person = cache(RenderedPerson)

    @cache
    def photo(seed, *view):
        pixels = person(seed).photo(*view)
        pixels.flags.writeable = False
        return pixels

    return photo


@pytest.fixture(scope="session")
def command():
    return commands.run
