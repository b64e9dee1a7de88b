"""Tiny real guests, started through libvirt alone."""

import base64

from tests.lab.boot_sectors import sector

VIRSH = "virsh -q -c qemu:///system"

_DOMAIN = """
<domain type='{kind}'>
  <name>{name}</name>
  <memory unit='MiB'>16</memory>
  <os><type arch='x86_64' machine='pc'>hvm</type></os>
  <features><acpi/></features>
  <devices>
    <disk type='file'><driver type='raw'/><source file='{disk}'/><target dev='hda'/></disk>
    <serial type='file'><source path='/var/log/libvirt/qemu/{name}-console.log'/></serial>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
    {devices}
  </devices>
</domain>
"""


def start(host, name, *, acpi=True, transient=False, vnc=False, kind="qemu"):
    """Start a guest that obeys the power button, or ignores it. Returns its QEMU's process id."""
    disk = f"/var/lib/libvirt/images/{name}.raw"
    xml = _DOMAIN.format(kind=kind, name=name, disk=disk, devices="<graphics type='vnc' autoport='yes'/>" * vnc)
    launch = "create /dev/stdin" if transient else f"'define /dev/stdin; start {name}'"
    script = f"""
        set -e
        mkdir -p /var/lib/libvirt/images
        echo {base64.b64encode(sector(acpi)).decode()} | base64 -d > {disk}
        truncate -s 1M {disk}
        chown libvirt-qemu {disk}
        {VIRSH} {launch} > /dev/null
        cat /run/libvirt/qemu/{name}.pid
    """
    return int(host.sh(script, input=xml))


def pid(host, name):
    """The process id of a guest that libvirt itself says is running."""
    state, number = host.sh(f"{VIRSH} domstate {name} && cat /run/libvirt/qemu/{name}.pid").split()
    assert state == "running"
    return int(number)


def states(host):
    rows = (line.split(None, 2) for line in host.sh(f"{VIRSH} list --all").splitlines())
    return {name: state.strip() for _, name, state in rows}
