---
minor_changes:
  - verify - reports drift, owed restarts, dead daemons, bad Ceph keys, expiring certificates, down or unmapped
    services, and what would break a migration, as a table and as JSON.
  - The deploying playbooks verify their first batch before they go on to the next.
