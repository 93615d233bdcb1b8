"""Kafka's client properties from a Spring Boot application.properties."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.java import parse_properties
from kafkatui.settings.named_files import local_path
from kafkatui.settings.placeholders import Placeholders
from kafkatui.settings.providers import Providers

_ANY_KEY = re.compile(r"^[^\S\n]*spring\.kafka\.", re.MULTILINE | re.IGNORECASE)
_KEY = re.compile(r"spring\.kafka\.(?:(admin|consumer|producer|streams)\.)?(.+)", re.IGNORECASE)
_PROPERTY = re.compile(r"properties(?:\.?\[(.+)\]|\.(.+))", re.IGNORECASE)
_JAAS_OPTION = re.compile(r"spring\.kafka\.jaas\.options(?:\.?\[(.+)\]|\.(.+))", re.IGNORECASE)
_INDEX = re.compile(r"\[[0-9]+\]$")
_DOCUMENT_END = re.compile(r"^[#!]---[^\S\n]*$", re.MULTILINE)
_CLIENTS = ("admin", "consumer", "producer", "streams")
_CONNECTION = ("bootstrap.", "security.", "ssl.", "sasl.")
_SERVERS = "bootstrap.servers"
_BUNDLE = "ssl.bundle"
_REGISTRY = ("schema.registry.", "basic.auth.", "bearer.auth.")
_NAMED = (
    _SERVERS,
    _BUNDLE,
    "client.id",
    "request.timeout.ms",
    "security.protocol",
    "ssl.key.password",
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.truststore.certificates",
    "ssl.truststore.location",
    "ssl.truststore.password",
)
"""Spring has its own name for each, which differs only in case and punctuation."""
_IN_BUNDLE = {
    "jks.{}.truststore.location": "ssl.truststore.location",
    "jks.{}.truststore.password": "ssl.truststore.password",
    "jks.{}.keystore.location": "ssl.keystore.location",
    "jks.{}.keystore.password": "ssl.keystore.password",
    "jks.{}.key.password": "ssl.key.password",
    "pem.{}.truststore.certificate": "ssl.ca.location",
    "pem.{}.keystore.certificate": "ssl.certificate.location",
    "pem.{}.keystore.private-key": "ssl.key.location",
    "pem.{}.keystore.private-key-password": "ssl.key.password",
}


def is_spring(text: str) -> bool:
    return _ANY_KEY.search(text) is not None


def read_spring(text: str, path: str) -> dict[str, str]:
    values = _active_documents(text, path)
    views = _views(values)
    declared = {key: value for view in views.values() for key, value in view.items()}
    placeholders = Placeholders(values, Providers(values | declared))
    relaxed = {_relaxed(key): value for key, value in values.items()}
    # Addresses are compared below, and one may be written as a placeholder for another.
    for view in (values, *views.values()):
        if _SERVERS in view:
            view[_SERVERS] = placeholders.fill(_SERVERS, view[_SERVERS])
    chosen = _choose(views)
    chosen |= _registry(views, chosen)
    found = {key: placeholders.fill(key, value) for key, value in chosen.items()}
    if bundle := found.pop(_BUNDLE, None):
        found |= _bundle(bundle, relaxed, placeholders)
    if placeholders.fill("jaas", relaxed.get("springkafkajaasenabled", "")).lower() == "true":
        module = relaxed.get("springkafkajaasloginmodule", "Krb5LoginModule")
        found.setdefault("sasl.jaas.config", _jaas_line(module, values, placeholders))
    for key, value in found.items():
        if key.endswith(".location") and value:
            found[key] = _resource(value, path)
    # A file that also serves Kafka's scripts must reach the cluster that they reach.
    servers = values.get(_SERVERS) or values.get("metadata.broker.list")
    if not servers:
        return values | found
    return found | values if found.get(_SERVERS, servers) == servers else values


def _relaxed(name: str) -> str:
    """Spring takes trust-store-location, trustStoreLocation and trust_store_location alike."""
    return re.sub("[._-]", "", name).lower()


def _active_documents(text: str, path: str) -> dict[str, str]:
    """`#---` parts a file into documents, each of which may be for some profiles only."""
    documents = [parse_properties(each, path) for each in _DOCUMENT_END.split(text)]
    values: dict[str, str] = {}
    for document in documents:
        if not _condition(document):
            values |= document
    active = Placeholders(values, Providers({})).fill("profiles", "${spring.profiles.active:}")
    profiles = set(active.replace(",", " ").split()) or {"default"}
    values = {}
    for document in documents:
        condition = _condition(document)
        if re.search("[&(]", condition) and any(_KEY.match(key) for key in document):
            message = f"{path} has a profile expression with & or brackets."
            raise Failure(Code.UNSUPPORTED, f"{message} Copy the keys you need to another file.")
        wanted = re.findall(r"(!?)([^\s,|!]+)", condition)
        if not wanted or any((name in profiles) != bool(negated) for negated, name in wanted):
            values |= document
    return values


def _condition(document: Mapping[str, str]) -> str:
    names = ("springconfigactivateonprofile", "springprofiles")
    return next((value for key, value in document.items() if _relaxed(key) in names), "")


def _views(values: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Each client's own properties in Kafka's spelling, and under "" those that all share."""
    spellings = {_relaxed(key): key for key in _NAMED}
    named: dict[str, dict[str, str]] = defaultdict(dict)
    passed: dict[str, dict[str, str]] = defaultdict(dict)
    listed: dict[str, list[str]] = defaultdict(list)
    for written, value in values.items():
        if not (parts := _KEY.fullmatch(written)):
            continue
        client, rest = (parts[1] or "").lower(), parts[2]
        if as_is := _PROPERTY.fullmatch(rest):
            passed[client][as_is[1] or as_is[2]] = value
        elif key := spellings.get(_relaxed(_INDEX.sub("", rest))):
            named[client][key] = value
            if key == _SERVERS and _INDEX.search(rest):
                listed[client].append(value)
    for client, servers in listed.items():
        named[client][_SERVERS] = ",".join(servers)
    return {client: named[client] | passed[client] for client in ("", *_CLIENTS)}


