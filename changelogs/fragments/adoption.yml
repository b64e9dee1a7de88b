---
minor_changes:
  - deploy - adopts a host that was set up by hand, by puppet-nova or by edpm-ansible, with its instances running.
  - deploy - stops before it changes such a host if a setting that instances depend on would be lost, and says what to set.
