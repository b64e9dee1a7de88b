---
groups:
  - name: edpm
    rules:
      - alert: EdpmHostHasFindings
        expr: edpm_runner_host_finding_kinds > 0 unless edpm_runner_host_drained == 1
        annotations:
          summary: "verify has findings on {{ $labels.host }}. `edpm-runner status` shows them."
      - alert: EdpmHostNotVerified
        expr: time() - edpm_runner_host_last_verify_timestamp_seconds > 6 * 3600 unless edpm_runner_host_drained == 1
        for: 2h
        annotations:
          summary: "{{ $labels.host }} has not been verified for six hours. See the timer edpm-verify."
      - alert: EdpmCertificateExpires
        expr: edpm_runner_host_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        annotations:
          summary: "A certificate of {{ $labels.host }} expires within two weeks. Replace it, and run deploy."
      - alert: EdpmHostNeedsReboot
        expr: edpm_runner_host_reboot_required == 1
        for: 7d
        annotations:
          summary: "{{ $labels.host }} has needed a reboot for a week. Run the playbook reboot."
      - alert: EdpmHostStillDrained
        expr: edpm_runner_host_drained == 1
        for: 7d
        annotations:
          summary: "{{ $labels.host }} has been drained for a week. Run undrain or scale_in."
      - alert: EdpmMetricsMissing
        expr: absent(edpm_runner_host_info)
        for: 2h
        annotations:
          summary: No host's status arrives. See the timer edpm-verify.
