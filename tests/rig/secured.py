"""A real broker with every kind of listener and an authorizer, and the stores to reach it with."""

import base64
import contextlib
import datetime
import json
import shutil
import subprocess
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from kafkatui.demo.broker import free_port
from kafkatui.demo.jars import find_java
from tests.rig import nodes
from tests.rig.kafka import Kafka
from tests.rig.waiting import until

# Every secret holds this word, so that one search finds any that leaks.
SECRET = "hunter2"
AUTHORIZER = (
    "kafka.security.authorizer.AclAuthorizer"
    if nodes.WITH_ZOOKEEPER
    else "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
)
PASSWORD, STORE_PASSWORD, KEY_PASSWORD = f"{SECRET}-login", f"{SECRET}-store", f"{SECRET}-key"
CLIENT_SECRET = f"{SECRET}-client"
ODD_CLIENT_SECRET = f"{SECRET}+/%:= client"
USERS = [f"user{number}" for number in range(30)]
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"
OAUTH = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
PEM = serialization.Encoding.PEM
LISTENERS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "SASL_SSL": "SASL_SSL",
    "SASL_PLAINTEXT": "SASL_PLAINTEXT",
    "ASTRAY": "PLAINTEXT",
}


def certificate(name, issuer=None, *, signs_others=False):
    """A key and its certificate. Without an issuer it is an authority."""
    signs_others = signs_others or issuer is None
    key = rsa.generate_private_key(65537, 2048)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, authority = (issuer[0], issuer[1].subject) if issuer else (key, subject)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        authority, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    builder = builder.add_extension(x509.BasicConstraints(signs_others, None), critical=True)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    builder = builder.add_extension(
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
    )
    builder = builder.add_extension(
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False
    )
    if signs_others:
        signs = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        builder = builder.add_extension(signs, critical=True)
    return key, builder.sign(signer, hashes.SHA256())


def write_secrets(directory):
    """What config providers, a JAAS file and a token file hand over."""
    (directory / "secrets.properties").write_text(f"login={PASSWORD}\n")
    (directory / "store-password").write_text(f"{STORE_PASSWORD}\n")
    (directory / "token").write_text(unsigned_token(3600))
    (directory / "jaas.conf").write_text(
        f"""// ZooKeeper's login comes first.
        Client {{ org.apache.zookeeper.server.auth.DigestLoginModule required username="zk"; }};
        KafkaClient {{
            {SCRAM} required /* rotated yearly */
            username="admin" // password="old"
            password="{PASSWORD}";
        }};
        """
    )


def write_stores(directory):
    """The Java stores are keytool's own work."""
    authority, stranger = certificate("authority"), certificate("stranger")
    branch = certificate("branch", authority, signs_others=True)
    pairs = {
        "ca": authority,
        "branch": branch,
        "stranger": stranger,
        "server": certificate("localhost", branch),
        "client": certificate("client", authority),
    }
    for name, (key, signed) in pairs.items():
        (directory / f"{name}.crt").write_bytes(signed.public_bytes(PEM))
        locked = serialization.BestAvailableEncryption(KEY_PASSWORD.encode())
        forms = {"key": serialization.NoEncryption(), "locked.key": locked}
        for ending, encryption in forms.items():
            encoded = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, encryption)
            (directory / f"{name}.{ending}").write_bytes(encoded)
        locked = serialization.BestAvailableEncryption(STORE_PASSWORD.encode())
        issuers = [branch[1], authority[1]] if name == "server" else [authority[1]]
        store = pkcs12.serialize_key_and_certificates(b"own", key, signed, issuers, locked)
        (directory / f"{name}.p12").write_bytes(store)
    both = (directory / "client.key").read_bytes() + (directory / "client.crt").read_bytes()
    (directory / "client.pem").write_bytes(both)
    trust = f"-importcert -noprompt -file ca.crt -storepass {STORE_PASSWORD}"
    commands = [
        f"{trust} -storetype JKS -keystore trust.jks",
        f"{trust} -storetype PKCS12 -keystore trust.p12",
        f"-importkeystore -srckeystore client.p12 -srcstorepass {STORE_PASSWORD} -srcalias own "
        f"-destkeystore client.jks -deststoretype JKS -deststorepass {STORE_PASSWORD} "
        f"-destkeypass {KEY_PASSWORD}",
    ]
    keytool = Path(find_java()).resolve().with_name("keytool")
    # Companies add their own authority to a copy of the JDK's truststore.
    shutil.copyfile(keytool.parents[1] / "lib/security/cacerts", directory / "cacerts")
    commands.append("-importcert -noprompt -file ca.crt -storepass changeit -keystore cacerts")
    for command in commands:
        subprocess.run([keytool, *command.split()], cwd=directory, check=True, capture_output=True)


