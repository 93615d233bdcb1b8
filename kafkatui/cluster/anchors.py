"""Java and our own connections trust any certificate in a truststore; librdkafka only a root."""

import warnings
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa


@cache
def with_roots(authorities: str) -> str:
    """Each intermediate CA whose own issuer is absent becomes a root of the same name and key."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some public roots break the rules for serial numbers.
        certificates = x509.load_pem_x509_certificates(authorities.encode())
    subjects = {each.subject for each in certificates}
    anchors = [
        _as_root(each) if each.issuer not in subjects and _is_ca(each) else each
        for each in certificates
    ]
    return "".join(each.public_bytes(serialization.Encoding.PEM).decode() for each in anchors)


def _is_ca(certificate: x509.Certificate) -> bool:
    constraints = (each.value for each in certificate.extensions)
    return any(isinstance(each, x509.BasicConstraints) and each.ca for each in constraints)


def _as_root(authority: x509.Certificate) -> x509.Certificate:
    """OpenSSL checks that a root is signed by its own kind of key, and not by which."""
    key = authority.public_key()
    builder = x509.CertificateBuilder(
        authority.subject,
        authority.subject,
        key,
        x509.random_serial_number(),
        authority.not_valid_before_utc.replace(tzinfo=None),
        authority.not_valid_after_utc.replace(tzinfo=None),
    )
    for each in authority.extensions:
        if not isinstance(each.value, x509.AuthorityKeyIdentifier):
            builder = builder.add_extension(each.value, each.critical)
    if isinstance(key, rsa.RSAPublicKey):
        return builder.sign(rsa.generate_private_key(65537, 2048), hashes.SHA256())
    return builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
