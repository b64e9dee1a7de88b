# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  nova_manage:
    description:
      - The command that runs C(nova-manage), as text or as a list of words. No shell reads it.
      - A command that enters a container must pass standard input on, as C(podman exec -i nova_api nova-manage) does.
    type: raw
    default: nova-manage
  config_file:
    description: Nova's configuration file, as C(nova-manage) sees it. By default Nova finds its own files.
    type: path
  command_timeout:
    description: Seconds after which one command is given up.
    type: int
    default: 600
requirements:
  - C(nova-manage), configured to reach Nova's API database
"""
