"""Made-up Ceph files, and a view of a lab host's secrets and guests that does not go through the product."""

import base64
import hashlib
import json
import shlex
import struct

FSID = "0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91"
OTHER_FSID = "b3a1d6c4-77e0-4c19-8f25-90ad41e7c3f8"
HOST_FILES = "/etc/ceph /etc/libvirt/secrets /var/lib/edpm-compute"

_LIST_SECRETS = """
import base64, json, libvirt
found = {}
for secret in libvirt.open("qemu:///system").listAllSecrets():
    try:
        value = base64.b64encode(secret.value()).decode()
    except libvirt.libvirtError:
        value = None
    found[secret.UUIDString()] = [secret.usageID(), value]
print(json.dumps(found))
"""


def key(seed, kind=1, length=16):
    """A well-formed key that differs for each seed."""
    secret = hashlib.sha512(seed.encode()).digest()[:length]
    return base64.b64encode(struct.pack("<HIIH", kind, 1_700_000_000, 0, length) + secret).decode()


def conf(fsid=FSID):
    return f"[global]\nfsid = {fsid}\nmon_host = mon.example.com\n"


def keyring(*users):
    return "".join(f'[client.{user}]\n\tkey = {key(user)}\n\tcaps mon = "profile rbd"\n' for user in users)


def write(directory, files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def shows(text, secret):
    """Whether text holds the random part of a key. The header before it is much the same in all keys."""
    return secret[16:36] in text


def secrets(host):
    """Usage name and base64 value by UUID."""
    return {uuid: tuple(rest) for uuid, rest in json.loads(host.sh("python3 -", input=_LIST_SECRETS)).items()}


def snapshot(host):
    """Differs after any write to the files that hold secrets or records of them."""
    return host.sh(f"find {HOST_FILES} -type f ! -name lock -printf '%p %i %T@ %m\\n' 2>/dev/null | sort")


def virsh(host, *words, input=None):
    return host.sh(shlex.join(["virsh", "-q", "-c", "qemu:///system", *words]), input=input)


def define_secret(host, uuid, usage, value=None):
    xml = f"<secret><uuid>{uuid}</uuid><usage type='ceph'><name>{usage}</name></usage></secret>"
    virsh(host, "secret-define", "/dev/stdin", input=xml)
    if value:
        set_value(host, uuid, value)


def set_value(host, uuid, value):
    virsh(host, "secret-set-value", uuid, "--file", "/dev/stdin", input=value)


def rbd_disk(user, secret, image="vms/none", monitor="mon.example.com", target="vda"):
    """secret is the attribute that names it, such as uuid='...'."""
    return f"""
        <disk type='network' device='disk'>
          <driver name='qemu' type='raw' cache='none'/>
          <source protocol='rbd' name='{image}'>
            <host name='{monitor}' port='6789'/>
            <auth username='{user}'><secret type='ceph' {secret}/></auth>
          </source>
          <target dev='{target}' bus='virtio'/>
        </disk>"""


def define_guest(host, name, devices=""):
    xml = f"""
        <domain type='qemu'>
          <name>{name}</name><memory unit='MiB'>32</memory>
          <os><type arch='x86_64' machine='pc'>hvm</type></os>
          <devices>{devices}</devices>
        </domain>"""
    virsh(host, "define", "/dev/stdin", input=xml)
