---
namespace: edpm
name: compute
version: 0.1.0
readme: README.md
authors:
  - The edpm.compute maintainers
description: Turn plain hosts into OpenStack compute nodes, without disturbing their guests.
license:
  - GPL-3.0-or-later
tags: [cloud, linux, openstack, nova, libvirt, ceph]
build_ignore:
  - .*
  - "*.tar.gz"
  - "*.whl"
  - "*venv"
  - CONTRIBUTING.md
  - build
  - changelogs/.plugin-cache.yaml
  - context
  - dev
  - dist
  - execution-environment.yml
  - molecule
  - pyproject.toml
  - src
  - tests
