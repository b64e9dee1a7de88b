---
apiVersion: batch/v1
kind: Job
metadata:
  name: edpm-deploy
spec:
  # A retry runs only the hosts that are still pending.
  backoffLimit: 6
  podFailurePolicy:
    rules:
      # Status 2 is bad input, which no retry fixes.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: edpm-runner
          image: registry.example.com/edpm-compute:0.1.0
          args: [/runner, -p, edpm.compute.deploy, -i, edpm-deploy]
          env:
            - {name: EDPM_RUNNER_STATE_DIR, value: /state/edpm-runner}
            - {name: EDPM_RUNNER_KEY_FILE, value: /run/edpm-runner/key}
            # One silent task waits for migrations, for Nova to start, and then for a rollback.
            - {name: RUNNER_IDLE_TIMEOUT, value: "2400"}
            - {name: RUNNER_JOB_TIMEOUT, value: "14400"}
            - name: RUNNER_EXTRA_VARS
              value: |
                ansible_ssh_private_key_file: /runner/env/ssh_key/ssh_key_compute
                ansible_ssh_common_args: -o UserKnownHostsFile=/runner/env/ssh_key/known_hosts
                edpm_ceph_client_files_source: /etc/ceph
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: state-key, mountPath: /run/edpm-runner, readOnly: true}
            - {name: inventory, mountPath: /runner/inventory, readOnly: true}
            - {name: ssh, mountPath: /runner/env/ssh_key, readOnly: true}
            - {name: ceph, mountPath: /etc/ceph, readOnly: true}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: edpm-runner-state}
        # 288 is the mode 0440.
        - name: state-key
          secret: {secretName: edpm-runner-key, defaultMode: 288}
        - name: inventory
          secret: {secretName: edpm-inventory, defaultMode: 288}
        - name: ssh
          secret: {secretName: edpm-ssh, defaultMode: 288}
        - name: ceph
          secret: {secretName: edpm-ceph, defaultMode: 288}
