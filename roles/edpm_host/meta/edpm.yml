---
order: 10
playbook: host
optional: false
depends_on: []
