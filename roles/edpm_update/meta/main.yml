---
galaxy_info:
  author: The edpm.compute maintainers
  description: Update the packages and images of compute hosts
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
