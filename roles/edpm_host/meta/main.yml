---
galaxy_info:
  author: The edpm.compute maintainers
  description: Set a hypervisor's kernel modules, huge pages and CPU governor
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
