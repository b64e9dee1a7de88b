"""Turns parsed options into a request, and asks once for the passwords that Ansible would ask for each time."""

import argparse
import dataclasses
import getpass
from collections.abc import Iterator

from ..core.errors import RunnerError
from ..core.model import AnsibleOptions, Request
from ..execution.configuration import Configuration


def request_from(options: argparse.Namespace, playbook: str) -> Request:
    verbosity = [f"-{'v' * options.verbose}"] if options.verbose else []
    ansible = AnsibleOptions(
        inventory=options.inventory, extra_vars=options.extra_vars, arguments=[*options.handed_on, *verbosity]
    )
    shared = ("limit", "tags", "skip_tags", "check", "diff", "force", "max_age", "lock_timeout", "preserve")
    return Request(playbook=playbook, ansible=ansible, **{name: getattr(options, name) for name in shared})


def with_passwords(request: Request, *, connecting: bool) -> Request:
    try:
        passwords = {
            prompt: getpass.getpass(f"{prompt.rstrip(':')}: ") for prompt in _prompts(request.ansible, connecting)
        }
    except EOFError:
        raise RunnerError("A password is needed, and there is no input to read it from. Use a password file.") from None
    return dataclasses.replace(request, ansible=dataclasses.replace(request.ansible, passwords=passwords))


def _prompts(options: AnsibleOptions, connecting: bool) -> Iterator[str]:
    configuration, given = Configuration.of(options), options.arguments
    if connecting and ("--ask-pass" in given or configuration.is_on("ANSIBLE_ASK_PASS", "ask_pass")):
        yield "SSH password:"
    asks = configuration.is_on("ANSIBLE_BECOME_ASK_PASS", "become_ask_pass", "privilege_escalation")
    if connecting and ("--ask-become-pass" in given or asks):
        yield "BECOME password"
    if "--ask-vault-password" in given or configuration.is_on("ANSIBLE_ASK_VAULT_PASS", "ask_vault_pass"):
        yield "Vault password:"
    identities = (configuration.get("ANSIBLE_VAULT_IDENTITY_LIST", "vault_identity_list") or "").split(",")
    identities += [word.removeprefix("--vault-id=") for word in given if word.startswith("--vault-id=")]
    for label, _, source in (identity.strip().rpartition("@") for identity in identities):
        if source == "prompt":
            yield f"Vault password ({label or 'default'}):"
