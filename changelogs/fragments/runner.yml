---
minor_changes:
  - edpm-runner finds the roles in the collection that it runs, and refuses a copy of the collection from another release.
  - edpm-runner no longer adds "A likely cause" where Ansible itself stops at a variable file or a vault password file. It
    still refuses the files that Ansible would misread.
  - ansible-runner must be older than 3, and receptorctl older than 2.
  - A team can share a state directory that is setgid and writable for its group. A run warns of a host that another state
    directory deployed last.
  - The report of edpm-runner run shows the UUIDs for Cinder, in JSON as summary.
  - The state directory of edpm-runner becomes format 3 at first use, which earlier releases refuse. Each host runs once more.
bugfixes:
  - Two compute hosts with the same address, port and way there are refused. Both were deployed to one machine.
  - A host is no longer skipped for the record of another site's host of the same name and address.
  - A role reruns after a role that it depends on, also where that one ran with unchanged inputs.
  - edpm-runner turns on SSH keepalives, so a host whose link goes down no longer holds its batch.
  - A host that was half changed when a run ended is failed, and one at work is running. Both were not_reached.
  - Output that stalls, as under a pager, no longer crashes a run.
  - edpm-runner takes a pipe, such as <(command), for a vault password file.
  - prune works on a full disk, a wrong vault password is called wrong, and Ctrl-C at start-up prints no traceback.
