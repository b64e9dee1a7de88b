---
# Build the wheel first: docs/execution-environments.md has the commands.
version: 3

images:
  base_image:
    name: almalinux:10

dependencies:
  ansible_core:
    package_pip: ansible-core>=2.19.0,<2.23
  ansible_runner:
    package_pip: ansible-runner>=2.4,<3
  system:
    - openssh-clients

additional_build_files:
  - src: dist/*.whl
    dest: wheels

additional_build_steps:
  append_final:
    # The wheel brings the collection along.
    - COPY _build/wheels /tmp/wheels
    - RUN $PYCMD -m pip install --no-cache-dir /tmp/wheels/*.whl && rm -r /tmp/wheels

options:
  container_init:
    # The container's arguments follow, so `ansible-runner run /runner -p PLAYBOOK -i NAME` works as it is.
    entrypoint: '["/opt/builder/bin/entrypoint", "dumb-init", "edpm-runner", "job"]'
    cmd: '["/runner"]'
