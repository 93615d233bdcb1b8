"""What a connection needs to prove who we are, built once from the settings."""

import ssl
import tempfile
from functools import cached_property
from typing import Any

from kafka.net.sasl import get_sasl_mechanism

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.settings import Sasl, Settings, Tls


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        return tls_context(self.settings.tls) if self.settings.tls else None

    @cached_property
    def tokens(self) -> Any:
        from kafkatui.cluster.oauth import Tokens

        assert self.settings.sasl
        return Tokens(self.settings.sasl)

    def conversation(self, sasl: Sasl) -> Any:
        username = sasl.username
        if sasl.mechanism.startswith("SCRAM"):
            username = username.replace("=", "=3D").replace(",", "=2C")  # RFC 5802's saslname
        return get_sasl_mechanism(sasl.mechanism)(
            sasl_mechanism=sasl.mechanism,
            sasl_plain_username=username,
            sasl_plain_password=sasl.password,
            sasl_oauth_token_provider=self.tokens if sasl.token_url else None,
        )


def tls_context(tls: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = tls.verify_host
    if not tls.verify_certificate:
        context.verify_mode = ssl.CERT_NONE
    # As in Java, any certificate in the truststore is trusted, whether or not it is a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if tls.authorities or tls.authority_directory:
            context.load_verify_locations(None, tls.authority_directory, tls.authorities)
        else:
            context.load_default_certs()
        if tls.key and tls.certificate:
            # Python loads keys from files only. This copy is encrypted, and gone at once.
            with tempfile.NamedTemporaryFile() as file:
                file.write(tls.key + tls.certificate.encode())
                file.flush()
                context.load_cert_chain(file.name, password=tls.key_password)
    except OSError as error:
        raise Failure(Code.TLS, f"The certificates cannot be used: {error}.") from None
    return context
