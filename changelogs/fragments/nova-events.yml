---
bugfixes:
  - edpm_nova - A new host's nova-compute got no events from libvirt, so a guest that crashed stayed ACTIVE. A first
    deployment now starts it twice. A host whose log shows that it still runs that first process restarts once, and until
    then ``verify`` reports it.
