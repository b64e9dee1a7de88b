"""The AnsibleModule for modules that take a secret inside a list or a map."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule


class QuietModule(AnsibleModule):
    """Keeps its arguments out of the host's journal.

    Ansible masks no_log values in the repr() of a nested argument, and so misses each value that repr() escapes:
    any with a newline, a tab or a backslash.
    """

    def _log_invocation(self) -> None:
        self.log("Invoked")