def _choose(views: Mapping[str, dict[str, str]]) -> dict[str, str]:
    """One client's properties. Two are never mixed, as they may be for different clusters."""
    shared = views[""]
    if any(key.startswith(_CONNECTION) for key in views["admin"]):
        return shared | views["admin"]
    clients = [shared | views[client] for client in _CLIENTS]
    if _SERVERS in shared:
        clients = [each for each in clients if each[_SERVERS] == shared[_SERVERS]]
    # Many applications set up only their consumer or producer. The first wins a tie.
    return max(clients, key=lambda each: sum(key.startswith(_CONNECTION) for key in each))


def _registry(views: Mapping[str, dict[str, str]], chosen: Mapping[str, str]) -> dict[str, str]:
    """Often only the consumer or the producer names the schema registry, or its login."""
    clients = [views[""] | views[client] for client in _CLIENTS]
    servers = chosen.get(_SERVERS)
    of_each = [
        {key: value for key, value in each.items() if key.startswith(_REGISTRY)}
        for each in clients
        if each.get(_SERVERS, servers) == servers
    ]
    if any(key.startswith(_REGISTRY) and views[""].get(key) != chosen[key] for key in chosen):
        return {}  # The chosen client has its own, and two are never mixed.
    return max(of_each, key=len)


def _bundle(name: str, relaxed: Mapping[str, str], placeholders: Placeholders) -> dict[str, str]:
    found = {}
    for pattern, key in _IN_BUNDLE.items():
        if written := relaxed.get(_relaxed(f"spring.ssl.bundle.{pattern.format(name)}")):
            value = placeholders.fill(key, written)
            inline = pattern.startswith("pem") and "-----BEGIN" in value
            found[key.replace(".location", ".pem") if inline else key] = value
    if not found:
        message = f"The SSL bundle '{name}' is not in this file."
        raise Failure(Code.BAD_INPUT, f"{message} Copy its spring.ssl.bundle.* keys there.")
    return found


def _jaas_line(module: str, values: Mapping[str, str], placeholders: Placeholders) -> str:
    words = [placeholders.fill("sasl.jaas.config", module), "required"]
    for key, value in values.items():
        if option := _JAAS_OPTION.fullmatch(key):
            escaped = re.sub(r'["\\]', r"\\\g<0>", placeholders.fill(key, value))
            words.append(f'{option[1] or option[2]}="{escaped}"')
    return " ".join(words) + ";"


def _resource(location: str, path: str) -> str:
    """The classpath is taken to be the file's directory, as src/main/resources is."""
    if location.startswith(("file:", "${")):
        return local_path(location)
    beside = os.path.join(os.path.dirname(path), location.removeprefix("classpath:").lstrip("/"))
    if location.startswith("classpath:"):
        return beside
    return beside if os.path.exists(beside) and not os.path.exists(location) else location
