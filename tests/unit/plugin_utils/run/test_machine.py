"""Which hosts are one machine. `ssh -G` connects to nothing."""

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._run import machine


def identify(host="compute-1", options="", **variables):
    return machine.identify({"inventory_hostname": host, "ansible_ssh_common_args": options, **variables}.get)


def test_each_way_to_an_address_is_another_machine():
    ways = [
        identify(),
        identify(ansible_port=2222),
        identify(options="-J staging.example.com"),
        identify(options="-o ProxyJump=production.example.com"),
        identify(options="-o 'ProxyCommand=ssh -W %h:%p staging.example.com'"),
        identify(ansible_ssh_extra_args="-J third.example.com"),
        identify(edpm_execution_node="site-a"),
        identify(edpm_execution_node="site-a", options="-J staging.example.com"),
    ]
    assert len(set(ways)) == len(ways)


def test_the_login_and_the_spelling_make_no_other_machine():
    assert identify() == identify("other", "-o ConnectTimeout=5 -l me", ansible_host="Compute-1", ansible_port=22)
    assert identify(options="-J ann@jump.example.com") == identify(options="-oProxyJump=bob@jump.example.com:22")


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("Host compute-1\n HostName 192.0.2.{}\n", False),
        ("Host compute-1\n ProxyJump bastion\nHost bastion\n HostName 192.0.2.{}\n", False),
        ("Host compute-1\n User user{0}\nHost compute-2\n HostName 192.0.2.{0}\n", True),
    ],
)
def test_a_configuration_file_counts_by_where_it_sends_the_host(tmp_path, text, same):
    for site in (1, 2):
        (tmp_path / f"site {site}").write_text(text.format(site))
    assert (identify(options=f"-F '{tmp_path}/site 1'") == identify(options=f"-F '{tmp_path}/site 2'")) is same
