import pytest

from tests.support.nova_machine import Machine


@pytest.fixture
def new_host(tmp_path, monkeypatch):
    """It has Nova's packages, and the control plane has never heard of it."""
    host = Machine(tmp_path / "root", monkeypatch)
    host.cloud.service = None
    return host


@pytest.fixture
def host(new_host):
    """A deployed one, which has forgotten how it got there."""
    new_host.deploy()
    new_host.jobs.clear()
    new_host.cloud.calls.clear()
    return new_host
