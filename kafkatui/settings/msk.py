"""Who to be on Amazon MSK, from the options of AWS's Java library, aws-msk-iam-auth."""

import importlib.util
import os
import re

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.java import system_properties
from kafkatui.settings.properties import Properties
from kafkatui.settings.settings import AwsKeys, AwsLogin, AwsRole

MECHANISM = "AWS_MSK_IAM"
HANDLER_KEYS = ("sasl.client.callback.handler.class", "sasl.login.callback.handler.class")
_OAUTH_HANDLER = "IAMOAuthBearerLoginCallbackHandler"
_HANDLERS = ("IAMClientCallbackHandler", _OAUTH_HANDLER)
_KEY_OPTIONS = ("awsRoleAccessKeyId", "awsRoleSecretAccessKey", "awsRoleSessionToken")
_OPTIONS = (
    "awsProfileName",
    "awsRoleArn",
    "awsRoleSessionName",
    "awsRoleExternalId",
    *_KEY_OPTIONS,
    "awsStsRegion",
    "awsShouldUseFips",
    "awsAddDefaultProviders",
    # These three steer Java's log and its retries. None changes who logs in.
    "awsDebugCreds",
    "awsMaxRetries",
    "awsMaxBackOffTimeMs",
)
_VARIABLES = {
    "aws.accessKeyId": "AWS_ACCESS_KEY_ID",
    "aws.profile": "AWS_PROFILE",
    "aws.roleArn": "AWS_ROLE_ARN",
    "aws.webIdentityTokenFile": "AWS_WEB_IDENTITY_TOKEN_FILE",
    "aws.configFile": "AWS_CONFIG_FILE",
    "aws.sharedCredentialsFile": "AWS_SHARED_CREDENTIALS_FILE",
}
"""Java's system properties that choose who logs in, each with the variable that does the same."""


def uses_iam(properties: Properties, mechanism: str) -> bool:
    if mechanism == "OAUTHBEARER":
        return any(_class_name(properties, key) == _OAUTH_HANDLER for key in HANDLER_KEYS)
    return mechanism == MECHANISM


def without_handlers(properties: Properties) -> Properties:
    """AWS's own classes are taken out, so that any other class is still refused."""
    known = [key for key in HANDLER_KEYS if _class_name(properties, key) in _HANDLERS]
    rest = {key: value for key, value in properties.raw.items() if key not in known}
    return Properties(rest, properties.expand)


def _class_name(properties: Properties, key: str) -> str:
    return (properties.get(key) or "").rpartition(".")[2]


def aws_login(source: str, options: Properties) -> AwsLogin:
    """`options` are the login module's, and `source` says where they are written."""
    _refuse_unknown(source, options)
    java = system_properties()
    for name, variable in _VARIABLES.items():
        if java.get(name) and java[name] != os.environ.get(variable):
            message = f"Java's option -D{name} cannot be honoured. Set {variable} to its value."
            raise Failure(Code.UNSUPPORTED, message)
    profile, role = options.get("awsProfileName"), _role(source, options)
    defaults_allowed = (options.get("awsAddDefaultProviders") or "true") == "true"
    if not (profile or role or defaults_allowed):
        message = f"awsAddDefaultProviders in {source} leaves no credentials."
        raise Failure(Code.BAD_INPUT, f"{message} Add awsProfileName or awsRoleArn.")
    if importlib.util.find_spec("botocore") is None:
        message = "MSK IAM needs the msk extra. Install it: pip install 'kafkatui[msk]'"
        raise Failure(Code.UNSUPPORTED, f"{message}, or uv tool install '.[msk]' in the source.")
    # Given both, Java logs in with the profile and does not assume the role.
    return AwsLogin(profile, None if profile else role, java.get("aws.region"))


def _refuse_unknown(source: str, options: Properties) -> None:
    """A mistyped awsRoleArn would log in as whoever the machine is."""
    for name in options.raw:
        if name == "awsMskRegionProvider":
            message = f"{name} in {source} needs Java. Remove it, and set AWS_REGION."
            raise Failure(Code.UNSUPPORTED, message)
        if name in ("awsProfileName", "awsRoleArn") and not options.get(name):
            message = f"{name} in {source} is empty. Give it a value, or remove it."
            raise Failure(Code.BAD_INPUT, message)
        if re.search("^aws|role|profile", name, re.IGNORECASE) and name not in _OPTIONS:
            message = f"{name} in {source} is not supported. Check its spelling, or remove it."
            raise Failure(Code.UNSUPPORTED, message)


def _role(source: str, options: Properties) -> AwsRole | None:
    arn = options.get("awsRoleArn")
    given = [name for name in _KEY_OPTIONS if options.get(name)]
    if given and not arn:
        message = f"{given[0]} in {source} only serves to assume a role. Add awsRoleArn"
        raise Failure(Code.BAD_INPUT, f"{message}, or put the keys in an AWS profile.")
    if not arn:
        for name in ("awsRoleSessionName", "awsRoleExternalId"):
            if options.get(name):
                message = f"{name} in {source} only serves to assume a role. Add awsRoleArn."
                raise Failure(Code.BAD_INPUT, message)
        return None
    key_id, secret, token = (options.get(name) for name in _KEY_OPTIONS)
    if given and not (key_id and secret):
        message = f"Give both awsRoleAccessKeyId and awsRoleSecretAccessKey in {source}."
        raise Failure(Code.BAD_INPUT, message)
    fips = options.get("awsShouldUseFips") == "true"
    # The global endpoint has no FIPS twin, and is served from us-east-1.
    usual_region = "us-east-1" if fips else "aws-global"
    return AwsRole(
        arn,
        # The defaults are Java's. A trust policy or a firewall may depend on them.
        session_name=options.get("awsRoleSessionName") or "aws-msk-iam-auth",
        sts_region=options.get("awsStsRegion") or usual_region,
        fips=fips,
        external_id=options.get("awsRoleExternalId"),
        keys=AwsKeys(key_id, secret, token) if key_id and secret else None,
    )
