"""Where the lab keeps things, and the addresses of its hosts."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("EDPM_LAB_CACHE", "/var/cache/edpm-lab"))
IMAGES = CACHE / "images"
# A lab with a name runs beside the usual one, from the same images.
_SUFFIX = f"-{name}" if (name := os.environ.get("EDPM_LAB_NAME")) else ""
RUN = CACHE / f"run{_SUFFIX}"
KEY = CACHE / "id_ed25519"
KNOWN_HOSTS = RUN / "known_hosts"

NAMESPACE = f"edpm-lab{_SUFFIX}"
GATEWAY = "10.77.0.1"
# The provider network shares the bridge. Its gateway is 1, and a control host has its usual number.
PROVIDER = "10.78.0.{}"
DOMAIN = "lab.example.com"
USER = "deployer"
PACKAGE_PORT = 8080
PASSWORD = "lab-password"

# Each kind of host owns a range of the last octet.
NAMED = {
    "control": 2,
    **{f"control-{n}": 2 + n for n in range(1, 5)},
    **{f"compute-{n}": 10 + n for n in range(1, 30)},
    **{f"box-{n}": 50 + n for n in range(1, 30)},
    # A saved machine wakes up under this name, and then takes its own.
    "template": 250,
}
# Only the bench's fleet has so many boxes. These are in no host's /etc/hosts.
NUMBERS = {**NAMED, **{f"box-{n}": 50 + n for n in range(30, 200)}}


def address(host):
    return f"10.77.0.{NUMBERS[host]}"


def mac(host):
    return f"52:54:00:77:00:{NUMBERS[host]:02x}"
