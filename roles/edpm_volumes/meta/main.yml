---
galaxy_info:
  author: The edpm.compute maintainers
  description: Let a host attach iSCSI, multipath and NVMe-oF volumes
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
