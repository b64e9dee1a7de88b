"""The cell modules and the role, against real nova-manage and MariaDB. Each test starts with cell0 alone."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.support import cells
from tests.support.cells import CELL0, COUNT_RESTART, PRELOADED, WATCHED, as_stored, lab_cell, mapped, restarts, stored

ODD_PASSWORD = r"s3cr$et\$host%40%23 '\"x"


@pytest.fixture(scope="module")
def plane(lab):
    return cells.control_host(lab)


@pytest.fixture
def control(plane):
    cells.reset(plane)
    return plane


@pytest.fixture
def register(lab, control):
    def run(*flags, **arguments):
        return lab.module(control, "edpm.compute.nova_cell_register", {"nova_manage": WATCHED, **arguments}, *flags)

    return run


@pytest.fixture
def converge(register):
    """Make a change, and see that repeating it is none."""

    def run(**arguments):
        first, second = register("--diff", **arguments), register("--diff", **arguments)
        assert (first["changed"], first["failed"]) == (True, False), first
        assert (second["changed"], second["failed"], second["diff"]) == (False, False, []), second
        return first

    return run


def computes(control, *numbers):
    """Inventory entries only: the role never connects to a compute host."""
    return [SimpleNamespace(name=f"node-{n}", address=control.address, fqdn=f"c{n}.example.com") for n in numbers]


def test_two_cells_live_their_whole_life(lab, control, register, converge):
    one, two = lab_cell(control, 1), lab_cell(control, 2)
    restart = {"restart_command": COUNT_RESTART}

    preview = register("--check", "--diff", cells=[one, two], **restart)
    assert preview["changed"]
    assert [entry["after"]["name"] for entry in preview["diff"]] == ["cell1", "cell2"]
    assert (list(stored(control)), restarts(control)) == (["cell0"], 0)

    results = [preview, converge(cells=[one, two], **restart)]
    assert (stored(control)["cell1"], stored(control)["cell2"]) == (as_stored(one), as_stored(two))

    # Nova's own configuration holds the URLs of cell1, which update_cell would hand to cell2.
    one["transport_url"] = f"rabbit://nova:{ODD_PASSWORD}@a.example.com:5672,nova:{ODD_PASSWORD}@[2001:db8::1]:5672/"
    results.append(converge(cells=[one, {"name": "cell2", "disabled": True}], **restart))
    assert stored(control)["cell1"] == as_stored(one)
    assert stored(control)["cell2"] == as_stored({**two, "disabled": True})

    uuid = next(cell["uuid"] for cell in results[-1]["cells"] if cell["name"] == "cell2")
    results.append(converge(uuid=uuid, name="-édge | two", disabled=False, **restart))
    assert stored(control)["-édge | two"] == as_stored(two)

    results.append(converge(cells=[{"name": "cell1", "state": "absent"}], purge=True, **restart))
    assert (list(stored(control)), restarts(control)) == (["cell0"], 4)

    shown = json.dumps(results) + control.sh("cat /tmp/command-lines")
    assert "create_cell" in shown
    assert "s3cr" not in shown
    assert ":lab@" not in shown


def test_the_role_fails_exactly_the_hosts_that_never_came(lab, control):
    cells.report(control, "nova_cell1", "c21.example.com", "c23.example.com")
    variables = {
        "edpm_nova_cells_restart_command": COUNT_RESTART,
        "edpm_nova_cells_nova_manage": WATCHED,
        "edpm_nova_cells_wait_timeout": 0,
        "edpm_serial": ["100%"],
    }
    stopped = {"node-24": {"edpm_nova_enabled": False}}
    inventory = lab.inventory(computes(control, *range(20, 25)), control, variables, stopped)

    first = lab.playbook("edpm.compute.cells", inventory, "--diff", "-vvv", check=False)
    assert first.failed == ["node-20", "node-22"], first.stdout[-5000:]
    assert "c22.example.com is not mapped to a cell" in first.stdout
    assert (first.changed["node-21"], first.changed["node-23"]) == (1, 1)
    assert ":lab@" not in first.stdout
    assert mapped(control) == {"c21.example.com": "cell1", "c23.example.com": "cell1"}

    control.sh("rm /tmp/command-lines")
    second = lab.playbook("edpm.compute.cells", inventory, "--limit", "node-21,node-23")
    assert second.changed == {"node-21": 0, "node-23": 0}
    assert control.sh("cat /tmp/command-lines").splitlines() == ["cell_v2 list_cells --verbose", "cell_v2 list_hosts"]
    assert restarts(control) == 1

    found = lab.module(control, "edpm.compute.nova_cell_info", {"name": "cell1"}, "--check")
    assert [cell["hosts"] for cell in found["cells"]] == [["c21.example.com", "c23.example.com"]]
    assert found["cells"][0]["transport_url"] == f"rabbit://lab:****@{control.address}/"


def test_without_a_control_host_the_run_says_so(lab, control):
    result = lab.playbook("edpm.compute.cells", lab.inventory(computes(control, 20)))
    assert "no host in the group nova_control" in " ".join(result.stdout.split())
    assert result.changed == {"node-20": 0}


@pytest.mark.full
def test_hosts_bring_their_own_cells_and_an_empty_database_gets_its_tables(lab, control):
    own = {f"node-2{n}": {"edpm_nova_cells_list": [lab_cell(control, n)]} for n in (1, 2)}
    variables = {"edpm_nova_cells_restart_command": COUNT_RESTART, "edpm_nova_cells_nova_manage": WATCHED}
    inventory = lab.inventory(computes(control, 21, 22), control, variables, own)
    assert lab.playbook("edpm.compute.cells", inventory, "--check").changed == {"node-21": 2, "node-22": 1}
    assert list(stored(control)) == ["cell0"]

    with ThreadPoolExecutor() as pool:
        run = pool.submit(lab.playbook, "edpm.compute.cells", inventory)
        while not (run.done() or "discover_hosts" in control.sh("cat /tmp/command-lines")):
            time.sleep(0.5)
        assert not run.done(), run.result().stdout
        cells.report(control, "nova_cell1", "c21.example.com")
        cells.report(control, "nova_cell2", "c22.example.com")
        run.result()
    assert mapped(control) == {"c21.example.com": "cell1", "c22.example.com": "cell2"}

    cells.add(control, "unlisted", "rabbit://mq.example.com/", control.database_url("unlisted"))
    # The canary is a batch in which no host is waited for.
    purge = {"edpm_nova_cells_purge": True, "edpm_nova_enabled": False}
    lab.playbook("edpm.compute.cells", inventory, "--limit", "node-21", variables=purge)
    assert sorted(stored(control)) == ["cell0", "cell1", "cell2"]

    own["node-22"] = {"edpm_nova_cells_list": [{**lab_cell(control, 2), "name": "cell1"}]}
    inventory = lab.inventory(computes(control, 21, 22), control, variables, own)
    limited = lab.playbook("edpm.compute.cells", inventory, "--limit", "node-22", check=False)
    assert "node-22 and node-21 disagree on the transport_url of the cell cell1" in limited.stdout
    assert (limited.failed, stored(control)["cell1"]) == (["node-22"], as_stored(lab_cell(control, 1)))


@pytest.mark.full
def test_the_role_works_in_a_play_of_ones_own_with_a_name_from_a_fact(lab, control, tmp_path):
    play = tmp_path / "play.json"
    play.write_text(
        json.dumps([{"hosts": "compute", "gather_facts": False, "roles": ["edpm.compute.edpm_nova_cells"]}])
    )
    own = {"node-20": {"canonical_hostname": "{{ ansible_facts.hostname }}.example.com"}}
    cells.add(control, **lab_cell(control, 1))
    cells.report(control, "nova_cell1", f"{control.name}.example.com")
    lab.playbook(play, lab.inventory(computes(control, 20), control, {"edpm_nova_cells_wait_timeout": 0}, own))
    assert mapped(control) == {f"{control.name}.example.com": "cell1"}


@pytest.mark.full
def test_a_control_host_that_is_down_halts_every_host(lab, control):
    inventory = lab.inventory(computes(control, 20, 21), control)
    closed = {"ansible_port": 23, "ansible_ssh_args": "-o ControlPath=none"}
    result = lab.playbook("edpm.compute.cells", inventory, variables=closed, check=False)
    assert result.returncode != 0
    assert f"-> {control.name}]: UNREACHABLE" in result.stdout
    assert "TASK" not in result.stdout.partition("UNREACHABLE")[2]


@pytest.mark.full
def test_cell0_is_deleted_created_and_updated(control, converge):
    converge(name="cell0", state="absent")
    assert stored(control) == {}
    for database in ("mysql+pymysql://nova:p%40ss@db.example.com/zero", control.database_url("nova_cell0")):
        assert converge(name="cell0", database_connection=database)["cells"][0]["uuid"] == CELL0
        assert stored(control) == {"cell0": ("none:///", database, False)}


@pytest.mark.full
def test_a_template_is_kept_and_compared_both_ways(control, register, converge):
    template = {
        "name": "cell2",
        "transport_url": "{scheme}://{username}:{password}@{hostname}/cell2",
        "database_connection": "{scheme}://{username}:{password}@{hostname}/nova_cell2",
    }
    converge(**template)
    assert not register(**lab_cell(control, 2))["changed"]
    assert register(name="cell2", disabled=True)["changed"]
    assert stored(control)["cell2"] == as_stored({**template, "disabled": True})
    assert "would get the transport_url of the cell cell2" in register(**{**template, "name": "cell3"})["msg"]


@pytest.mark.full
def test_a_cell_in_use_is_never_deleted(control, register):
    cells.add(control, **lab_cell(control, 1))
    cells.report(control, "nova_cell1", "c1.example.com")
    assert register(discover_hosts=True)["mapped_hosts"] == ["c1.example.com"]
    assert not register(discover_hosts=True)["changed"]
    assert "while it has hosts: c1.example.com" in register(cells=[], purge=True)["msg"]

    cells.sql(
        control,
        f"""delete from nova_api.host_mappings;
        insert into nova_cell1.instances (uuid, deleted, hidden) values ('{CELL0[:-1]}1', 0, 0);
        insert into nova_api.instance_mappings (instance_uuid, cell_id, project_id)
            select '{CELL0[:-1]}1', id, 'p' from nova_api.cell_mappings where name = 'cell1'""",
    )
    refused = register(name="cell1", state="absent", restart_command=COUNT_RESTART)
    assert "it has instances" in refused["msg"]
    assert not refused["changed"]
    assert not register(name="cell1", restart_command=COUNT_RESTART)["changed"]


def test_the_restart_stays_pending_after_a_kill_and_after_a_failure(control, register):
    dying = "/usr/local/bin/dying-nova-manage"
    cells.install_script(control, dying, f'{PRELOADED} "$@" || exit; case "$*" in *create_cell*) kill -9 $PPID; esac')
    cell = lab_cell(control, 1)
    assert register(**cell, restart_command=COUNT_RESTART, nova_manage=dying)["failed"]
    assert (stored(control)["cell1"], restarts(control)) == (as_stored(cell), 0)

    assert "exit status 3: no such unit" in register(**cell, restart_command="echo no such unit; exit 3")["msg"]
    assert register("--check", **cell, restart_command=COUNT_RESTART)["changed"]
    assert [register(**cell, restart_command=COUNT_RESTART)["changed"] for _ in range(2)] == [True, False]
    assert restarts(control) == 1


@pytest.mark.full
def test_two_runs_at_once_do_not_fail_each_other(lab, control):
    hosts = [f"c{number}.example.com" for number in range(300)]
    cells.report(control, "nova_cell1", *hosts)
    # The first mapping is held back until the other run writes it too, so that the two really collide.
    cells.sql(
        control,
        """use nova_api; create sequence arrivals;
        delimiter //
        create trigger meet before insert on host_mappings for each row case nextval(arrivals)
            when 1 then while is_free_lock('second') do do sleep(0.05); end while;
            when 2 then do get_lock('second', 0);
            else begin end;
        end case //""",
    )
    noting = "/usr/local/bin/noting-nova-manage"
    cells.install_script(control, noting, f'{PRELOADED} "$@"; status=$?; echo $status >> /tmp/statuses; exit $status')
    arguments = {**lab_cell(control, 1), "wait_for_hosts": hosts, "discover_hosts": True, "nova_manage": noting}
    with ThreadPoolExecutor() as pool:
        runs = []
        for _ in range(2):
            runs.append(pool.submit(lab.module, control, "edpm.compute.nova_cell_register", arguments))
            time.sleep(1)
    assert [run.result().get("msg") for run in runs] == [None, None]
    assert "2" in control.sh("cat /tmp/statuses").split()
    assert (sorted(stored(control)), sorted(mapped(control))) == (["cell0", "cell1"], sorted(hosts))


