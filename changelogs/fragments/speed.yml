---
minor_changes:
  - A host with nothing to do ends its play right after its plan. It then counts as
    unchanged even if another host of its batch fails later.
  - edpm-runner plans a large fleet about twice as fast. It proves each certificate once for each content, and notes that in
    cache.json in its state directory.
  - A run of a day-two playbook no longer says for each host that such a playbook is never skipped. The JSON is as before.
bugfixes:
  - With the certificates of all hosts in one directory, a plan no longer takes time with the square of the fleet.
