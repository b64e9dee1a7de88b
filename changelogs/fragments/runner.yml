---
major_changes:
  - The playbook ``deploy``, and the playbook of each role, judge all inputs before they connect, and go through one canary first.
  - The command ``edpm-runner`` runs only the hosts and roles whose inputs have changed, says why, and resumes after any interruption.
  - The command ``edpm-runner job`` runs as an AnsibleEE job.
