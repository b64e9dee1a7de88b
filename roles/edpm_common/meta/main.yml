---
galaxy_info:
  author: The edpm.compute maintainers
  description: Steps and variables that all the roles share
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
