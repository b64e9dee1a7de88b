#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: internal_host
short_description: Run a function of the collection's module_utils on a host (private to the collection)
description:
  - Ansible sends only the code that a module imports by name, and this one must serve roles that it does not know.
    So it is given the code too.
  - Only the collection's actions may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  code: {description: The collection's module_utils as a ZIP archive in base64., type: str, required: true}
  call: {description: The function and its arguments., type: str, required: true}
"""

EXAMPLES = r"""
"""

RETURN = r"""
reply: {description: What the function returned or raised., type: str, returned: success}
"""

import base64
import importlib
import io
import sys
import tempfile
import zipfile

from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    option = {"type": "str", "required": True, "no_log": True}
    module = AnsibleModule({"code": option, "call": option}, supports_check_mode=True)
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory(prefix="edpm-") as directory:
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(module.params["code"]))) as archive:
            archive.extractall(f"{directory}/edpm_compute")
        sys.path.insert(0, directory)
        entry = importlib.import_module("edpm_compute._run.entry")
        reply = entry.serve(module.params["call"], check_mode=module.check_mode)
    module.exit_json(changed=False, reply=reply)


if __name__ == "__main__":
    main()
