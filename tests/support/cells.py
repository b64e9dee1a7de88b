"""A control host's cells as its database has them, and stand-ins for what compute hosts write there."""

import uuid
from pathlib import Path

from tests.lab import images, layers
from tests.lab.control import Control
from tests.lab.settings import PASSWORD

CELL0 = "00000000-0000-0000-0000-000000000000"
# Notes each command line, as `ps` would show it to any user.
WATCHED = "/usr/local/bin/watched-nova-manage"
COUNT_RESTART = "echo >> /tmp/restarts"
PRELOADED = "python3 -S /usr/local/bin/preloaded.py"

_SET_UP = f"""
set -e
cd /usr/local/bin
python3 -c 'import runpy; runpy.run_path("control-plane.py")["configure"]("{{address}}", "{PASSWORD}")'
install -d -o mysql /run/mysqld
setsid -f mariadbd --user mysql --bind-address {{address}} --innodb-flush-log-at-trx-commit=0 \
    --debug-no-sync &> /tmp/log
setsid -f python3 preloaded.py serve &>> /tmp/log
timeout 300 sh -c 'until mariadb-admin ping && test -S /run/preloaded-nova-manage; do sleep 0.2; done'
for name in api cell0 cell1 cell2; do mariadb -e "create database nova_$name"; done
mariadb -e "grant all on *.* to lab identified by '{PASSWORD}'"
{PRELOADED} api_db sync
{PRELOADED} db sync --local_cell
"""


def control_host(lab):
    """One with Nova's databases and nova-manage alone."""
    control = Control(lab.box().name)
    control.launch(layers.control())
    control.sh("cat > /usr/local/bin/control-plane.py", input=(images.FILES / "control-plane.py").read_text())
    preloaded = Path(__file__).with_name("preloaded_nova_manage.py")
    control.sh("cat > /usr/local/bin/preloaded.py", input=preloaded.read_text())
    control.sh("cat > /tmp/set-up && bash /tmp/set-up", input=_SET_UP.format(address=control.address))
    return control


def sql(control, statement):
    return [
        line.split("\t")
        for line in control.sh("mariadb --default-character-set utf8mb4 -BrN", input=statement).splitlines()
    ]


def stored(control):
    """Each cell's name with its transport URL, database URL and whether it is disabled."""
    rows = sql(control, "select name, transport_url, database_connection, disabled from nova_api.cell_mappings")
    assert len({row[0] for row in rows}) == len(rows)
    return {name: (transport, database, disabled == "1") for name, transport, database, disabled in rows}


def mapped(control):
    joined = "nova_api.host_mappings join nova_api.cell_mappings on cell_id = cell_mappings.id"
    return dict(sql(control, f"select host, name from {joined}"))


def report(control, database, *hosts):
    """Write the record with which a new nova-compute announces its node."""
    columns = "host, hypervisor_hostname, uuid, vcpus, memory_mb, local_gb, vcpus_used, memory_mb_used, local_gb_used, "
    columns += "hypervisor_type, hypervisor_version, cpu_info, mapped, deleted"
    rows = (f"('{host}', '{host}', '{uuid.uuid4()}', 1, 512, 1, 0, 0, 0, 'QEMU', 1, '', 0, 0)" for host in hosts)
    sql(control, f"insert into {database}.compute_nodes ({columns}) values {', '.join(rows)}")


def restarts(control):
    return int(control.sh("touch /tmp/restarts; wc -l < /tmp/restarts"))


def install_script(control, path, text):
    control.sh(f"cat > {path} && chmod 755 {path}", input=f"#!/bin/sh\n{text}\n")


def reset(control):
    """Back to cell0 alone, with no host and no restart made or pending."""
    sql(
        control,
        """delete from nova_api.host_mappings; delete from nova_api.instance_mappings;
        delete from nova_api.cell_mappings; delete from nova_cell1.compute_nodes; delete from nova_cell1.instances;
        drop database nova_cell2; create database nova_cell2;""",
    )
    add(control, "cell0", "none:///", control.database_url("nova_cell0"), CELL0)
    control.sh("rm -rf /tmp/restarts /tmp/command-lines /var/lib/edpm-compute")
    install_script(control, WATCHED, f'echo "$*" >> /tmp/command-lines; exec {PRELOADED} "$@"')


def add(control, name, transport_url, database_connection, cell_uuid=None):
    """Register a cell as someone else would have. Returns its UUID."""
    cell_uuid = cell_uuid or str(uuid.uuid4())
    columns = "uuid, name, transport_url, database_connection, disabled"
    values = f"'{cell_uuid}', '{name}', '{transport_url}', '{database_connection}', 0"
    sql(control, f"insert into nova_api.cell_mappings ({columns}) values ({values})")
    return cell_uuid


def lab_cell(control, number):
    return {
        "name": f"cell{number}",
        "transport_url": control.transport_url("" if number == 1 else f"cell{number}"),
        "database_connection": control.database_url(f"nova_cell{number}"),
    }


def as_stored(cell):
    return (cell["transport_url"], cell["database_connection"], cell.get("disabled", False))
