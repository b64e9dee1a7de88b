---
galaxy_info:
  author: The edpm.compute maintainers
  description: Empty compute hosts and keep them out of service
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
