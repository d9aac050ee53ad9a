"""The bundled matcher's accuracy on real studio photos, a little under what it measures."""

import pytest

from crosspose.evaluation import evaluate, workers

METHOD = "default"


@pytest.fixture(scope="module")
def measured(shared):
    def measure(protocol):
        with workers():
            return evaluate(protocol, shared / "data" / protocol, METHOD)

    return measure


def test_front_to_profile_on_unseen_people(measured):
    london = measured("london")
    assert london.rank(turn="three-quarter").value >= 0.99
    assert london.rank(turn="profile").value >= 0.58


def test_harsh_light(measured):
    assert measured("yaleb").rank().value >= 0.97


def test_strangers_before_another_camera(measured):
    rates = measured("pointing04").open_set(range="near")
    assert rates.strangers_named.value <= 0.01
    assert rates.named_rightly.value >= 0.85
