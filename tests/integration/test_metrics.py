"""Prometheus's own promtool judges the metrics and the example's alert rules."""

import subprocess

import pytest
import yaml

from edpm_runner import HostReport, HostStatus, Result
from edpm_runner.cli import metrics
from tests.lab.settings import CHECKOUT

RULES, DAY = CHECKOUT / "examples/monitoring/alerts.yml", 86400
# promtool's clock starts at 0.
NOW = 8 * DAY
WELL = {"versions": {"nova": "2:31.0.0-6"}, "verified": NOW, "certificate_expires": NOW + 90 * DAY}
HOSTS = {
    name: HostStatus({}, {}, "run", HostReport(Result.UNCHANGED), **WELL | differs)
    for name, differs in {
        'a "well" \\ one': {},
        "found": {"findings": ["drift"], "drift": ["edpm_nova"]},
        "forgotten": {"verified": None},
        "expiring": {"certificate_expires": NOW + DAY},
        "old": {"reboot": ["a kernel"], "old_qemu": ["instance-1"]},
        "off": {"drained": True, "verified": DAY, "findings": ["service"], "certificate_expires": None},
    }.items()
}
FIRING = {
    "EdpmHostHasFindings": "found",
    "EdpmHostNotVerified": "forgotten",
    "EdpmCertificateExpires": "expiring",
    "EdpmHostNeedsReboot": "old",
    "EdpmHostStillDrained": "off",
}


@pytest.fixture(scope="module")
def promtool(tmp_path_factory):
    """Unpacked only, since Debian 12 has it in a package that starts a server."""
    directory = tmp_path_factory.mktemp("promtool")
    fetch = "(apt-get download promtool || apt-get download prometheus) && dpkg-deb --extract *.deb ."
    subprocess.run(fetch, shell=True, cwd=directory, check=True, capture_output=True)

    def run(*words, text=""):
        done = subprocess.run([directory / "usr/bin/promtool", *words], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_the_metrics_and_the_rules_are_accepted(promtool):
    promtool("check", "metrics", text=metrics.text(HOSTS))
    promtool("check", "rules", RULES)


def test_each_alert_fires_for_its_host_alone(promtool, tmp_path):
    samples = (line.rpartition(" ") for line in metrics.text(HOSTS).splitlines() if not line.startswith("#"))
    series = [{"series": name, "values": f"{value}+0x{NOW // 240}"} for name, _, value in samples]
    labels = (f'{{alertname="{alert}", host="{host}"}}' for alert, host in FIRING.items())
    firing = {
        "expr": 'count by (alertname, host) (ALERTS{alertstate="firing"})',
        "eval_time": f"{NOW}s",
        "exp_samples": [{"labels": each, "value": 1} for each in labels],
    }
    test = {"interval": "4m", "input_series": series, "promql_expr_test": [firing]}
    suite = {"rule_files": [str(RULES)], "evaluation_interval": "1h", "tests": [test]}
    (tmp_path / "suite.yml").write_text(yaml.safe_dump(suite))
    promtool("test", "rules", tmp_path / "suite.yml")
