---
galaxy_info:
  author: The edpm.compute maintainers
  description: Install Ceph's client files, and one libvirt secret for each cluster and user
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
dependencies: []
