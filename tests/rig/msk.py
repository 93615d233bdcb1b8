"""Stand-ins for AWS on loopback, and AWS's own Java library as the oracle for signatures."""

import base64
import contextlib
import datetime
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from kafkatui.cluster import messages
from tests.rig.maven import fetched_jar
from tests.rig.secured import OAUTH, SECRET

LIBRARY = "software.amazon.msk:aws-msk-iam-auth:jar:all:2.4.0"
PACKAGE = "software.amazon.msk.auth.iam"
SECRET_KEY = f"{SECRET}/secret+key"
SESSION_TOKEN = f"{SECRET}/session+token=="


def library(progress=lambda _: None):
    """The path of AWS's jar, which is fetched once."""
    return fetched_jar(LIBRARY, progress)


def iam_file(servers, options="", protocol="SASL_SSL"):
    """As AWS's manual gives it."""
    return (
        f"bootstrap.servers={servers}\nsecurity.protocol={protocol}\nsasl.mechanism=AWS_MSK_IAM\n"
        f"sasl.jaas.config={PACKAGE}.IAMLoginModule required {options};\n"
        f"sasl.client.callback.handler.class={PACKAGE}.IAMClientCallbackHandler\n"
    )


def oauth_file(servers, options="", protocol="SASL_SSL"):
    handler = f"{PACKAGE}.IAMOAuthBearerLoginCallbackHandler"
    return (
        f"bootstrap.servers={servers}\nsecurity.protocol={protocol}\nsasl.mechanism=OAUTHBEARER\n"
        f"sasl.jaas.config={OAUTH} required {options};\n"
        f"sasl.login.callback.handler.class={handler}\n"
        f"sasl.client.callback.handler.class={handler}\n"
    )


def token_fields(token):
    """The signed URL's parameters, with its scheme, host and path as `url`."""
    url = urlsplit(base64.urlsafe_b64decode(token + "=" * (-len(token) % 4)).decode())
    return {"url": f"{url.scheme}://{url.netloc}{url.path or '/'}", **dict(parse_qsl(url.query))}


def signer_of(token):
    """The access key id and the region."""
    key_id, _, region, *_ = token_fields(token)["X-Amz-Credential"].split("/")
    return key_id, region


def accept_tokens(broker, **answer):
    """Makes a scripted broker take any OAUTHBEARER token. Returns the growing list of them."""
    tokens = []

    def authenticate(request):
        tokens.append(bytes(request.auth_bytes).decode().split("auth=Bearer ")[1].split("\x01")[0])
        return {"auth_bytes": b"", **answer}

    broker.scripts[messages.SASL_HANDSHAKE] = lambda _: {"mechanisms": ["OAUTHBEARER"]}
    broker.scripts[messages.SASL_AUTHENTICATE] = authenticate
    return tokens


class _Aws(BaseHTTPRequestHandler):
    def do_POST(self):
        """STS. It grants the keys ROLE1, ROLE2 and so on."""
        aws = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        key_id, _, region, *_ = self.headers["Authorization"].split("Credential=")[1].split("/")
        token = self.headers["X-Amz-Security-Token"]
        aws.assumed.append({**form, "by": key_id, "region": region, "token": token})
        if aws.denies:
            error = f"<Error><Code>AccessDenied</Code><Message>{SESSION_TOKEN}</Message></Error>"
            self._answer(403, f"<ErrorResponse>{error}</ErrorResponse>")
            return
        self._answer(
            200,
            "<AssumeRoleResponse><AssumeRoleResult><Credentials>"
            f"<AccessKeyId>ROLE{len(aws.assumed)}</AccessKeyId>"
            f"<SecretAccessKey>{SECRET_KEY}</SecretAccessKey>"
            f"<SessionToken>{SESSION_TOKEN}</SessionToken>"
            f"<Expiration>{self._expiry()}</Expiration>"
            "</Credentials></AssumeRoleResult></AssumeRoleResponse>",
        )

    def do_GET(self):
        """A container's own role."""
        self._answer(
            200,
            f'{{"AccessKeyId": "MACHINE", "SecretAccessKey": "{SECRET_KEY}", '
            f'"Token": "{SESSION_TOKEN}", "Expiration": "{self._expiry()}"}}',
        )

    def _expiry(self):
        lifetime = datetime.timedelta(seconds=self.server.lifetime_s)
        return f"{datetime.datetime.now(datetime.UTC) + lifetime:%Y-%m-%dT%H:%M:%SZ}"

    def _answer(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Aws(ThreadingHTTPServer):
    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _Aws)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.config, self.credentials = directory / "aws-config", directory / "aws-credentials"
        self.assumed, self.denies, self.lifetime_s = [], False, 3600

    def write_keys(self, **key_ids):
        """By profile. The file is replaced whole, as something may be reading it."""
        draft = self.credentials.with_suffix(".draft")
        draft.write_text(
            "".join(
                f"[{profile}]\naws_access_key_id={key_id}\naws_secret_access_key={SECRET_KEY}\n"
                for profile, key_id in key_ids.items()
            )
        )
        draft.replace(self.credentials)


@contextlib.contextmanager
def made_up_aws(directory, monkeypatch):
    """No keys or region at first, and nothing that leads to AWS or to the user's own files."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower() in ("http_proxy", "https_proxy"):
            monkeypatch.delenv(name)
    with Aws(directory) as aws:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_ENDPOINT_URL", aws.url)
        monkeypatch.setenv("AWS_CONFIG_FILE", str(aws.config))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(aws.credentials))
        threading.Thread(target=aws.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield aws
        finally:
            aws.shutdown()