@pytest.mark.full
def test_a_cell_that_is_down_holds_no_other_back(control, register):
    cells.add(control, "broken", "rabbit://mq.example.com/", f"mysql+pymysql://lab:wr0ng@{control.address}/nova_cell2")
    cells.add(control, **lab_cell(control, 1))
    cells.report(control, "nova_cell1", "c1.example.com")
    result = register(wait_for_hosts=["c1.example.com", "c2.example.com"], wait_timeout=0)
    assert (result["mapped_hosts"], result["missing_hosts"]) == (["c1.example.com"], ["c2.example.com"])
    assert "Discovery failed in the cell broken" in result["msg"]
    assert "Access denied" in result["msg"]
    assert "wr0ng" not in json.dumps(result)


@pytest.mark.full
def test_urls_arrive_under_another_user_and_with_novas_own_files(control, register):
    control.sh("cp -p /etc/nova/nova.conf /tmp/nova.conf; chmod 644 /tmp/nova.conf; chmod -R a+rwX /var/log/nova")
    other_user = ["sudo", "-u", "nova", "nova-manage"]
    assert register(**lab_cell(control, 2), nova_manage=other_user, config_file="/tmp/nova.conf")["changed"]
    assert stored(control)["cell2"] == as_stored(lab_cell(control, 2))

    # nova.conf.d must go on winning over nova.conf, as it does for Nova's services.
    control.sh("cd /etc/nova; mkdir nova.conf.d; cp nova.conf nova.conf.d/a.conf; sed -i s,/nova_api,/gone, nova.conf")
    try:
        result = register(name="cell2", disabled=True)
    finally:
        control.sh("cd /etc/nova; cp /tmp/nova.conf .; rm -r nova.conf.d")
    assert not result["failed"], result
    assert stored(control)["cell2"] == as_stored({**lab_cell(control, 2), "disabled": True})


