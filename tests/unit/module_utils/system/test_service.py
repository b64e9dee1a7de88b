"""The order of the engine's steps. The scenarios run it against systemd."""

from subprocess import CompletedProcess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._system.service import Service, refresh


class Machine(Host):
    """Every unit is active. bound has the units that stop with each."""

    def __init__(self, root):
        super().__init__(root)
        self.path("/run/systemd/system").mkdir(parents=True)
        self.jobs, self.bound = [], {}

    def run(self, program, verb, *words, **options):
        units = words[words.index("--") + 1 :]
        if verb not in ("show", "reset-failed"):
            self.jobs.append((verb, *units, self.records.pending()))
        shown = (f"LoadState=loaded\nActiveState=active\nBoundBy={self.bound.get(unit, '')}\n" for unit in units)
        return CompletedProcess([], 0, "\n".join(shown), "")


@pytest.fixture
def host(tmp_path):
    return Machine(tmp_path)


def refuse():
    raise OperatorError("No.")


def test_a_service_is_pending_while_it_restarts_and_no_longer(host):
    refresh(host, [Service("a", "a.service")]).apply()
    assert (host.jobs, host.records.pending()) == ([("try-restart", "a.service", {"a"})], set())


def test_a_service_that_does_not_answer_stays_pending(host):
    with pytest.raises(OperatorError):
        refresh(host, [Service("a", "a.service")], wait_until_ready=refuse).apply()
    assert host.records.pending() == {"a"}


def test_nothing_is_restarted_before_it_is_safe(host):
    with pytest.raises(OperatorError):
        refresh(host, [Service("a", "a.service")], wait_until_safe=refuse).apply()
    assert host.jobs == []


@pytest.mark.parametrize("verb", ["restart", "try-restart"])
def test_virtlogd_is_reloaded_whatever_was_asked(host, verb):
    change = refresh(host, [Service("virtlogd", "virtlogd.service", verb)])
    change.apply()
    assert (change.restarts, change.reloads) == ((), ("virtlogd.service",))
    assert [job[0] for job in host.jobs] == ["reload"]


@pytest.mark.parametrize("verb", ["stop", "restart", "try-restart"])
def test_no_unit_is_stopped_that_would_take_virtlogd_along(host, verb):
    host.bound = {"a.service": "b.socket", "b.socket": "virtlogd.service"}
    with pytest.raises(OperatorError, match=r"virtlogd\.service holds the logs"):
        refresh(host, [Service("a", "a.service", verb)]).apply()
    assert host.jobs == []
