---
galaxy_info:
  author: The edpm.compute maintainers
  description: Remove compute hosts from the cloud
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