class Secured(Kafka):
    """The inherited clients use the plaintext listener, on which anyone may do anything."""

    def __init__(self, node, stores, ports, nowhere):
        super().__init__(node)
        self.stores, self.ports, self.nowhere = stores, ports, nowhere
        self._unused = list(USERS)

    def at(self, listener):
        return f"localhost:{self.ports[listener]}"

    def account(self, *grants):
        """The options of a new user. A grant is like `("Describe", "Topic", "orders")`."""
        user = self._unused.pop()
        kinds = {"Topic": "TOPIC", "Group": "GROUP", "Cluster": "BROKER"}
        bindings = [
            AclBinding(
                ResourceType[kinds[kind]],
                name[0] if name else "kafka-cluster",
                ResourcePatternType.LITERAL,
                f"User:{user}",
                "*",
                AclOperation[operation.upper().replace("CONFIGS", "_CONFIGS")],
                AclPermissionType.ALLOW,
            )
            for operation, kind, *name in grants
        ]
        for future in self.admin.create_acls(bindings).values() if bindings else ():
            future.result()
        own = AclBindingFilter(
            *(ResourceType.ANY, None, ResourcePatternType.ANY, f"User:{user}", None),
            *(AclOperation.ANY, AclPermissionType.ANY),
        )
        until(lambda: len(self.admin.describe_acls(own).result()) == len(bindings), "the ACLs")
        return [
            *("-b", self.at("SASL_PLAINTEXT"), "-X", "security.protocol=SASL_PLAINTEXT"),
            *("-X", "sasl.mechanism=PLAIN", "-X", f"sasl.username={user}"),
            *("-X", f"sasl.password={PASSWORD}", "--no-disk"),
        ]


@contextlib.contextmanager
def secured_broker(*, tls=True):
    with nodes.unstarted() as (node,):
        directory = node.directory
        protocols = {n: p for n, p in LISTENERS.items() if tls or not p.endswith("SSL")}
        ports, nowhere = {name: free_port() for name in protocols}, free_port()
        advertised = {**ports, "ASTRAY": nowhere}
        mapped = {**protocols, "PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        settings = node.properties
        settings["listeners"] += "".join(f",{n}://127.0.0.1:{p}" for n, p in ports.items())
        settings["advertised.listeners"] += "".join(
            f",{name}://localhost:{port}" for name, port in advertised.items()
        )
        logins = " ".join(f'user_{user}="{PASSWORD}"' for user in ("admin", *USERS))
        modules = {
            "plain": f"{PLAIN} required {logins};",
            "scram-sha-256": f"{SCRAM} required;",
            "scram-sha-512": f"{SCRAM} required;",
            "oauthbearer": f'{OAUTH} required unsecuredLoginStringClaim_sub="broker";',
        }
        settings |= {
            "listener.security.protocol.map": ",".join(f"{n}:{p}" for n, p in mapped.items()),
            "authorizer.class.name": AUTHORIZER,
            "super.users": "User:ANONYMOUS;User:admin;User:CN=client;User:a=b,c",
            "sasl.enabled.mechanisms": ",".join(modules).upper(),
            "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": modules["plain"],
            "num.network.threads": "1",
        }
        if tls:
            write_stores(directory)
            write_secrets(directory)
            settings |= {
                **{f"listener.name.sasl_ssl.{m}.sasl.jaas.config": v for m, v in modules.items()},
                "listener.name.mutual.ssl.client.auth": "required",
                "ssl.keystore.location": str(directory / "server.p12"),
                "ssl.keystore.password": STORE_PASSWORD,
                "ssl.truststore.location": str(directory / "trust.jks"),
                "ssl.truststore.password": STORE_PASSWORD,
            }
        mechanisms = [f"SCRAM-SHA-{bits}" for bits in (256, 512)]
        nodes.start(
            [node], [f"--add-scram={m}=[name=admin,password={PASSWORD}]" for m in mechanisms]
        )
        secured = Secured(node, directory, ports, nowhere)
        if nodes.WITH_ZOOKEEPER and tls:
            for each in mechanisms:
                words = (
                    "--alter",
                    "--user",
                    "admin",
                    "--add-config",
                    f"{each}=[password={PASSWORD}]",
                )
                assert secured.tool("ConfigCommand", *words).returncode == 0
        yield secured


def unsigned_token(lifetime_s):
    """What the broker's default validator accepts."""
    now = int(time.time())
    parts = {"alg": "none"}, {"sub": "admin", "iat": now - 100, "exp": now + lifetime_s}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    return "".join(f"{part.decode().rstrip('=')}." for part in encoded)


class _Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append((self.path, body))
        known = base64.b64encode(f"inspector:{CLIENT_SECRET}".encode()).decode()
        answers = {
            "/token": {"access_token": unsigned_token(600), "expires_in": 600},
            "/decoding": {"access_token": unsigned_token(600), "expires_in": 600},
            "/brief": {"access_token": unsigned_token(600), "expires_in": 0},
            "/undated": {"access_token": unsigned_token(600), "expires_in": None},
            "/expired": {"access_token": unsigned_token(-50), "expires_in": 600},
        }
        if self.path == "/not-http":
            self.wfile.write(b"hello\r\n")
            return
        accepted = self.headers["Authorization"] == f"Basic {known}"
        if self.path == "/decoding":
            login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
            decoded = [urllib.parse.unquote_plus(part) for part in login.split(":")]
            accepted = decoded == ["urn:inspector", ODD_CLIENT_SECRET]
        status = 200 if accepted else 401
        self.send_response(302 if self.path == "/moved" else status)
        self.send_header("Location", "/token")
        self.end_headers()
        self.wfile.write(json.dumps(answers.get(self.path, "a page")).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def token_server(context=None):
    """Grants client credentials to `inspector`. With an SSL context it speaks HTTPS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Tokens) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests = []
        server.url = f"{'https' if context else 'http'}://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
