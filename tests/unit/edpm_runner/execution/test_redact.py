import json

import pytest

from edpm_runner import AnsibleOptions
from edpm_runner.execution.redact import MASK, Redactor
from tests.support import ceph
from tests.support.runner import CATALOG


@pytest.mark.parametrize(
    ("options", "environment"),
    [
        ({}, {"OS_PASSWORD": 'hun"ter2'}),
        *(({}, {name: 'hun"ter2'}) for name in ("SSHPASS", "GIT_TOKEN_RO", "MY_CREDENTIALS", "database_connection")),
        ({}, {"VAULT_TOKEN": 'first line\nhun"ter2\n'}),
        ({"extra_vars": ["a=1 db_password='hun\"ter2'"]}, {}),
        ({"extra_vars": ['{"db": [{"secret": "hun\\"ter2"}]}']}, {}),
        ({"extra_vars": ["@secrets.yml"]}, {}),
        ({"passwords": {"Vault password:": 'hun"ter2'}}, {}),
    ],
)
def test_secrets_are_masked_in_plain_text_and_in_json(tmp_path, options, environment):
    (tmp_path / "secrets.yml").write_text('api_key: hun"ter2\n')
    redactor = Redactor(AnsibleOptions(directory=tmp_path, **options), environment, CATALOG)
    assert redactor.text('is hun"ter2') == f"is {MASK}"
    assert redactor.text(json.dumps('hun"ter2')) == f'"{MASK}"'


@pytest.mark.parametrize("name", ["@~/secrets", "@$HOME/secrets"])
@pytest.mark.parametrize(
    "text", ["password: hunter2", "\ufeffpassword: hunter2\r\n", '\ufeff{\n\t"password": "hunter2"\n}']
)
def test_a_file_of_variables_is_found_and_read_as_ansible_does(tmp_path, monkeypatch, name, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "secrets").write_text(text, "utf-8")
    assert Redactor(AnsibleOptions(extra_vars=[name]), {}, CATALOG).text("is hunter2") == f"is {MASK}"


@pytest.mark.parametrize("secret", ["hun\tter2", "hüñter2", 123456])
@pytest.mark.parametrize("narrow", [False, True])
def test_a_failure_shows_no_secret_however_json_escapes_it(secret, narrow):
    redactor = Redactor(AnsibleOptions(extra_vars=[json.dumps({"password": secret})]), {}, CATALOG)
    text = json.dumps(str(secret), ensure_ascii=narrow)
    result = {"msg": text, "results": None, "warnings": [text]}
    event = redactor.event({"event": "runner_on_failed", "stdout": text, "event_data": {"res": result}})
    assert [event.message, *event.output, *event.warnings] == [f'"{MASK}"'] * 3


@pytest.mark.parametrize("key", [ceph.key("openstack"), ceph.key("openstack").rstrip("=")])
def test_a_ceph_key_is_masked_wherever_it_comes_from(key):
    assert Redactor(AnsibleOptions(), {}, CATALOG).text(f"invalid name '{key}'.") == f"invalid name '{MASK}'."


def test_the_rest_stays():
    environment = {"ANSIBLE_VAULT_PASSWORD_FILE": "/etc/vault", "PWD": "/srv", "ANSIBLE_ASK_PASS": "true"}
    text = "/etc/vault /srv true rabbit://nova:hunter2@mq1.example.com:5672,nova:hunter2@[2001:db8::1]:5672/"
    assert Redactor(AnsibleOptions(), environment, CATALOG).text(text) == text.replace("hunter2", MASK)
