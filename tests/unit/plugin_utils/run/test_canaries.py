"""Which hosts a rollout verifies before it goes on."""

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._run import rollout


def fleet(count):
    return [f"h{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("serial", "count", "size"),
    [(["1", "100%"], 5, 1), (["1"], 1, 0), (["100%"], 5, 0), (["0"], 5, 0), (["1%"], 5, 1), (["50%", "1"], 5, 2)],
)
def test_the_canaries_are_the_first_batch_if_another_follows(serial, count, size):
    hosts = fleet(count)
    assert rollout.canaries(serial, dict.fromkeys(hosts, "ab")) == (hosts[:size], serial)


@pytest.mark.parametrize(
    ("due", "hosts", "serial"),
    [
        (["", "a", "a"], ["h1"], ["1", "100%"]),
        (["a", "ab", "b"], ["h1"], ["1", "100%"]),
        (["a", "a", "b", "b"], ["h0", "h2"], ["1", "1", "100%"]),
        (["", ""], ["h0"], ["1", "100%"]),
    ],
)
def test_the_canaries_cover_every_role_that_is_due(due, hosts, serial):
    assert rollout.canaries(["1", "100%"], dict(zip(fleet(len(due)), due, strict=True))) == (hosts, serial)
