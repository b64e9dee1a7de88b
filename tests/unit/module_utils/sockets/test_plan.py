from dataclasses import replace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._sockets.plan import Socket, Step, plan, switch
from ansible_collections.edpm.compute.plugins.module_utils._sockets.request import Request, drop_in, validated
from ansible_collections.edpm.compute.plugins.module_utils._system.systemd import Unit
from hypothesis import given, settings
from hypothesis import strategies as st


def settings_of(streams=(), **options):
    return drop_in(streams, options).splitlines()[2:]


@pytest.mark.parametrize(
    ("streams", "options", "lines"),
    [
        (["16514"], {}, ["ListenStream=", "ListenStream=16514"]),
        (["0.0.0.0:1"], {}, ["ListenStream=", "ListenStream=0.0.0.0:1"]),
        (["[2001:db8::1]:1"], {}, ["ListenStream=", "ListenStream=[2001:db8::1]:1", "FreeBind=true"]),
        (["192.0.2.1:1"], {"FreeBind": False}, ["ListenStream=", "ListenStream=192.0.2.1:1", "FreeBind=false"]),
        ([], {"SocketMode": "0660", "Symlinks": ["", "/a"]}, ["SocketMode=0660", "Symlinks=", "Symlinks=/a"]),
        ([], {}, []),
    ],
)
def test_drop_in(streams, options, lines):
    assert settings_of(streams, **options) == lines


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"name": "../x"}, "not the name of a socket"),
        ({"name": "--all"}, "not the name of a socket"),
        ({"name": "virt*"}, "not the name of a socket"),
        ({"name": "libvirtd.service"}, "not the name of a socket"),
        ({"masked": True, "state": "started"}, "masked socket cannot"),
        ({"listen_stream": ["192.0.2.1:1", "host.example.com:1"]}, "no host names"),
        ({"listen_stream": ["70000"]}, "not a port"),
        ({"listen_stream": ["/run/a\nExecStartPre=x"]}, "line break"),
        ({"options": {"SocketUser": "a\\"}}, "final backslash"),
        ({"options": {"SocketMode": 432}}, "in quotes"),
        ({"options": {"A=1\nB": 1}}, "not the name of a"),
        ({"options": {"ListenStream": 1}}, "as listen_stream"),
    ],
)
def test_bad_requests(item, message):
    with pytest.raises(OperatorError, match=message):
        validated([Request(**{"name": "a", **item})])


def test_a_socket_may_be_listed_once():
    with pytest.raises(OperatorError, match="twice"):
        validated([Request("a"), Request("a.socket")])


@settings(derandomize=True, database=None, deadline=None)
@given(st.text())
def test_no_value_adds_a_line(value):
    try:
        lines = settings_of(SocketUser=value)
    except ValueError:
        assert not value.isprintable() or value.rstrip().endswith("\\")
    else:
        assert lines == [f"SocketUser={value}"]


STATE = st.sampled_from([None, "started", "stopped"])
FACET = st.sampled_from([None, True, False])


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.builds(Socket, st.just("a"), active=st.booleans(), enabled=st.booleans(), unfinished=st.booleans()),
    st.builds(Request, st.just("a"), STATE, FACET, listen_stream=st.sampled_from([None, [], ["1"]])),
)
def test_a_plan_leaves_nothing_for_the_next(found, request_):
    for step in plan({"a": found}, [request_]):
        assert plan({"a": step.after}, [request_]) == []


def test_a_missing_socket_is_already_stopped():
    assert plan({"a": Socket("a", exists=False)}, [Request("a", "stopped", enabled=False, listen_stream=[])]) == []


def test_a_masked_socket_is_not_unmasked_unasked():
    with pytest.raises(OperatorError, match="masked: false"):
        plan({"a": Socket("a", masked=True)}, [Request("a", "started")])


def host(running):
    service = frozenset({"d.service"})
    return {
        "d.service": Unit("d.service", active=running, triggered_by=frozenset({"d.socket", "ro.socket", "tls.socket"})),
        "d.socket": Unit("d.socket", active=True, triggers=service, dependents=frozenset({"ro.socket", "tls.socket"})),
        "ro.socket": Unit("ro.socket", active=True, triggers=service),
        "tls.socket": Unit("tls.socket", triggers=service),
    }


def step(name, was, now, **more):
    return Step(Socket(name, active=was), Socket(name, active=now, **more))


@pytest.mark.parametrize(
    ("running", "change", "stop", "start", "resume"),
    [
        (False, step("tls.socket", False, True), "", "tls.socket", ""),
        (
            True,
            step("tls.socket", False, True),
            "d.service d.socket ro.socket",
            "d.socket ro.socket tls.socket",
            "d.service",
        ),
        (True, step("d.socket", True, False), "d.service d.socket ro.socket", "", ""),
        (False, step("d.socket", True, True, drop_in="new"), "d.socket ro.socket", "d.socket ro.socket", ""),
        (True, step("d.socket", True, True, enabled=True), "", "", ""),
    ],
)
def test_what_stops_and_starts(running, change, stop, start, resume):
    result = switch([change], host(running))
    assert [" ".join(sorted(names)) for names in (result.stop, result.start, result.resume)] == [stop, start, resume]


def test_a_rival_service_stops_first_as_it_may_hold_the_port():
    units = {**host(running=False), "old.service": Unit("old.service", active=True)}
    units["d.service"] = replace(units["d.service"], rivals=frozenset({"old.service"}))
    assert switch([step("tls.socket", False, True)], units).stop == {"old.service"}
