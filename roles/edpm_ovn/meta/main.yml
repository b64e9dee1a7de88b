---
galaxy_info:
  author: The edpm.compute maintainers
  description: Run Open vSwitch and ovn-controller without cutting guests off
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
