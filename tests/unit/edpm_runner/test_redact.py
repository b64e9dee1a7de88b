import json

import pytest

from edpm_runner import AnsibleOptions
from edpm_runner.redact import MASK, Redactor


@pytest.mark.parametrize(
    ("options", "environment"),
    [
        ({}, {"OS_PASSWORD": 'hun"ter2'}),
        ({}, {"VAULT_TOKEN": 'first line\nhun"ter2\n'}),
        ({"extra_vars": ["a=1 db_password='hun\"ter2'"]}, {}),
        ({"extra_vars": ['{"db": [{"secret": "hun\\"ter2"}]}']}, {}),
        ({"extra_vars": ["@secrets.yml"]}, {}),
        ({"passwords": {"Vault password:": 'hun"ter2'}}, {}),
    ],
)
def test_secrets_are_masked_in_plain_text_and_in_json(tmp_path, options, environment):
    (tmp_path / "secrets.yml").write_text('api_key: hun"ter2\n')
    redactor = Redactor(AnsibleOptions(directory=tmp_path, **options), environment)
    assert redactor.text('is hun"ter2') == f"is {MASK}"
    assert redactor.text(json.dumps('hun"ter2')) == f'"{MASK}"'


def test_the_rest_stays():
    environment = {"ANSIBLE_VAULT_PASSWORD_FILE": "/etc/vault", "PWD": "/srv", "ANSIBLE_ASK_PASS": "true"}
    text = "/etc/vault /srv true rabbit://nova:hunter2@mq1.example.com:5672,nova:hunter2@[2001:db8::1]:5672/"
    assert Redactor(AnsibleOptions(), environment).text(text) == text.replace("hunter2", MASK)
