"""A host with real files, and a made-up systemd, Nova and control plane."""

import json
import subprocess
import time
from subprocess import CompletedProcess
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._nova import component, schema, waits
from ansible_collections.edpm.compute.plugins.module_utils._openstack import transport
from ansible_collections.edpm.compute.plugins.module_utils._system import accounts

from tests.support import layouts, nova

OURS, CONTAINER = "nova-compute.service", "edpm_nova_compute.service"
LOG = "/var/log/nova/nova-compute.log"
UID = 64060


def stamp(age=0):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000000", time.gmtime(time.time() - age))


class ControlPlane:
    """A transport. A path's answer is its JSON, a status, or a function that gives either. Any other path is a 404."""

    def __init__(self):
        self.calls, self.reports, self.reporting = [], 0, True
        self.service = {"id": "1", "host": nova.HOST, "zone": "nova", "state": "up", "status": "enabled"}
        self.service |= {"disabled_reason": None, "forced_down": False}
        self.catalog = ["compute", "placement"]
        self.answers = {
            "/": {},
            "/os-services": self._services,
            "/os-services/1": {},
            "/os-migrations": {"migrations": []},
            "/servers/detail": {"servers": []},
            f"/resource_providers/{layouts.COMPUTE_ID}/inventories": {"inventories": {"VCPU": {}}},
        }

    def request(self, _service, method, path, body, _microversion):
        url = urlsplit(path)
        self.calls.append((method, url.path, body))
        answer = self.answers.get(url.path, 404)
        answer = answer(**dict(parse_qsl(url.query))) if callable(answer) else answer
        if (method, url.path, answer) == ("PUT", "/os-services/1", {}):
            self.service |= {"disabled_reason": None, **body}
        return transport.Response(*((answer, b"") if isinstance(answer, int) else (200, json.dumps(answer).encode())))

    def offers(self, service):
        return service in self.catalog

    def _services(self, binary, host=None):
        self.reports += self.reporting
        listed = self.service and host in (None, self.service["host"])
        return {"services": [{**self.service, "updated_at": str(self.reports)}] if listed else []}


class Machine(layouts.Layout):
    """As in systemd, a unit's files count from the next reload, and a quadlet cannot be enabled.

    starts has what each start of a service read: our configuration, or None.
    """

    def __init__(self, root, monkeypatch):
        super().__init__(root)
        self.write({"/run/systemd/system/.made": "", LOG: ""})
        self.cloud, self.user = ControlPlane(), SimpleNamespace(pw_uid=UID, pw_gid=UID, pw_shell="/bin/sh")
        self.active, self.enabled, self.loaded = set(), set(), self._unit_files()
        self.starts, self.jobs = [], []
        # Called before each job of systemd's, and after each start.
        self.before_job = self.after_start = lambda _verb: None
        self.now, self.after_sleep = 0, lambda: None
        self.schema = {"libvirt": {"cpu_power_management": {}}, "compute": {"cpu_dedicated_set": {}}}
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self._sleep)
        monkeypatch.setattr(waits, "time", clock)
        monkeypatch.setattr(transport, "time", clock)
        monkeypatch.setattr(component, "Client", lambda _login: self.cloud)
        monkeypatch.setattr(accounts, "user", lambda _name: self.user)
        monkeypatch.setattr(schema, "check", lambda *_: [])

    def component(self, version="2:31.0.0-1", **variables):
        self.records = type(self.records)(self.records.directory, check_mode=self.check_mode)
        return component.Nova(self, nova.wanted(variables, packages={"python3-nova": version}))

    def deploy(self, **variables):
        """The changes that count."""
        role = self.component(**variables)
        changes = carry_out(self, role.plan())
        if not self.check_mode:
            role.confirm()
        return [change for change in changes if change.changed]

    def findings(self, **variables):
        """Each line of the drift, with its kind."""
        self.check_mode = True
        changes = list(self.component(**variables).drift(alone=True))
        self.check_mode = False
        return {line: each.finding for each in changes if each.finding for line in each.details or [each.summary]}

    def log(self, text):
        with self.path(LOG).open("a") as file:
            file.write(f"{text}\n")

    def kill_at(self, verb):
        def kill(job):
            if job == verb:
                self.before_job = lambda _verb: None
                raise KeyboardInterrupt

        self.before_job = kill

    def break_with(self, text):
        """The service exits whenever its configuration holds this text."""

        def crash(_verb):
            if text in (self.starts[-1] or ""):
                self.log("ERROR nova the cause")
                self.active.clear()

        self.after_start = crash

    def run(self, program, *words, **options):
        if program == "systemctl":
            return self._systemctl(words[0], words[words.index("--") + 1 :] if "--" in words else ())
        if program.endswith("python3"):
            return CompletedProcess([], 0, json.dumps(self.schema), "")
        if program == "grep":
            return subprocess.run([program, *words], capture_output=True, text=True, check=False)
        if program == "usermod":
            self.jobs.append((program, *words))
        return super().run(program, *words, **options)

    def _sleep(self, seconds):
        self.now += seconds
        self.after_sleep()

    def _unit_files(self):
        paths = (*self.glob("/etc/systemd/system/**/*nova*"), *self.glob(layouts.QUADLET))
        return {self.name_of(path): path.read_text() for path in paths if path.is_file()}

    def _show(self, unit):
        generated = unit == CONTAINER and layouts.QUADLET in self.loaded
        return {
            "LoadState": "loaded" if unit == OURS or generated or layouts.OLDER_UNIT in self.loaded else "not-found",
            "ActiveState": "active" if unit in self.active else "inactive",
            "UnitFileState": "generated" if generated else "enabled" if unit in self.enabled else "disabled",
            "InvocationID": len(self.starts),
            "NeedDaemonReload": "no" if self.loaded == self._unit_files() else "yes",
        }

    def _systemctl(self, verb, units):
        shown = list(map(self._show, units))
        if verb in ("show", "reset-failed"):
            blocks = ("".join(f"{key}={value}\n" for key, value in each.items()) for each in shown)
            return CompletedProcess([], 0, "\n".join(blocks), "")
        self.before_job(verb)
        self.jobs.append((verb, *units))
        for each in shown:
            if each["LoadState"] != "loaded" or (verb == "enable" and each["UnitFileState"] == "generated"):
                return CompletedProcess([], 1, "", f"cannot {verb} it")
        if verb == "daemon-reload":
            self.loaded = self._unit_files()
        elif verb == "start":
            assert not self.active, "two services would run"
            self.active = set(units)
            self.starts.append(self.read(nova.CONFIG) or None)
            self.write({"/var/lib/nova/compute_id": layouts.COMPUTE_ID})
            self.cloud.service = self.cloud.service or ControlPlane().service
            self.after_start(verb)
        elif verb == "enable":
            self.enabled |= {*units}
        else:
            (self.active if verb == "stop" else self.enabled).difference_update(units)
        return CompletedProcess([], 0, "", "")
