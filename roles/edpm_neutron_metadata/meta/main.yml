---
galaxy_info:
  author: The edpm.compute maintainers
  description: Run Neutron's OVN metadata agent
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
