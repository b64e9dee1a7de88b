---
minor_changes:
  - edpm_host - sets kernel modules, huge pages and the CPU governor, and says when a reboot is needed.
