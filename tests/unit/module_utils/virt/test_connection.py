"""A daemon that freezes before, during or after the work."""

import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.timeouts import NoAnswerError, within
from ansible_collections.edpm.compute.plugins.module_utils._virt import connection, destroy

LIMIT = 0.5


@pytest.fixture
def daemon(monkeypatch):
    """It has one guest, and hangs in the call that `frozen` names."""
    daemon, thaw = types.SimpleNamespace(frozen="", stops_at=0), threading.Event()

    def answering(name, answer):
        def call(*_):
            if daemon.frozen == name:
                thaw.wait()
            return answer()

        return call

    def kind(**answers):
        return type("virObject", (), {"__module__": "libvirt", **{n: answering(n, a) for n, a in answers.items()}})

    guest = kind(
        state=lambda: ["RUNNING", 0],
        isPersistent=bool,
        shutdownFlags=int,
        isActive=lambda: time.monotonic() < daemon.stops_at,
        __del__=int,
    )
    libvirt = types.ModuleType("libvirt")
    libvirt.__getattr__ = str  # Its constants.
    libvirt.libvirtError = type("libvirtError", (Exception,), {})
    libvirt.registerErrorHandler = lambda *_: None
    libvirt.openAuth = answering("openAuth", kind(lookupByName=guest, listAllDomains=lambda: [guest()], close=int))
    monkeypatch.setitem(sys.modules, "libvirt", libvirt)
    monkeypatch.setattr(connection, "_ANSWER_SECONDS", LIMIT)
    monkeypatch.setattr(connection, "_CLOSE_SECONDS", LIMIT)
    yield daemon
    thaw.set()


def states():
    with connection.connect() as libvirt:
        guests = [*libvirt.listAllDomains(), libvirt.lookupByName("a")]
        return [guest.state()[0] for guest in guests]


def test_a_connection_that_does_not_open_is_given_up(daemon):
    daemon.frozen = "openAuth"
    with pytest.raises(NoAnswerError, match="libvirt at qemu:///system did not answer in"):
        within(10 * LIMIT, states)


@pytest.mark.parametrize("call", ["listAllDomains", "lookupByName", "state"])
def test_a_call_that_hangs_is_given_up_and_named(daemon, call):
    daemon.frozen = call
    with pytest.raises(NoAnswerError, match=f"libvirt at qemu:///system, asked for {call}, did not answer in"):
        within(10 * LIMIT, states)


@pytest.mark.parametrize("call", ["close", "__del__"])
def test_work_that_is_done_stands_though_the_daemon_hangs_at_the_end(daemon, call):
    daemon.frozen = call
    assert within(10 * LIMIT, states) == ["RUNNING", "RUNNING"]


def test_a_guest_may_take_longer_to_shut_down_than_a_call_may(daemon):
    daemon.stops_at = time.monotonic() + 3 * LIMIT
    with connection.connect() as libvirt:
        (guest,) = destroy.destroy(libvirt, ["a"], 60, undefine=False, check_mode=False)
    assert guest.outcome == "graceful"


def test_a_plan_that_is_left_with_an_open_connection_lets_the_module_end():
    code = """
import sys
from unittest import mock
from module_utils._virt.connection import connect
sys.modules["libvirt"] = mock.Mock(libvirtError=OSError)
def plan():
    with connect():
        yield
next(left := plan())
"""
    plugins = Path(connection.__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", code], cwd=plugins, capture_output=True, text=True, timeout=20)
    assert (done.returncode, done.stderr) == (0, "")
