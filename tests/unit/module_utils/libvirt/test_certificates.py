import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.certificates import checked, revocation_list
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.certificates import BOTH_USES, PEM, Authority, at_libvirts_limits, new_key

NAME = "compute-1.example.com"
AUTHORITY, KEY = Authority(), new_key()
GOOD = AUTHORITY.issue(NAME, key=KEY)
LOCKED = KEY.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"x")).decode()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({**GOOD, "tls.key": AUTHORITY.issue(NAME)["tls.key"]}, "tls.key is not the key of tls.crt"),
        (
            {**GOOD, "tls.key": AUTHORITY.issue(NAME, key=ec.generate_private_key(ec.SECP256R1()))["tls.key"]},
            "not the key",
        ),
        ({**GOOD, "ca.crt": Authority("Another CA").pem}, "does not verify against ca.crt"),
        ({**GOOD, "ca.crt": Authority().pem}, "does not verify against ca.crt"),
        (AUTHORITY.issue("compute-2.example.com", key=KEY), f"does not cover the name {NAME}"),
        (AUTHORITY.issue(NAME, key=KEY, days=(-9, -1)), "has expired"),
        (AUTHORITY.issue(NAME, key=KEY, days=(1, 9)), "not valid yet"),
        (AUTHORITY.issue(NAME, key=KEY, uses=BOTH_USES[:1]), "both servers and clients"),
        (AUTHORITY.issue(NAME, key=KEY, uses=BOTH_USES[1:]), "both servers and clients"),
        ({**GOOD, "tls.key": LOCKED}, "has a passphrase"),
        ({**GOOD, "tls.crt": GOOD["tls.key"]}, "tls.crt holds no certificate"),
        ({**GOOD, "ca.crt": GOOD["ca.crt"].replace("MII", "MIé")}, "ca.crt is damaged"),
        (
            {**GOOD, "ca.crt": GOOD["ca.crt"][:200] + "\n" + GOOD["ca.crt"]},
            "ca.crt holds .* cut off",
        ),
        ({**GOOD, "tls.crt": GOOD["tls.crt"].replace("MII", "AAA")}, "damaged"),
        ({"tls.crt": GOOD["tls.crt"]}, "ca.crt is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_certificate_is_refused_with_the_cause(texts, message):
    with pytest.raises(OperatorError, match=f"^the source: .*{message}") as caught:
        checked(texts, NAME, "the source")
    assert GOOD["tls.key"].splitlines()[2] not in str(caught.value)


@pytest.mark.parametrize(
    "edited",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"\ufeffBag Attributes: café\n{text.rstrip()}",
        lambda text: text.replace("\n", "  \n    "),
        lambda text: text.replace("\n", " "),
    ],
)
def test_files_that_an_editor_changed_give_the_same_result(edited):
    assert checked({name: edited(text) for name, text in GOOD.items()}, NAME, "") == checked(GOOD, NAME, "")


@pytest.mark.parametrize(("issued", "name"), [("*.example.com", NAME), (NAME, NAME.upper()), ("2001:db8::1",) * 2])
def test_names_match_as_in_tls(issued, name):
    texts = AUTHORITY.issue(issued, key=KEY)
    assert checked(texts, name, "").certificate == texts["tls.crt"]


def test_an_intermediate_ca_moves_to_the_ca_file():
    intermediate = Authority("Intermediate CA", AUTHORITY)
    bundle = checked(intermediate.issue(NAME, key=KEY), NAME, "")
    assert bundle.authorities == AUTHORITY.pem + intermediate.pem
    assert bundle.certificate.count("BEGIN") == 1


def test_what_only_libvirt_refuses_is_refused_and_no_more():
    for texts, message in at_libvirts_limits(NAME):
        if message:
            with pytest.raises(OperatorError, match=message):
                checked(texts, NAME, "")
        else:
            assert checked(texts, NAME, "").authorities == texts["ca.crt"]


@pytest.mark.parametrize(
    "text", [None, "", GOOD["ca.crt"], AUTHORITY.revocation_list().replace("MII", "AAA")], ids=range(4)
)
def test_a_revocation_list_that_is_missing_or_damaged_is_refused(tmp_path, text):
    if text is not None:
        (tmp_path / "crl.pem").write_text(text)
    with pytest.raises(OperatorError, match="no intact revocation list"):
        revocation_list(Host(tmp_path), "/crl.pem")
