"""The one type that says how to reach a cluster and its disks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from kafkatui.model.findings import Ignored
from kafkatui.model.problem import Problem

DEFAULT_PORT = 9092
DEFAULT_BOOTSTRAP = f"localhost:{DEFAULT_PORT}"


@dataclass(frozen=True)
class Tls:
    authorities: str | None = None
    """PEM. None trusts the system's."""
    authority_directory: str | None = None
    certificate: str | None = None
    key: bytes | None = field(default=None, repr=False)
    """PEM, encrypted with `key_password`, which is random and lives only in memory."""
    key_password: bytes = field(default=b"", repr=False)
    verify_certificate: bool = True
    verify_host: bool = True


@dataclass(frozen=True)
class AwsKeys:
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class AwsRole:
    arn: str
    session_name: str
    sts_region: str
    fips: bool = False
    external_id: str | None = field(default=None, repr=False)
    keys: AwsKeys | None = None
    """Who assumes the role. None is the default credentials."""


@dataclass(frozen=True)
class AwsLogin:
    """A profile, a role, or with neither, AWS's default credentials."""

    profile: str | None = None
    role: AwsRole | None = None
    region: str | None = None
    """For a broker whose name holds none."""

    @property
    def name(self) -> str:
        if self.role:
            return f"the AWS role {self.role.arn}"
        return f"the AWS profile '{self.profile}'" if self.profile else "the default AWS identity"


@dataclass(frozen=True)
class Sasl:
    mechanism: str
    username: str
    """For OAuth, the client id."""
    password: str = field(repr=False)
    token_url: str = ""
    """The token server, or a `file:` URL of a ready token."""
    scope: str = ""
    extensions: Mapping[str, str] = field(default_factory=dict)
    token_authorities: str | None = None
    urlencode_header: bool = False
    """Whether the token server wants the client id and secret encoded, as RFC 6749 says."""
    aws: AwsLogin | None = None
    """For MSK IAM, which signs its own tokens and has no name or password."""


@dataclass(frozen=True)
class Disk:
    log_dirs: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    """An argv prefix, in which `{id}` and `{host}` stand for the broker. Empty is this machine."""
    enabled: bool = True

    @property
    def asked_for(self) -> bool:
        return bool(self.log_dirs or self.command)


@dataclass(frozen=True)
class RegistryServer:
    url: str
    """Without a login, so it may be shown."""
    authorization: str | None = field(default=None, repr=False)
    """The HTTP header's value."""


@dataclass(frozen=True)
class Registry:
    servers: tuple[RegistryServer, ...]
    """Of one schema registry. They are tried in turn."""
    tls: Tls | None = None
    oauth: Sasl | None = field(default=None, hash=False, repr=False)
    headers: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class SchemaFile:
    path: str
    message: str | None = None
    """Which of a Protobuf file's messages."""


class KeyFormat(StrEnum):
    INT = "int"
    LONG = "long"
    UUID = "uuid"


@dataclass(frozen=True)
class Decoding:
    """Where schemas come from. It needs no broker, so that `dump` can use it too."""

    registry: Registry | Problem | None = None
    """A problem if its properties cannot be used. That must not stop work on the brokers."""
    key_schema: SchemaFile | None = None
    value_schema: SchemaFile | None = None
    key_format: KeyFormat | None = None


@dataclass(frozen=True)
class Settings:
    bootstrap: tuple[tuple[str, int], ...]
    tls: Tls | None = None
    sasl: Sasl | None = None
    client_id: str = "kafkatui"
    disk: Disk = Disk()
    probe: bool = True
    """Whether brokers are asked where segments end, if their files cannot be read."""
    decoding: Decoding = Decoding()
    read_only: bool = False
    journal: Path | None = None
    memory: bool = True
    """Whether what was seen is kept in a file for later runs."""
    profile: str | None = None
    colour: str | None = None
    audit_ignore: tuple[Ignored, ...] = ()
    command_config: str | None = None
    log: Path | None = None
    request_timeout_s: float | None = None
    """From `request.timeout.ms`. None leaves it to the kind of request."""
    cluster_id: str | None = None
    """The cluster that every connection must belong to. None is the first that answers."""

    @property
    def servers(self) -> str:
        return ",".join(address(host, port) for host, port in self.bootstrap)


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
