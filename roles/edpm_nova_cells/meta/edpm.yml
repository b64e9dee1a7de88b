---
order: 90
playbook: cells
optional: false
depends_on: []
control_plane: true
