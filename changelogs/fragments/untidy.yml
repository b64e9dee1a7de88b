---
minor_changes:
  - Lists may be given as text, and IPv6 addresses with or without brackets. A bare number where text is expected is
    refused, since YAML may have changed it.
  - edpm-runner refuses inventories, limit files and password files that Ansible would misread, such as those with a
    byte order mark, and names the encoding of a variable file that Ansible cannot read.
