---
major_changes:
  - The playbooks ``drain`` and ``undrain`` take a host out of service and empty it, and put it back. A drained host that
    is off holds up no other host's ``reboot``, ``update`` or ``verify``.
  - The playbook ``update`` upgrades the roles' packages and images, or the whole system, in verified batches.
  - edpm-runner - ``status`` shows versions, drift, drained hosts, reboots and certificates, and ``metrics`` prints them for
    Prometheus.
minor_changes:
  - An instance's metadata ``edpm_on_drain`` can ask ``drain``, ``reboot`` and ``scale_in`` to ``stop`` or ``leave`` it.
  - edpm-runner - ``--check`` says that it was a dry run, and groups the hosts that have the same plan. The JSON has
    ``check``, and for each host ``restarts``, ``reloads`` and ``changes``.
  - edpm-runner - Hosts that are alike share a line, and the totals come last.
  - edpm-runner - ``history`` keeps each run's user, limit and inventory revision.
  - edpm-runner - ``verify`` and dry runs do not wait for each other.
  - systemd_socket_unit - returns ``restarts``.
  - edpm-runner - Progress has a clock and a count of hosts, and leaves out the tasks that change nothing. ``--show-tasks``
    prints a line for every task that starts. A listener also gets the kinds ``changed`` and ``ended``.
  - examples - ``make-certificates`` makes libvirt's certificates, and the example inventory has TLS.
