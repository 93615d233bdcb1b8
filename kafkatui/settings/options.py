"""Connection options as given, and how they combine with a profile into settings."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.units import SECOND
from kafkatui.settings.profiles import Profile, find_profile
from kafkatui.settings.properties import Properties, read_properties
from kafkatui.settings.registry import registry_settings
from kafkatui.settings.security import security
from kafkatui.settings.settings import (
    DEFAULT_BOOTSTRAP,
    DEFAULT_PORT,
    Decoding,
    Disk,
    KeyFormat,
    Registry,
    SchemaFile,
    Settings,
)

_ADDRESS = re.compile(r"(?:\w+://)?(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?/?")
_MESSAGE = re.compile(r"[A-Za-z_.][\w.]*")
_PORTS = range(1, 65536)
_LONGEST_CLIENT_ID = 200
_LONGEST_QUOTE = 120
_LONGEST_TIMEOUT_S = 3600
_CONNECTION_PREFIXES = ("bootstrap.", "security.", "ssl.", "sasl.", "client.")
_SPELLINGS = (
    {"bootstrap.servers", "metadata.broker.list"},
    {"sasl.mechanism", "sasl.mechanisms"},
    {"ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"},
)


@dataclass(frozen=True)
class Options:
    bootstrap_server: str | None = None
    command_config: str | None = None
    properties: tuple[str, ...] = ()
    profile: str | None = None
    read_only: bool = False
    log_dirs: str | None = None
    docker: str | None = None
    disk_command: str | None = None
    no_disk: bool = False
    no_probe: bool = False
    no_memory: bool = False
    journal: str | None = None
    log: str | None = None
    schema_registry: str | None = field(default=None, repr=False)
    key_schema: str | None = None
    value_schema: str | None = None
    key_format: str | None = None


def resolve(options: Options) -> Settings:
    """Flags win over the profile, and the profile over the file. Either can set read-only."""
    profile = find_profile(options.profile) if options.profile else Profile()
    config = options.command_config or profile.command_config
    values = _values(options, profile)
    properties = Properties(values)
    servers = options.bootstrap_server or properties.get(
        "bootstrap.servers", "metadata.broker.list"
    )
    if config and not servers and not any(key.startswith(_CONNECTION_PREFIXES) for key in values):
        message = f"{config} holds no client properties that say how to connect."
        raise Failure(Code.BAD_INPUT, f"{message} Is it the right file?")
    tls, sasl = security(properties)
    journal = options.journal or profile.journal
    return Settings(
        bootstrap=_addresses(servers or DEFAULT_BOOTSTRAP),
        tls=tls,
        sasl=sasl,
        client_id=(properties.get("client.id") or "kafkatui")[:_LONGEST_CLIENT_ID],
        disk=_disk(options, profile),
        probe=not (options.no_probe or profile.no_probe),
        decoding=_decoding(options, profile, values),
        read_only=options.read_only or profile.read_only,
        journal=Path(os.path.expanduser(journal)).absolute() if journal else None,
        memory=not (options.no_memory or profile.no_memory),
        profile=options.profile,
        colour=profile.colour,
        audit_ignore=profile.audit_ignore,
        command_config=config,
        log=log_path(options),
        request_timeout_s=_request_timeout_s(properties.get("request.timeout.ms")),
    )


def _values(options: Options, profile: Profile) -> dict[str, str]:
    config = options.command_config or profile.command_config
    values = _override(read_properties(config) if config else {}, profile.properties)
    if profile.bootstrap_server:
        values = _override(values, {"bootstrap.servers": profile.bootstrap_server})
    if profile.schema_registry:
        values["schema.registry.url"] = profile.schema_registry
    for pair in options.properties:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise Failure(Code.USAGE, "-X takes key=value, such as -X security.protocol=SSL.")
        values = _override(values, {key.strip(): value})
    if options.schema_registry:
        values["schema.registry.url"] = options.schema_registry
    return values


def _request_timeout_s(text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"[0-9]{1,10}", text.strip()) or int(text) == 0:
        message = "request.timeout.ms must be a number of milliseconds above 0, such as 30000."
        raise Failure(Code.BAD_INPUT, message)
    return min(int(text) / SECOND, _LONGEST_TIMEOUT_S)


def resolve_disk(options: Options) -> Disk:
    """For work on files alone, which needs no credentials."""
    return _disk(options, find_profile(options.profile) if options.profile else Profile())


def resolve_decoding(options: Options) -> Decoding:
    """For work on files alone, which needs no broker and none of its credentials."""
    profile = find_profile(options.profile) if options.profile else Profile()
    return _decoding(options, profile, _values(options, profile))


def _decoding(options: Options, profile: Profile, values: Mapping[str, str]) -> Decoding:
    registry: Registry | Problem | None
    try:
        registry = registry_settings(Properties(values))
    except Failure as failure:
        if options.schema_registry:
            raise
        registry = failure.problem
    keys = options if options.key_schema or options.key_format else profile
    if keys.key_schema and keys.key_format:
        raise Failure(Code.USAGE, "Give either --key-schema or --key-format, not both.")
    if keys.key_format and keys.key_format.lower() not in tuple(KeyFormat):
        raise Failure(Code.USAGE, f"The key format must be one of {', '.join(KeyFormat)}.")
    return Decoding(
        registry=registry,
        key_schema=_schema_file(keys.key_schema),
        value_schema=_schema_file(options.value_schema or profile.value_schema),
        key_format=KeyFormat(keys.key_format.lower()) if keys.key_format else None,
    )


def _schema_file(text: str | None) -> SchemaFile | None:
    """From `FILE[:MESSAGE]`."""
    if not text:
        return None
    whole = os.path.abspath(os.path.expanduser(text))
    path, colon, message = whole.rpartition(":")
    if colon and _MESSAGE.fullmatch(message) and not os.path.exists(whole):
        return SchemaFile(path, message)
    return SchemaFile(whole)


def log_path(options: Options) -> Path | None:
    """Links are followed here, because /dev/stdout means another file to a child process."""
    if not options.log:
        return None
    return Path(os.path.realpath(os.path.expanduser(options.log)))


def _override(below: Mapping[str, str], above: Mapping[str, str]) -> dict[str, str]:
    """A key also displaces its other spelling."""
    displaced = {key for names in _SPELLINGS if names & above.keys() for key in names}
    if "sasl.jaas.config" in above:
        displaced |= {"sasl.username", "sasl.password"}
    return {key: value for key, value in below.items() if key not in displaced} | dict(above)


def _addresses(servers: str) -> tuple[tuple[str, int], ...]:
    found = [_ADDRESS.fullmatch(each) for each in servers.replace(",", " ").split()]
    addresses = tuple((each[1] or each[2], int(each[3] or DEFAULT_PORT)) for each in found if each)
    if not found or None in found or not all(port in _PORTS for _, port in addresses):
        shown = servers.rpartition("@")[2][:_LONGEST_QUOTE]
        raise Failure(Code.USAGE, f"'{shown}' is no broker address. Write HOST:PORT[,HOST:PORT].")
    return addresses


def _disk(options: Options, profile: Profile) -> Disk:
    source = options if options.docker or options.disk_command else profile
    if source.docker and source.disk_command:
        raise Failure(Code.USAGE, "Give either --docker or --disk-command, not both.")
    if source.docker and source.docker.startswith("-"):
        raise Failure(Code.USAGE, f"'{source.docker}' is no container name.")
    try:
        command = shlex.split(source.disk_command or "")
    except ValueError as error:
        raise Failure(Code.USAGE, f"--disk-command cannot be read: {error}.") from None
    command[:1] = map(os.path.expanduser, command[:1])
    listed = options.log_dirs.split(",") if options.log_dirs else profile.log_dirs
    return Disk(
        log_dirs=tuple(each.strip() for each in listed if each.strip()),
        command=("docker", "exec", source.docker) if source.docker else tuple(command),
        enabled=not options.no_disk,
    )
