import subprocess

from edpm_runner import AnsibleOptions, Runner
from tests.support.simulated_fleet import Fleet


def test_the_history_keeps_who_ran_what_from_which_revision(tmp_path, monkeypatch):
    def git(*words):
        identity = ("-c", "user.name=operator", "-c", "user.email=operator@example.com")
        return subprocess.check_output(["git", *identity, *words], cwd=inventory.parent, text=True).strip()

    def run():
        fleet.run(limit="a", ansible=AnsibleOptions(inventory=[inventory]))
        last = Runner(fleet.state.directory).history()[0]
        return last.user, last.limit, last.revision

    fleet, inventory = Fleet(tmp_path), tmp_path / "site/hosts"
    fleet.add("a")
    inventory.parent.mkdir()
    inventory.write_text("a\n")
    monkeypatch.setenv("SUDO_USER", "operator")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    assert run() == ("operator", "a", None)
    for words in (("init",), ("add", "."), ("commit", "-m", "First"), ("tag", "-a", "one", "-m", "One")):
        git(*words)
    assert run()[2] == (revision := git("rev-parse", "--short=12", "HEAD"))
    inventory.write_text("a\nb\n")
    assert run()[2] == f"{revision}-dirty"
