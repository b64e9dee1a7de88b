"""The parts of a host's check that need no host."""

import threading
from xml.etree import ElementTree

import pytest
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.testing import patch_module_args
from ansible_collections.edpm.compute.plugins.module_utils import _verify_drift, _verify_traits
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.timeouts import NoAnswerError, within
from ansible_collections.edpm.compute.plugins.module_utils._openstack import ini as _nova_ini
from ansible_collections.edpm.compute.plugins.module_utils._system.files_plan import Entry, Step, describe
from ansible_collections.edpm.compute.plugins.module_utils._verify_diff import differences
from hypothesis import given, settings
from hypothesis import strategies as st

# Lines that a diff's own marks make look like something else.
LINES = ["-- /etc/x (0644 0:0)", "++ (absent)", "@@ -1 +1 @@", "[a] b = c", "", " ", "password = p", "a\rb", "c\x0cd"]
contents = st.lists(st.sampled_from(LINES), max_size=14).map(lambda lines: "\n".join(lines).encode())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(contents, contents, st.booleans())
def test_no_line_of_a_file_is_ever_named(old, new, secret):
    step = Step(*(Entry("/etc/a b", content, 0o644, 0, 0, secret) for content in (old, new)))
    assert differences(f"{describe(step)}unmask virtqemud.service\n") == ["/etc/a b", "unmask virtqemud.service"]


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        (None, 0o644, "/etc/a is missing"),
        (0o644, None, "/etc/a should not be there"),
        (0o666, 0o600, "/etc/a (0666 0:0, and should be 0600 0:0)"),
    ],
)
def test_a_file_is_named_with_what_is_wrong(before, after, named):
    step = Step(*(mode and Entry("/etc/a", b"text\n", mode, 0, 0) for mode in (before, after)))
    assert differences(describe(step)) == [named]


def test_options_are_named_without_their_values():
    diff = _nova_ini.describe("[DEFAULT]\nodd = hunter2 = x\n[a] # hunter2\nb=\n", "[DEFAULT]\nodd = 1\n")
    assert differences(diff) == ["the option [DEFAULT] odd", "the option [a] b"]


def cpu(host_model, *features, **options):
    listed = "".join(f"<feature policy='require' name='{name}'/>" for name in features)
    host = (
        f"<capabilities><host><cpu><arch>x86_64</arch><model>{host_model}</model>{listed}</cpu></host></capabilities>"
    )
    domain = f"<caps><cpu><mode name='host-model'><model>{host_model}</model>{listed}</mode></cpu></caps>"
    return _verify_traits.guest_cpu(options, ElementTree.fromstring(host), ElementTree.fromstring(domain))


@pytest.mark.parametrize("options", [{}, {"cpu_mode": "host-model"}, {"cpu_mode": "host-passthrough"}])
def test_the_hosts_cpu_counts_where_guests_get_it(options):
    assert cpu("EPYC", "a", "b", **options) == cpu("EPYC", "b", "a", **options)
    assert cpu("EPYC", "a", **options) != cpu("Skylake", "a", **options) != cpu("Skylake", **options)


def test_the_hosts_cpu_does_not_count_under_a_custom_model():
    custom = {"cpu_mode": "custom", "cpu_models": "Nehalem", "virt_type": "kvm"}
    assert cpu("EPYC", "a", **custom) == cpu("Skylake", **custom)
    assert cpu("EPYC", **custom, cpu_model_extra_flags="+PCID") == cpu("EPYC", **custom, cpu_model_extra_flags="pcid")
    assert cpu("EPYC", **custom) != cpu("EPYC", **{**custom, "virt_type": "qemu"})


def test_a_program_that_cannot_be_run_ends_one_check_and_prints_nothing(capsys):
    with patch_module_args({}):
        view = _verify_drift._checking(AnsibleModule({}), {"password": "hunter2"})
    with pytest.raises(OperatorError, match=r"executing|No such file"):
        within(60, lambda: view.run_command(["/no/such/program"]))
    assert capsys.readouterr().out == ""


def test_a_call_gives_its_value_or_its_error_or_is_given_up():
    assert within(60, lambda: 7) == 7
    with pytest.raises(TimeoutError):
        within(60, lambda: (_ for _ in ()).throw(TimeoutError))
    released = threading.Event()
    with pytest.raises(NoAnswerError):
        within(0.01, released.wait)
    released.set()
