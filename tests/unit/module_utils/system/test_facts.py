import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import family_of, parse_os_release


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ("ID=debian\n", "Debian"),
        ('ID=ubuntu\r\nID_LIKE=debian\r\nVERSION_ID="24.04"', "Debian"),
        ('ID="rhel"\nVERSION_ID="9.4"\n', "RedHat"),
        ('# a comment\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="10.0"\n', "RedHat"),
    ],
)
def test_supported(text, family):
    assert family_of(parse_os_release(text)) == family


@pytest.mark.parametrize(
    ("text", "name"),
    [('ID=alpine\nPRETTY_NAME="Alpine Linux"', "Alpine Linux"), ('ID=centos\nVERSION_ID="8"', "centos"), ("", "linux")],
)
def test_unsupported(text, name):
    with pytest.raises(OperatorError, match=f"runs {name}, which is not supported"):
        family_of(parse_os_release(text))
