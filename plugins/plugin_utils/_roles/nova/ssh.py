"""Migration over SSH: one key that all hosts share, which can do only what Nova needs of it."""

import functools
import posixpath
import re
from dataclasses import dataclass

from ....module_utils._core import OperatorError, pem
from ....module_utils._nova.wanted import HOME, SYSTEM_KNOWN_HOSTS, USER, Facts
from ....module_utils._system.files import Directory, File
from ..._inputs import addresses
from ..._inputs.reader import Inputs, SourceFile
from ..._inputs.spec import ROLES_DIR

# From OpenSSH 9, scp speaks SFTP, which a forced command cannot hold to one directory. Nova has no option for -O.
SCP = '#!/bin/sh\n# Written by edpm.compute, for nova-compute alone.\nexec /usr/bin/scp -O "$@"\n'
# A container would keep a single file as it was at its start, so it gets the directory of the host's known hosts.
_HOSTS_DIR = "/etc/ssh-of-host"
_PUBLIC_KEY = r"(?:ssh|ecdsa|sk)-\S+\s+AAAA[A-Za-z0-9+/]+=*"
_NOTICE = "# Written by edpm.compute. The next run undoes any edit.\n"
_LIVE = f"""#!/bin/sh
{_NOTICE}# libvirt sends a script that finds a way to its socket. That script is never run.
case $SSH_ORIGINAL_COMMAND in
"sh -c "*virt-ssh-helper* | "sh -c "*/libvirt-sock*) exec /usr/bin/virt-ssh-helper qemu:///system ;;
esac
exec "$@"
"""


@dataclass(frozen=True)
class Ssh:
    private_key: str
    public_key: str
    known_hosts: str
    port: int
    networks: list[str]
    to_libvirt: bool  # Live migration goes this way too.


def resolve(inputs: Inputs, key_in_sources: SourceFile | None, *, to_libvirt: bool) -> Ssh | None:
    key = inputs.file("edpm_nova_ssh_private_key") or key_in_sources
    authorities, peers = inputs.file("edpm_nova_ssh_host_ca"), inputs.file("edpm_nova_ssh_known_hosts")
    if key is None:
        if authorities or peers:
            raise OperatorError("Peers are given for SSH, but no key to log in with. Set edpm_nova_ssh_private_key.")
        return None
    port = inputs.number("edpm_nova_ssh_port", 1, 65535)
    networks = addresses.exact_networks("edpm_nova_ssh_allowed_networks", inputs.get("edpm_nova_ssh_allowed_networks"))
    known_hosts = (_authorities(authorities) if authorities else "") + (_peers(peers) if peers else "")
    return Ssh(*_key_pair(key), known_hosts, port, networks, to_libvirt)


@functools.lru_cache(maxsize=16)
def _key_pair(file: SourceFile) -> tuple[str, str]:
    # ansible-test imports this file where cryptography is not installed.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    try:
        # ssh refuses a key with other text around it or in it, though cryptography reads past that.
        text = pem.blocks(file.text, "PRIVATE KEY")[0]
        load = serialization.load_ssh_private_key if "OPENSSH PRIVATE" in text else serialization.load_pem_private_key
        public = load(text.encode(), None).public_key()
        return text, public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise OperatorError(
            f"{file.path} is not an SSH private key without a passphrase. Make one with `ssh-keygen -t ed25519 -N ''`."
        ) from None


@functools.lru_cache(maxsize=16)
def _authorities(file: SourceFile) -> str:
    keys = _lines(file, _PUBLIC_KEY, "edpm_nova_ssh_host_ca", "an authority's public key, as in its .pub file")
    return "".join(f"@cert-authority * {key}\n" for key in keys)


@functools.lru_cache(maxsize=16)
def _peers(file: SourceFile) -> str:
    pattern = rf"(?:@(?:cert-authority|revoked)\s+)?\S+\s+{_PUBLIC_KEY}"
    return "".join(f"{line}\n" for line in _lines(file, pattern, "edpm_nova_ssh_known_hosts", "a host and its key"))


def _lines(file: SourceFile, pattern: str, variable: str, expected: str) -> list[str]:
    found = []
    for number, line in enumerate(map(str.strip, file.text.split("\n")), 1):
        if line and not line.startswith("#"):
            if not (match := re.fullmatch(rf"({pattern})(\s.*)?", line)):
                raise OperatorError(f"{variable}: {file.path}, line {number}: expected {expected}.")
            # `cat` joins two lines where a file has no final newline, and the second key would pass for a comment.
            if re.search(r"\sAAAA[A-Za-z0-9+/]{16}", match[2] or ""):
                raise OperatorError(f"{variable}: {file.path}, line {number} has two keys. Give each its own line.")
            found.append(" ".join(match[1].split()))
    if not found:
        raise OperatorError(f"{variable}: {file.path} holds no key.")
    return found


def scp_directory(facts: Facts) -> str:
    return f"{facts.libexec}/edpm-nova"


def mounts(facts: Facts) -> list[str]:
    own = [f"{facts.home}/.ssh:{HOME}/.ssh:ro", f"{scp_directory(facts)}/scp:/usr/local/bin/scp:ro"]
    return [*own, f"{posixpath.dirname(facts.known_hosts)}:{_HOSTS_DIR}:ro"] if facts.known_hosts else own


def render(ssh: Ssh, facts: Facts, instances_path: str, *, contained: bool) -> tuple[File | Directory, ...]:
    home, command = facts.home, f"{facts.libexec}/edpm-nova-migration"
    origin = f'from="{",".join(ssh.networks)}",' if ssh.networks else ""
    forced = f"{command}-live {command}" if ssh.to_libvirt else command
    config = _NOTICE + _client(ssh, "~")
    if contained and facts.known_hosts:
        config += f"GlobalKnownHostsFile {SYSTEM_KNOWN_HOSTS} {_HOSTS_DIR}/{posixpath.basename(facts.known_hosts)}\n"
    own = {
        "authorized_keys": f'{_NOTICE}restrict,{origin}command="{forced} {instances_path}" {ssh.public_key}\n',
        "config": config,
        "edpm_known_hosts": _NOTICE + ssh.known_hosts,
        "edpm_migration": ssh.private_key,
    }
    # In a live migration it is libvirt's daemon that runs ssh.
    as_root = f"{_NOTICE}Match localuser root user {USER}\n{_client(ssh, home)}"
    live = File(f"{command}-live", _LIVE, mode="0755"), File("/etc/ssh/ssh_config.d/edpm-nova-migration.conf", as_root)
    return (
        Directory(f"{home}/.ssh", USER, USER, "0700"),
        *(
            File(f"{home}/.ssh/{name}", text, USER, USER, "0600", name == "edpm_migration")
            for name, text in own.items()
        ),
        File(command, _command(), mode="0755"),
        File(f"{scp_directory(facts)}/scp", SCP, mode="0755"),
        *(live if ssh.to_libvirt else ()),
    )


def _client(ssh: Ssh, home: str) -> str:
    options = {
        "Port": ssh.port,
        "IdentityFile": f"{home}/.ssh/edpm_migration",
        "IdentitiesOnly": "yes",
        "BatchMode": "yes",
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
        "UserKnownHostsFile": f"{home}/.ssh/edpm_known_hosts",
    }
    return "".join(f"{name} {value}\n" for name, value in options.items())


@functools.cache
def _command() -> str:
    """ansible-test allows no such first line in a collection's file."""
    return "#!/usr/bin/python3 -I\n" + (ROLES_DIR / "edpm_nova/files/migration_command.py").read_text(encoding="utf-8")
