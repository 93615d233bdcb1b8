"""What a connection needs to prove who we are, built once from the settings."""

import ssl
import tempfile
import threading
from functools import cached_property
from typing import Any

from kafka.net.sasl import get_sasl_mechanism

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.settings import Sasl, Settings, Tls


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._lock = threading.Lock()
        self._signer: Any = None

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        return tls_context(self.settings.tls) if self.settings.tls else None

    @cached_property
    def tokens(self) -> Any:
        from kafkatui.cluster.oauth import Tokens

        assert self.settings.sasl
        return Tokens(self.settings.sasl)

    def tokens_for(self, host: str) -> Any:
        """What gives the OAUTHBEARER tokens for this broker. None for a name and password."""
        sasl = self.settings.sasl
        assert sasl
        if not sasl.aws:
            return self.tokens if sasl.token_url else None
        from kafkatui.cluster.msk import Signer  # botocore is an extra, and slow to import.

        with self._lock:
            self._signer = self._signer or Signer(sasl.aws)
        return self._signer.tokens_for(host)

    def conversation(self, sasl: Sasl, host: str) -> Any:
        username = sasl.username
        if sasl.mechanism.startswith("SCRAM"):
            username = username.replace("=", "=3D").replace(",", "=2C")  # RFC 5802's saslname
        return get_sasl_mechanism(sasl.mechanism)(
            sasl_mechanism=sasl.mechanism,
            sasl_plain_username=username,
            sasl_plain_password=sasl.password,
            sasl_oauth_token_provider=self.tokens_for(host),
        )


def login_advice(sasl: Sasl) -> str:
    """What to say after a broker has refused this login."""
    if sasl.aws:
        return (
            "Check that its policy allows kafka-cluster:Connect, that its keys have not expired, "
            "and this machine's clock."
        )
    return "It did not accept the token." if sasl.token_url else "Check name and password."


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
