"""Tokens for Amazon MSK's IAM login: a request to connect, signed for the broker's region."""

import base64
import os
import re
from urllib.parse import urlencode

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.loaders import Loader
from botocore.utils import IMDSRegionProvider
from kafka.net.sasl.oauth import AbstractTokenProvider

from kafkatui import __version__
from kafkatui.cluster.aws_keys import AwsKeySource, new_session
from kafkatui.model.problem import Code, Failure
from kafkatui.settings.settings import AwsKeys, AwsLogin

TOKEN_LIFETIME_S = 900
_MSK_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?\.?$")


class Signer:
    """Shared by a cluster's connections, so that they search for keys once."""

    def __init__(self, login: AwsLogin) -> None:
        self._keys = AwsKeySource(login)
        self._login = login
        self._regions: dict[str, str] = {}

    def tokens_for(self, host: str) -> "IamTokens":
        if host not in self._regions:
            self._regions[host] = region_of(host, self._login)
        return IamTokens(self._keys, self._regions[host])


class IamTokens(AbstractTokenProvider):  # type: ignore[misc]
    """Each login gets a new token, because MSK ends the session when the token expires."""

    def __init__(self, keys: AwsKeySource, region: str) -> None:
        self._keys, self._region = keys, region

    def token(self) -> str:
        return sign(self._keys.current(), self._region)


def sign(keys: AwsKeys, region: str) -> str:
    # The URL is never fetched. Java writes this host for every region, China's included.
    url = f"https://kafka.{region}.amazonaws.com/"
    request = AWSRequest("GET", url, params={"Action": "kafka-cluster:Connect"})
    SigV4QueryAuth(keys, "kafka-cluster", region, TOKEN_LIFETIME_S).add_auth(request)
    signed = f"{request.url}&{urlencode({'User-Agent': f'kafkatui/{__version__}'})}"
    return base64.urlsafe_b64encode(signed.encode()).decode().rstrip("=")


def region_of(host: str, login: AwsLogin) -> str:
    """In Java's order: the host name, the environment, the default profile, the EC2 instance."""
    try:
        region = (
            _region_in(host.lower())
            or login.region
            or os.environ.get("AWS_REGION")
            or new_session().get_config_variable("region")
            or IMDSRegionProvider(new_session()).provide()
        )
    except BotoCoreError:  # AWS's files cannot be read, or lack the profile.
        region = None
    if not region:
        message = f"MSK IAM needs the cluster's region, and the name {host} holds none."
        raise Failure(Code.AUTHENTICATION, f"{message} Set AWS_REGION.")
    if not re.fullmatch("[a-z0-9-]+", region):
        message = f"'{region}' is no AWS region. Set AWS_REGION to one like eu-west-1."
        raise Failure(Code.AUTHENTICATION, message)
    return region


def _region_in(host: str) -> str | None:
    """MSK's own names work in regions newer than botocore. Any other must hold a known one."""
    if own_name := _MSK_HOST.search(host):
        return own_name[1]
    partitions = Loader().load_data("partitions")["partitions"]
    known: list[str] = [region for each in partitions for region in each["regions"]]
    return next((region for region in known if region in host), None)
