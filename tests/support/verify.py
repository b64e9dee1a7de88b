"""Reads the reports of verify, and shows that a host was left alone."""

_WATCHED = "/etc/ceph /etc/libvirt /etc/nova /etc/pki /etc/systemd/system /var/lib/edpm-compute /var/lib/nova/.ssh"


def kinds(report, host):
    findings = report["hosts"][host]["findings"]
    assert all(finding["problem"] and finding["advice"] for finding in findings)
    return {finding["kind"] for finding in findings}


def problem(report, host, kind):
    return " ".join(finding["problem"] for finding in report["hosts"][host]["findings"] if finding["kind"] == kind)


def snapshot(host):
    """Any write, rename or change of mode moves a file's ctime. Taking the lock changes nothing."""
    listing = host.run(f"find {_WATCHED} -not -name lock -printf '%p %C@\\n' | sort").stdout
    assert "/etc/libvirt" in listing
    return listing
