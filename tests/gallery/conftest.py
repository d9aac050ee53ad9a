import pytest

from crosspose import Gallery
from galleries import NAMES


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory, photo_of):
    path = tmp_path_factory.mktemp("gallery") / "staff.db"
    Gallery(path).enroll_many((name, photo_of(seed)) for seed, name in enumerate(NAMES))
    return path


@pytest.fixture
def path(enrolled, new_address):
    """A gallery of the `NAMES`, on each store in turn."""
    Gallery(enrolled).copy_to(address := new_address())
    return address
