"""Cinder's second back end: files that tgtd serves on two ports. Cinder's own driver needs LVM, which a box lacks."""

import subprocess
import uuid
from pathlib import Path

from cinder.volume import driver
from oslo_config import cfg

PORTS = (3260, 3261)


def _tgtadm(volume, mode, operation, *more, check=True):
    target = str(uuid.UUID(volume.id).int % 32000 + 1)
    # tgtd obeys its own user alone.
    command = ["setpriv", "--reuid", "nobody", "tgtadm", "--lld", "iscsi", "-m", mode, "-o", operation, "-t", target]
    subprocess.run([*command, *more], check=check)


def _file(volume):
    return Path("/var/lib/lab-iscsi", volume.id)


def _iqn(volume):
    return f"iqn.2026-01.com.example.lab:{volume.id}"


class Driver(driver.BaseVD):
    def _update_volume_stats(self):
        self._stats = {
            "volume_backend_name": "iscsi", "vendor_name": "lab", "driver_version": "1", "storage_protocol": "iSCSI",
            "total_capacity_gb": 100, "free_capacity_gb": 100, "reserved_percentage": 0,
        }  # fmt: skip

    def create_volume(self, volume):
        with _file(volume).open("wb") as file:
            file.truncate(volume.size << 30)
        _file(volume).chmod(0o666)
        _tgtadm(volume, "target", "new", "--targetname", _iqn(volume))
        _tgtadm(volume, "logicalunit", "new", "--lun", "1", "--backing-store", _file(volume))

    def delete_volume(self, volume):
        _tgtadm(volume, "target", "delete", "--force")
        _file(volume).unlink()

    def initialize_connection(self, volume, connector):
        """Only the initiator that Nova names may log in."""
        _tgtadm(volume, "target", "bind", "--initiator-name", connector["initiator"])
        portals = [f"{cfg.CONF.my_ip}:{port}" for port in PORTS]
        one = {"target_portal": portals[0], "target_iqn": _iqn(volume), "target_lun": 1, "target_discovered": False}
        both = {"target_portals": portals, "target_iqns": [_iqn(volume)] * 2, "target_luns": [1, 1]}
        return {"driver_volume_type": "iscsi", "data": {**one, **both, "volume_id": volume.id}}

    def terminate_connection(self, volume, connector, **_):
        if connector:
            _tgtadm(volume, "target", "unbind", "--initiator-name", connector["initiator"], check=False)

    def _nothing(self, *_, **__):
        """A target lasts as long as its volume."""

    check_for_setup_error = ensure_export = create_export = remove_export = _nothing
