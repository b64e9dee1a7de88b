from dataclasses import replace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._host.kernel import Facts, Pool
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.catalog import Target
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.host import resolver

GIB = 1 << 20
SERVER = Facts(["vmx"], 64 * GIB, {0: 32 * GIB, 1: 32 * GIB}, [2048, GIB], ["performance", "powersave"])


def render(facts=SERVER, systemd=True, **variables):
    settings = resolver.resolve(Inputs("host", {f"edpm_host_{name}": value for name, value in variables.items()}.get))
    return resolver.render(settings, Target(System("Debian", "debian", "x86_64", systemd, {}), facts, {}))


@pytest.mark.parametrize(
    ("flags", "kvm", "modules", "warned"),
    [
        (["vmx"], True, ["kvm_intel", "nbd"], False),
        (["svm"], True, ["kvm_amd", "nbd"], False),
        ([], True, ["nbd"], True),
        (["vmx"], False, ["nbd"], False),
    ],
)
def test_the_kvm_module_is_that_of_the_cpu(flags, kvm, modules, warned):
    wanted = render(replace(SERVER, virtualisation=flags), kvm=kvm)
    assert (wanted.modules, bool(wanted.warnings)) == (modules, warned)


@pytest.mark.parametrize("size", ["2M", "2m", " 2 MiB", "2MB", "2048", 2048, "2048kB"])
def test_a_size_has_many_spellings(size):
    assert render(hugepages={size: "16"}).pools == {Pool(2048, None): 16}


def test_a_boot_takes_large_pages_first_and_empties_the_other_nodes():
    text = render(hugepages={"2M": 8, "1G": {"1": 4}}).files[1].content
    assert text.splitlines()[1:] == [
        "w! /sys/devices/system/node/node0/hugepages/hugepages-1048576kB/nr_hugepages - - - - 0",
        "w! /sys/devices/system/node/node1/hugepages/hugepages-1048576kB/nr_hugepages - - - - 4",
        "w! /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages - - - - 8",
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"systemd": False}, "needs a host that runs systemd"),
        ({"hugepages": {"big": 1}}, "'big' is not a page size"),
        ({"hugepages": {"4M": 1}}, "this host's sizes are: 2M, 1G"),
        ({"hugepages": {"2M": 1, 2048: 2}}, "the size 2M twice"),
        ({"hugepages": {"2M": -1}}, "the number of 2M huge pages is -1"),
        ({"hugepages": {"2M": True}}, "the number of 2M huge pages is True"),
        ({"hugepages": {"2M": {}}}, "the number of 2M huge pages is {}"),
        ({"hugepages": {"1G": {2: 1}}}, "this host's nodes are: 0, 1"),
        ({"hugepages": {"1G": 60, "2M": 2048}}, "asks for 65536 MiB, but this host can spare at most 65024 MiB"),
        ({"hugepages": {"1G": {0: 33}}}, "node 0 can spare at most 32768 MiB"),
        ({"cpu_governor": "ondemand"}, "this host offers performance, powersave"),
        ({"cpu_governor": "a; b"}, "is not a name"),
        ({"kernel_modules": ["nbd\nfloppy"]}, "is not a name"),
        ({"kernel_modules": ["--remove"]}, "is not a name"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(OperatorError, match=words):
        render(**arguments)
