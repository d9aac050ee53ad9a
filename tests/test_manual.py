"""The README and docs/: their examples run, and their links lead somewhere."""

import builtins
import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import metadata
from pathlib import Path

import pytest
from PIL import Image

from crosspose.morphable import Mesh, RenderedPerson

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
VIEWS = {"front": 0, "left": -30, "right": 30, "aside": 20}


def text_of(page):
    return page.read_text(encoding="utf-8")


def program_of(page):
    """A page's Python and its `crosspose` commands, in order and on their own line numbers."""
    text = text_of(page)
    lines = [""] * text.count("\n")
    for block in BLOCK.finditer(text):
        first, (language, body) = text.count("\n", 0, block.start(2)), block.groups()
        if language == "python":
            lines[first : first + body.count("\n")] = body.splitlines()
        else:
            for found in re.finditer(r"(?:^|&& )(crosspose [a-z](?:.*\\\n)*.*)", body, re.M):
                call = f"__import__('subprocess').run({found[1]!r}, shell=True, check=True)"
                lines[first + body.count("\n", 0, found.start())] = call
    return "\n".join(lines).rstrip()


def headings_of(text):
    return re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.MULTILINE)


def name_of(page):
    return page.name


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples take a reader to have."""
    folder = tmp_path_factory.mktemp("manual")
    for name in "people", "scans":
        (folder / name).mkdir()
    for seed, name in enumerate(["Ada", "Bob", *(f"Person {n}" for n in range(3, 17))]):
        person, own = RenderedPerson(seed), folder / "photos" / name
        own.mkdir(parents=True)
        for view, yaw in VIEWS.items():
            Image.fromarray(person.photo(yaw)).save(own / f"{view}.jpg", quality=92)
        Image.fromarray(person.photo(pitch=4)).save(folder / "people" / f"{name}.jpg", quality=92)
        if seed < 2:
            colours = person.texture.clip(0, 255).astype("uint8")
            scan = Mesh(person.vertices, person.model.triangles, colours, person.uv)
            scan.save(folder / "scans" / f"{name}.glb")
    shutil.copy(folder / "people" / "Ada.jpg", folder / "ada.jpg")
    shutil.copy(folder / "photos" / "Ada" / "aside.jpg", folder / "visitor.jpg")
    return folder


@pytest.mark.parametrize(
    ("page", "method"),
    [(page, "edges") for page in filter(program_of, PAGES)]
    + [(ROOT / page, "sface") for page in ("README.md", "docs/recognition.md")],
    ids=lambda value: getattr(value, "name", value),
)
def test_examples_run(page, files, tmp_path, request, method):
    if method == "sface":
        request.getfixturevalue("network")
    folder = shutil.copytree(files, tmp_path / "work")
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text(program_of(page), encoding="utf-8")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, script], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_name_scripts_and_extras_that_exist(page):
    """Installing and benchmarking take too long to run here."""
    text = text_of(page)
    paths = re.findall(r"(?<![\w/])(?:\.ci|bench|examples|tests|tools)/[\w/.-]*\w", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    extras = {name for names in re.findall(r'"\.\[(.*?)\]"', text) for name in names.split(",")}
    assert extras <= set(metadata("crosspose").get_all("Provides-Extra"))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    def leads_somewhere(path, _, anchor):
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = headings_of(text_of(target))
        return anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", text_of(page)))
    assert [link for link in links if not leads_somewhere(*link.partition("#"))] == []


def test_the_readme_lists_every_page():
    readme = text_of(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@pytest.fixture(scope="module")
def api_reference():
    return runpy.run_path(str(ROOT / "tools" / "api_reference.py"))["page"]()


def test_the_api_reference_defines_every_name_in_its_signatures(api_reference):
    signatures = [body for _, body in BLOCK.findall(api_reference)]
    signatures += re.findall(r"^- `(\w+(?:[(:]|\.\w+\().*?)`", api_reference, re.MULTILINE)
    without_parameters = re.sub(r"'.*?'|\w+:", "", "\n".join(signatures))
    used = set(re.findall(r"(?<![\w.])_?[A-Z]\w*", without_parameters))
    assert {"Array", "FilePath", "ImageSource", "Progress", "Self"} <= used
    own, _, foreign = api_reference.partition("### From other packages")
    defined = [heading.split()[0] for heading in headings_of(own)] + re.findall(r"\w+", foreign)
    assert used - {*defined, *dir(builtins)} == set()


def test_the_api_reference_has_every_public_name(api_reference):
    """Its wording may lag until a release, when .ci/release compares all of it."""
    written = text_of(ROOT / "docs" / "api.md")
    assert headings_of(written) == headings_of(api_reference), "run tools/api_reference.py"