@pytest.mark.full
def test_what_nova_cannot_take_changes_nothing(control, register):
    cell = lab_cell(control, 2)
    deaf = ["sh", "-c", f'exec {PRELOADED} "$@" < /dev/null', "-"]
    wrong = f"mysql+pymysql://lab:wr0ng@{control.address}/nova_cell2"
    for arguments, words in (
        ({**cell, "nova_manage": deaf}, "podman exec -i"),
        ({**cell, "nova_manage": "nova-mangle"}, "Cannot run nova-mangle"),
        ({**cell, "nova_manage": "true"}, "did not print the table"),
        ({**cell, "config_file": "/etc/nova/none.conf"}, "/etc/nova/none.conf"),
        ({**cell, "transport_url": "rabit://nova:wr0ng@mq.example.com/"}, 'driver "rabit"'),
        ({**cell, "database_connection": wrong, "sync_database": True}, "Access denied"),
    ):
        result = register(**arguments, restart_command=COUNT_RESTART)
        assert words in result["msg"]
        assert (result["failed"], result["changed"]) == (True, False)
        assert "wr0ng" not in json.dumps(result)
    assert not register(cells=[], restart_command=COUNT_RESTART)["changed"]
    assert list(stored(control)) == ["cell0"]

    twins = [cells.add(control, "twin", f"rabbit://mq.example.com/{n}", f"sqlite:///{n}") for n in (1, 2)]
    message = register(name="twin", disabled=True)["msg"]
    assert all(uuid in message for uuid in twins)
