---
major_changes:
  - The command ``edpm-runner`` deploys a host from the Receptor node that ``edpm_execution_node`` names.
