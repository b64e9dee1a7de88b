---
galaxy_info:
  author: The edpm.compute maintainers
  description: Register Nova's cells, and map the compute hosts to them
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
