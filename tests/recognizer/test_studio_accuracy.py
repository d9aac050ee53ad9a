"""Both default methods' accuracy on real studio photos, a little under what they measure."""

from dataclasses import replace

import pytest

from crosspose.evaluation import PROTOCOLS, evaluate, workers


@pytest.fixture
def measure(shared, recognizers, network, tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "studio-cache"  # each face is found once

    def measured(protocol, method, **where):
        plan = PROTOCOLS[protocol]
        plan = replace(plan, probes=plan.probes | where)
        with workers():
            return evaluate(plan, shared / "data" / protocol, method, cache=cache)

    return measured


@pytest.mark.parametrize(("method", "least"), [("edges", 0.58), ("sface", 0.98)])
def test_front_to_profile_on_unseen_people(measure, method, least):
    london = measure("london", method, turn="profile")
    assert london.rank().value >= least
    assert london.open_set().strangers_named.value <= 0.01


@pytest.mark.parametrize(("method", "least"), [("edges", 0.97), ("sface", 0.985)])
def test_harsh_light(measure, method, least):
    assert measure("yaleb", method).rank().value >= least


@pytest.mark.parametrize(("method", "least"), [("edges", 0.7), ("sface", 0.98)])
def test_strangers_before_another_camera(measure, method, least):
    pointing = measure("pointing04", method, range="near")
    assert pointing.open_set().named_rightly.value >= least
    assert max(pointing.open_set(size).strangers_named.value for size in (1, 3, None)) <= 0.01
