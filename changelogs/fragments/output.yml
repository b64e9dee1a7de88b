---
minor_changes:
  - edpm-runner shows the diffs of --diff without the rest of Ansible's output, which -v brings back.
  - edpm-runner says what a run restarted, what a day-two playbook did, and what verify left unchecked. A dry run names the
    options of Nova that would change, and its progress says "would change".
  - edpm-runner status leaves empty columns out, and shows each host's pending roles and when it was last verified.
  - edpm-runner no longer warns on each host of the Python that Ansible has discovered there.
