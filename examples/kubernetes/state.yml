---
# All jobs for one fleet share this volume. It holds the records that let a job skip a host, and the locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: edpm-runner-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
