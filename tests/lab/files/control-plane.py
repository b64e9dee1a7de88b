#!/usr/bin/python3
"""Sets OpenStack up inside the control host, given ADDRESS PASSWORD. Called as restart-nova, it restarts Nova."""

import configparser
import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DATABASES = ("keystone", "placement", "glance", "neutron", "nova_api", "nova_cell0", "nova_cell1", "nova_cell2")
ENDPOINTS = {"placement": ":8778", "image": ":9292", "network": ":9696", "compute": ":8774/v2.1"}


def sh(script):
    done = subprocess.run(script, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{script}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def eventually(script):
    for _ in range(600):
        with contextlib.suppress(RuntimeError):
            return sh(script)
        time.sleep(0.5)
    return sh(script)


def answers(port):
    eventually(
        f"bash -c 'exec 3<>/dev/tcp/localhost/{port}; printf \"GET / HTTP/1.0\\r\\n\\r\\n\" >&3; grep -q HTTP <&3'"
    )


def start(name, command):
    """Start a service in a process group of its own, in place of the one that ran before."""
    pid_file = Path(f"/run/lab-{name}.pid")
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        group = int(pid_file.read_text())
        while True:
            os.killpg(group, signal.SIGKILL)
            time.sleep(0.1)
    with open(f"/var/log/{name}.log", "a") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        pid_file.write_text(str(subprocess.Popen(f"exec {command}", shell=True, start_new_session=True, **streams).pid))


def serve(script, port, more="", workers="--threads 4"):
    # Without the header, clients try to reuse connections that uWSGI has closed.
    flags = f"--http-socket :{port} {workers} --buffer-size 65535 --add-header 'Connection: close' {more}"
    start(script, f"uwsgi_python3 --wsgi-file /usr/bin/{script} {flags}")


def restart_nova():
    start("nova-conductor", "nova-conductor")
    start("nova-scheduler", "nova-scheduler")
    # Under eventlet, a request in a second thread never hears the answer to its call to a compute host.
    serve("nova-api-wsgi", 8774, workers="--processes 3 --lazy-apps --thunder-lock")
    answers(8774)


def admin_login(address, password):
    return {
        "auth_type": "password", "auth_url": f"http://{address}:5000/v3", "username": "admin", "password": password,
        "project_name": "admin", "user_domain_name": "Default", "project_domain_name": "Default",
    }  # fmt: skip


def configure(address, password):
    def database(name):
        return {"connection": f"mysql+pymysql://lab:{password}@{address}/{name}"}

    login = admin_login(address, password)
    # Emulated compute hosts answer late.
    bus = {"transport_url": f"rabbit://lab:{password}@{address}/", "rpc_response_timeout": 300}
    api = {"keystone_authtoken": login}
    files = {
        "keystone/keystone.conf": {"database": database("keystone"), "identity": {"password_hash_rounds": 4}},
        "placement/placement.conf": {**api, "placement_database": database("placement")},
        "glance/glance-api.conf": {
            **api,
            "DEFAULT": {"workers": 1},
            "database": database("glance"),
            "paste_deploy": {"flavor": "keystone"},
            "glance_store": {"filesystem_store_datadir": "/var/lib/glance/images"},
        },
        "neutron/neutron.conf": {
            **api,
            "DEFAULT": {**bus, "core_plugin": "ml2"},
            "database": database("neutron"),
            "nova": login,
            "oslo_concurrency": {"lock_path": "/tmp"},
        },
        "nova/nova.conf": {
            **api,
            "DEFAULT": {**bus, "state_path": "/var/lib/nova", "my_ip": address, "service_down_time": 180},
            # An API process that waits for a request sends no heartbeat.
            "oslo_messaging_rabbit": {"heartbeat_timeout_threshold": 0},
            "api_database": database("nova_api"),
            "database": database("nova_cell1"),
            "conductor": {"workers": 1},
            "scheduler": {"workers": 1},
            "quota": {"instances": -1, "cores": -1},
            "placement": login,
            "neutron": login,
        },
    }
    for name, sections in files.items():
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_dict(sections)
        with open(f"/etc/{name}", "w") as file:
            parser.write(file)
    return login


def add_endpoints(identity, address, endpoints):
    for kind, rest in endpoints.items():
        service = identity.create_service(name=kind, type=kind)
        for interface in ("public", "internal"):
            url = f"http://{address}{rest}"
            identity.create_endpoint(service_id=service.id, interface=interface, region_id="lab", url=url)


def fill_catalog(address, password, login):
    import openstack

    identity = openstack.connect(**login).identity
    add_endpoints(identity, address, ENDPOINTS)
    project = identity.create_project(name="service", domain_id="default")
    user = identity.create_user(name="nova", password=password, domain_id="default")
    for role in ("admin", "service"):
        identity.assign_project_role_to_user(project, user, identity.find_role(role))


def set_up(address, password):
    login = configure(address, password)
    sh("install -d -o mysql /run/mysqld")
    start(
        "mariadb", f"mariadbd --user mysql --bind-address {address} --innodb-flush-log-at-trx-commit=0 --debug-no-sync"
    )
    Path("/etc/rabbitmq/rabbitmq.conf").write_text(f"default_user = lab\ndefault_pass = {password}\n")
    Path("/etc/rabbitmq/enabled_plugins").write_text("[].\n")
    start("rabbitmq", "rabbitmq-server")
    eventually("mariadb-admin ping")
    statements = [
        *(f"create database {name}" for name in DATABASES),
        f"grant all on *.* to lab identified by '{password}'",
    ]
    sh(f'mariadb -e "{"; ".join(statements)}"')

    url = login["auth_url"]
    schemas = (
        "keystone-manage db_sync && keystone-manage fernet_setup --keystone-user root --keystone-group root && "
        f"keystone-manage bootstrap --bootstrap-password {password} --bootstrap-region-id lab "
        f"--bootstrap-public-url {url} --bootstrap-internal-url {url}",
        "nova-manage api_db sync && nova-manage cell_v2 map_cell0 "
        f"--database_connection mysql+pymysql://lab:{password}@{address}/nova_cell0 && nova-manage db sync",
        "neutron-db-manage upgrade heads",
        "placement-manage db sync && glance-manage db_sync",
    )
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(sh, schemas))
    serve("keystone-wsgi-public", 5000)
    serve("placement-api", 8778)
    serve("neutron-api", 9696, "--pyargv '--config-file /etc/neutron/neutron.conf'")
    start("glance-api", "glance-api")
    answers(5000)
    fill_catalog(address, password, login)
    eventually("rabbitmqctl add_vhost cell2")
    sh("rabbitmqctl set_permissions -p cell2 lab '.*' '.*' '.*'")
    for port in (8778, 9292, 9696):
        answers(port)
    restart_nova()


if __name__ == "__main__":
    if Path(sys.argv[0]).name == "restart-nova":
        restart_nova()
    else:
        set_up(*sys.argv[1:])
