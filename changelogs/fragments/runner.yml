---
minor_changes:
  - edpm-runner finds the roles in the collection that it runs, and refuses a copy of the collection from another release.
  - edpm-runner no longer adds "A likely cause" where Ansible itself stops at a variable file or a vault password file. It
    still refuses the files that Ansible would misread.
  - ansible-runner must be older than 3, and receptorctl older than 2.
