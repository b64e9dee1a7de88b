---
minor_changes:
  - The collection installs with pip or ``ansible-galaxy``, on ansible-core 2.19 to 2.22.
  - The file ``meta/ee-requirements.txt`` lists the Python libraries that the controller needs.
