# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    """The options of module_utils/_files.py."""

    DOCUMENTATION = r"""
options:
  files:
    description: The files that the host should have.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: The absolute path., type: str, required: true}
      content: {description: The whole text., type: str, required: true}
      owner: {description: A user's name or number., type: str, default: root}
      group: {description: A group's name or number., type: str, default: root}
      mode: {description: Permissions in octal., type: str, default: "0644"}
      secret: {description: Keep the text out of diffs., type: bool, default: false}
      notify: {description: Services owed a refresh when the file changes., type: list, elements: str, default: []}
"""

    FOLDERS = r"""
options:
  folders:
    description: Folders that need an owner or mode of their own. They are never removed.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: The absolute path., type: str, required: true}
      owner: {description: A user's name or number., type: str, default: root}
      group: {description: A group's name or number., type: str, default: root}
      mode: {description: Permissions in octal., type: str, default: "0755"}
"""
