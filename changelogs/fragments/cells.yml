---
minor_changes:
  - edpm_nova_cells - registers cells, restarts the control services after a change, and maps each batch of hosts.
  - nova_cell_register, nova_cell_info - manage and list cells and host mappings, with no password on a command line.
