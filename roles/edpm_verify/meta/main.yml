---
galaxy_info:
  author: The edpm.compute maintainers
  description: Report what is wrong on compute hosts, and between them
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
