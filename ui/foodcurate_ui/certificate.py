"""The self-signed certificate with which the app serves HTTPS if it is given none."""

import socket
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from foodcurate.core.files import write_atomic

CERTIFICATE_NAME = "self-signed.pem"
VALIDITY = timedelta(days=800)  # Apple's systems refuse more than 825 days.
RENEWAL_MARGIN = timedelta(days=30)


def ensure_self_signed_certificate(project_directory: Path, address: IPv4Address | IPv6Address) -> Path:
    """Return the project's PEM file with a certificate for `address` and its key, creating it if need be.

    It is reused while it is valid, so that each browser asks about it only once.
    """
    path, now = project_directory / CERTIFICATE_NAME, datetime.now(UTC)
    names = [x509.DNSName(socket.gethostname().encode("idna").decode()), x509.DNSName("localhost")]
    host_names = {*names, x509.IPAddress(IPv4Address("127.0.0.1") if address.is_unspecified else address)}
    with suppress(FileNotFoundError, ValueError, x509.ExtensionNotFound):
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
        certified_names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if host_names <= set(certified_names) and certificate.not_valid_after_utc > now + RENEWAL_MARGIN:
            return path
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=foodcurate")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + VALIDITY
        )
        .add_extension(x509.SubjectAlternativeName(host_names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_bytes = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomic(path, certificate.public_bytes(pem) + key_bytes, private=True)
    return path


def compute_certificate_fingerprint(path: Path) -> str:
    """Return the SHA-256 fingerprint of the certificate at `path`, as browsers show it."""
    return x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()
