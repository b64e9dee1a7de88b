"""The edge of a public module, and the only part of the host's side that knows Ansible."""

import contextlib
from collections.abc import Iterator

from ansible.module_utils.basic import AnsibleModule

from .errors import OperatorError, following
from .host import Host


class QuietModule(AnsibleModule):
    """Keeps its arguments out of the host's journal.

    Ansible masks no_log values in the repr() of a nested argument, and so misses each value that repr() escapes:
    any with a newline, a tab or a backslash.
    """

    def _log_invocation(self) -> None:
        self.log("Invoked")


@contextlib.contextmanager
def running(module: AnsibleModule) -> Iterator[Host]:
    """Pass on the host's warnings, and end the module with an error's message and no traceback."""
    host = Host(check_mode=module.check_mode, warn=module.warn)
    try:
        with following():
            yield host
    except OperatorError as error:
        module.fail_json(msg=str(error), changed=error.changed)
