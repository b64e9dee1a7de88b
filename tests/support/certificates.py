"""A certificate authority for tests, and directories of certificates as edpm_libvirt_tls_cert_source wants them."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PEM = serialization.Encoding.PEM
BOTH_USES = (ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH)
HOST_USAGES = ("digital_signature", "key_encipherment")
PASSWORD = r"m1gr@tion pa\ss#word"
_USAGES = (
    "digital_signature content_commitment key_encipherment data_encipherment key_agreement "
    "key_cert_sign crl_sign encipher_only decipher_only"
)


def new_key():
    return rsa.generate_private_key(65537, 2048)


def _name(text):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _key_usage(*allowed):
    return x509.KeyUsage(**{usage: usage in allowed for usage in _USAGES.split()})


def _alternative(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class Authority:
    def __init__(self, name="Test CA", parent=None, days=(-30, 365), key=None):
        self.key, self.name, self.parent = key or new_key(), _name(name), parent
        builder = (parent or self)._builder(self.name, self.key, days)
        builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        builder = builder.add_extension(_key_usage("key_cert_sign", "crl_sign"), critical=True)
        self.pem = builder.sign((parent or self).key, hashes.SHA256()).public_bytes(PEM).decode()

    def issue(self, *names, days=(-1, 90), uses=BOTH_USES, key=None, usages=HOST_USAGES, ca=False):
        """The texts of tls.crt, tls.key and ca.crt. days are the start and end of validity, counted from now."""
        key = key or new_key()
        builder = (
            self._builder(_name(names[0]), key, days)
            .add_extension(x509.BasicConstraints(ca=ca, path_length=None), critical=True)
            .add_extension(_key_usage(*usages), critical=True)
            .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
            .add_extension(x509.SubjectAlternativeName(list(map(_alternative, names))), critical=False)
        )
        leaf = builder.sign(self.key, hashes.SHA256()).public_bytes(PEM).decode()
        return {
            "tls.crt": leaf + (self.pem if self.parent else ""),
            "tls.key": key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
            "ca.crt": (self.parent or self).pem,
        }

    def write(self, source, host, **options):
        """Give a lab host a new certificate in its directory under source, and return the three texts."""
        texts = self.issue(host.fqdn, host.name, host.address, **options)
        (source / host.name).mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (source / host.name / name).write_text(text)
        return texts

    def revocation_list(self, *certificates):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        serials = (x509.load_pem_x509_certificate(text.encode()).serial_number for text in certificates)
        builder = x509.CertificateRevocationListBuilder(self.name, now - day, now + day)
        for serial in serials:
            builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, now - day).build())
        return builder.sign(self.key, hashes.SHA256()).public_bytes(PEM).decode()

    def _builder(self, subject, key, days):
        start, end = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=count) for count in days)
        return x509.CertificateBuilder(self.name, subject, key.public_key(), x509.random_serial_number(), start, end)


def at_libvirts_limits(name):
    """Files that OpenSSL accepts, each with our words for why libvirt does not, or None where it does."""
    key = new_key()
    authority, curve = Authority(key=key), ec.generate_private_key(ec.SECP256R1())
    good, others = authority.issue(name, key=key), [Authority(f"CA {number}", key=curve).pem for number in range(160)]
    below = Authority("Intermediate CA", authority, key=key)

    def trusting(*authorities, texts=good):
        return {**texts, "ca.crt": "".join(authorities)}

    return [
        (good, None),
        (trusting(*others[:15], authority.pem, Authority("Old", days=(-9, -1), key=key).pem), None),
        (trusting(below.pem, *others[:15], authority.pem, texts=below.issue(name, key=key)), None),
        (trusting(authority.pem, Authority("Lasting", days=(-9, 20000), key=key).pem), None),
        (trusting(authority.pem, Authority("Old", days=(-9, -1), key=key).pem), "certificate 2 of ca.crt has expired"),
        (
            trusting(authority.pem, Authority("New", days=(1, 9), key=key).pem),
            "2 of ca.crt has expired or is not valid yet",
        ),
        (trusting(authority.pem, good["tls.crt"]), "certificate 2 of ca.crt is not a CA"),
        (trusting(authority.pem, *others), "larger than the 64 KiB"),
        (trusting(*others[:16], authority.pem), "among the first 16"),
        (authority.issue(name, key=key, ca=True, usages=(*HOST_USAGES, "key_cert_sign")), "is itself a CA"),
    ]


def tls_variables(source):
    return {
        "edpm_tls_certs_enabled": True,
        "edpm_libvirt_tls_cert_source": str(source),
        "edpm_libvirt_password": PASSWORD,
    }
