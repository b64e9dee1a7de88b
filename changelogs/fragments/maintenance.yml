---
minor_changes:
  - reboot - empties, reboots and verifies the hosts that need it, one at a time, and resumes after a kill.
  - scale_in - removes named hosts, dead ones too, from Nova and Placement, and takes their credentials off them.
  - nova_cell_register - ``absent_hosts`` removes host mappings.
