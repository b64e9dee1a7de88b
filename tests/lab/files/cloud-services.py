#!/usr/bin/python3
"""Adds OVN, Cinder and Barbican to a control host that runs, given ADDRESS PASSWORD FSID.

Called as switch-cinder-user USER SECRET_UUID, it gives Cinder another Ceph user.
"""

import base64
import configparser
import importlib
import os
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import openstack

plane = importlib.import_module("control-plane")
sh, start, serve = plane.sh, plane.start, plane.serve

ENDPOINTS = {"volumev3": ":8776/v3", "key-manager": ":9311"}


def amend(name, sections, keep=True):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read([f"/etc/{name}"] * keep)
    parser.read_dict(sections)
    with open(f"/etc/{name}", "w") as file:
        parser.write(file)


def configure(address, password, fsid):
    login = plane.admin_login(address, password)
    as_nova = {**login, "username": "nova", "project_name": "service"}
    common = {"keystone_authtoken": login, "oslo_concurrency": {"lock_path": "/tmp"}}
    service_user = {**as_nova, "send_service_user_token": True}
    amend("neutron/neutron.conf", {
        "DEFAULT": {"service_plugins": "ovn-router", "agent_down_time": 1200},
        "ml2": {
            "mechanism_drivers": "ovn", "type_drivers": "geneve,flat", "tenant_network_types": "geneve",
            "extension_drivers": "port_security",
        },
        "ml2_type_geneve": {"vni_ranges": "1:1000", "max_header_size": 38},
        "ovn": {
            "ovn_nb_connection": "tcp:127.0.0.1:6641", "ovn_sb_connection": "tcp:127.0.0.1:6642",
            "ovn_metadata_enabled": True, "enable_distributed_floating_ip": True, "ovsdb_probe_interval": 0,
            "dns_servers": "0.0.0.0",
        },
    })  # fmt: skip
    amend("nova/nova.conf", {
        # Only a user with the role service may bind a port for a migration.
        "neutron": {**as_nova, "service_metadata_proxy": True, "metadata_proxy_shared_secret": password},
        "cinder": {**login, "catalog_info": "volumev3::internalURL"},
        "service_user": service_user,
    })  # fmt: skip
    amend("cinder/cinder.conf", {
        **common,
        "DEFAULT": {
            "transport_url": f"rabbit://lab:{password}@{address}/", "enabled_backends": "ceph,iscsi", "my_ip": address,
            "state_path": "/var/lib/cinder", "rootwrap_config": "/etc/cinder/rootwrap.conf", "service_down_time": 180,
        },
        "oslo_messaging_rabbit": {"heartbeat_timeout_threshold": 0},
        "database": {"connection": f"mysql+pymysql://lab:{password}@{address}/cinder"},
        "nova": login,
        "service_user": service_user,
        # The helper would ask for CAP_SYS_ADMIN, which a box lacks. These are the rights over files.
        "cinder_sys_admin": {"capabilities": "CAP_CHOWN,CAP_DAC_OVERRIDE,CAP_DAC_READ_SEARCH,CAP_FOWNER"},
        "ceph": {
            "volume_driver": "cinder.volume.drivers.rbd.RBDDriver", "volume_backend_name": "ceph",
            "rbd_ceph_conf": "/etc/ceph/ceph.conf", "rbd_pool": "volumes", "rbd_user": "cinder",
            "rbd_secret_uuid": uuid.uuid5(uuid.UUID(fsid), "client.cinder"),
        },
        "iscsi": {"volume_driver": "lab_iscsi.Driver", "volume_backend_name": "iscsi"},
    }, keep=False)  # fmt: skip
    amend("barbican/barbican.conf", {
        **common,
        "DEFAULT": {"host_href": f"http://{address}:9311", "db_auto_create": True},
        "database": {"connection": f"mysql+pymysql://lab:{password}@{address}/barbican"},
        # By the old rules, a project's member may not store a key.
        "oslo_policy": {"enforce_new_defaults": True, "enforce_scope": True},
        "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(os.urandom(32)).decode()},
    }, keep=False)  # fmt: skip
    return login


def start_ovn():
    """An emulated host answers late, so the databases do not probe their clients."""
    sh("mkdir -p /run/ovn /var/lib/ovn")
    for name, schema, port in (("nb", "OVN_Northbound,NB_Global", 6641), ("sb", "OVN_Southbound,SB_Global", 6642)):
        file, table = f"/var/lib/ovn/{name}.db", f"db:{schema.partition(',')[0]},SSL"
        sh(f"ovsdb-tool create {file} /usr/share/ovn/ovn-{name}.ovsschema")
        tls = f"--private-key={table},private_key --certificate={table},certificate --ca-cert={table},ca_cert"
        remotes = f"--remote=punix:/run/ovn/ovn{name}_db.sock --remote=db:{schema},connections"
        start(f"ovn-{name}", f"ovsdb-server {file} --unixctl=/run/ovn/{name}.ctl {remotes} {tls}")
        plane.eventually(f"ovn-{name}ctl init")
        sh(f"ovn-{name}ctl --inactivity-probe=0 set-connection ptcp:{port}")
    start("ovn-northd", "ovn-northd")
    serve("neutron-api", 9696, "--pyargv '--config-file /etc/neutron/neutron.conf'")
    plane.restart_nova()
    serve("nova-metadata-wsgi", 8775, workers="--processes 2 --lazy-apps")


def start_storage():
    sh('mariadb -e "create database cinder; create database barbican"')
    sh("ceph osd pool create volumes 8 && rbd pool init volumes")
    for user, pool in (("openstack", "vms"), ("cinder", "volumes")):
        sh(f"ceph auth caps client.{user} mon 'profile rbd' osd 'profile rbd pool={pool}'")
    # As root, tgtd would insist on writing to /proc.
    sh("install -d -o nobody /run/tgtd /var/lib/lab-iscsi")
    start("tgtd", "setpriv --reuid nobody tgtd --foreground --iscsi portal=0.0.0.0:3260,portal=0.0.0.0:3261")
    sh("cinder-manage db sync")
    serve("cinder-wsgi", 8776, workers="--processes 2 --lazy-apps --thunder-lock")
    start("cinder-scheduler", "cinder-scheduler")
    start_cinder_volume()
    serve("barbican-wsgi-api", 9311)


def start_cinder_volume():
    start("cinder-volume", "env PYTHONPATH=/usr/local/bin cinder-volume")


def switch_cinder_user(user, secret_uuid):
    amend("cinder/cinder.conf", {"ceph": {"rbd_user": user, "rbd_secret_uuid": secret_uuid}})
    start_cinder_volume()


def set_up(address, password, fsid):
    plane.add_endpoints(openstack.connect(**configure(address, password, fsid)).identity, address, ENDPOINTS)
    with ThreadPoolExecutor() as pool:
        for started in (pool.submit(start_ovn), pool.submit(start_storage)):
            started.result()
    for port in (9696, 8775, 8776, 9311):
        plane.answers(port)


if __name__ == "__main__":
    (switch_cinder_user if sys.argv[0].endswith("switch-cinder-user") else set_up)(*sys.argv[1:])
