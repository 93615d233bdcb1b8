"""The AWS keys of a login, found by botocore and kept fresh."""

import os
import threading
import time
from concurrent.futures import Future
from functools import partial
from typing import Any

from botocore import exceptions
from botocore.config import Config
from botocore.credentials import DeferredRefreshableCredentials
from botocore.session import Session

from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.settings.settings import AwsKeys, AwsLogin, AwsRole

LONGEST_WAIT_S = 10.0
KEEP_KEYS_S = 60.0
"""botocore renews keys at least 10 minutes before they expire, if it is asked in that time."""
KEEP_PROBLEM_S = 5.0
"""So that the connections to several brokers share one failed search."""
_CLIENT = Config(connect_timeout=4, read_timeout=4, retries={"total_max_attempts": 2})
_PROFILE_FILES = ("shared-credentials-file", "config-file")
_NOT_IN_JAVA = ("ec2-credentials-file", "boto-config")
_MACHINE_ROLES = ("container-role", "iam-role")


def new_session(profile: str | None = None) -> Any:
    """A session reads AWS's files once. Without a name, AWS_PROFILE comes first, as in Java."""
    variables = {"profile": (None, ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"], None, None)}
    session = Session(session_vars=variables, profile=profile)
    session.set_default_client_config(_CLIENT)
    return session


class AwsKeySource:
    """Searches on a thread, one search at a time, because a credential_process may never end."""

    def __init__(self, login: AwsLogin) -> None:
        self._login = login
        self._lock = threading.Lock()
        self._search: Future[AwsKeys | Problem] = Future()
        self._search_again_at = self._give_up_at = 0.0
        self._credentials: Any = None
        self._from_file = False

    def current(self) -> AwsKeys:
        with self._lock:
            # The wall clock, because keys also expire while a laptop sleeps.
            if time.time() >= self._search_again_at:
                self._search, self._search_again_at = Future(), float("inf")
                self._give_up_at = time.monotonic() + LONGEST_WAIT_S
                threading.Thread(target=self._run, args=[self._search], daemon=True).start()
            search, wait_s = self._search, self._give_up_at - time.monotonic()
        try:
            return require(search.result(wait_s))
        except TimeoutError:
            cause = f"no answer within {LONGEST_WAIT_S:g} s. Check any credential_process"
            raise Failure.of(self._problem(f"{cause}, and the route to AWS STS")) from None

    def _run(self, search: Future[AwsKeys | Problem]) -> None:
        found: AwsKeys | Problem
        try:
            found, keep_s = self._find(), KEEP_KEYS_S
        except Exception as error:
            self._credentials = None  # The user may mend the files, or log in again.
            found, keep_s = self._problem(_cause(error)), KEEP_PROBLEM_S
        self._search_again_at = time.time() + keep_s
        search.set_result(found)

    def _problem(self, cause: str) -> Problem:
        return Problem(Code.AUTHENTICATION, f"Cannot get keys for {self._login.name}: {cause}.")

    def _find(self) -> AwsKeys:
        # Keys in a file carry no expiry, and login tools write new ones over them.
        if self._credentials is None or self._credentials.method in _PROFILE_FILES:
            if role := self._login.role:
                assume = partial(self._assume, role)
                self._credentials = DeferredRefreshableCredentials(assume, "awsRoleArn")
            else:
                self._credentials = self._own_credentials(new_session(self._login.profile))
        return _keys(self._credentials)

    def _own_credentials(self, session: Any) -> Any:
        if self._login.profile or not os.environ.get("AWS_ACCESS_KEY_ID"):
            _refuse_mfa(session)
        chain = session.get_component("credential_provider")
        left_out = list(_NOT_IN_JAVA)
        if self._login.profile or self._from_file:
            # Otherwise a profile without keys would log in as the machine.
            left_out += _MACHINE_ROLES
        for method in left_out:
            chain.remove(method)
        credentials = session.get_credentials()
        if credentials is None and self._login.profile:
            raise Failure(Code.AUTHENTICATION, "it has none. Run aws configure --profile NAME")
        if credentials is None:
            remedy = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            raise Failure(Code.AUTHENTICATION, f"no AWS credentials were found. {remedy}")
        self._from_file = credentials.method in _PROFILE_FILES
        return credentials

    def _assume(self, role: AwsRole) -> dict[str, str]:
        session = new_session()
        keys = role.keys or _keys(self._own_credentials(session))
        sts = session.create_client(
            "sts",
            region_name=role.sts_region,
            aws_access_key_id=keys.access_key,
            aws_secret_access_key=keys.secret_key,
            aws_session_token=keys.token,
            config=Config(use_fips_endpoint=True) if role.fips else None,
        )
        request = {"RoleArn": role.arn, "RoleSessionName": role.session_name}
        if role.external_id:
            request["ExternalId"] = role.external_id
        granted = sts.assume_role(**request)["Credentials"]
        return {
            "access_key": granted["AccessKeyId"],
            "secret_key": granted["SecretAccessKey"],
            "token": granted["SessionToken"],
            "expiry_time": granted["Expiration"].isoformat(),
        }


def _keys(credentials: Any) -> AwsKeys:
    frozen = credentials.get_frozen_credentials()
    return AwsKeys(frozen.access_key, frozen.secret_key, frozen.token)


def _refuse_mfa(session: Any) -> None:
    """botocore would ask for the code on the terminal, which the app is drawing on."""
    profiles, seen = session.full_config["profiles"], set()
    name = session.profile or "default"
    while name in profiles and name not in seen:
        if {"role_arn", "mfa_serial"} <= profiles[name].keys():
            remedy = "Put its keys in the environment with aws configure export-credentials"
            raise Failure(Code.AUTHENTICATION, f"'{name}' needs an MFA code. {remedy}")
        seen.add(name)
        name = profiles[name].get("source_profile")


def _cause(error: Exception) -> str:
    """Never botocore's own message, which can quote a file, a program's output or a request."""
    match error:
        case Failure():
            return str(error)
        case exceptions.ProfileNotFound():
            return f"AWS's config and credentials files have no profile '{error.kwargs['profile']}'"
        case exceptions.ConfigParseError():
            return f"{error.kwargs['path']} cannot be read. Check its syntax"
        case exceptions.PartialCredentialsError():
            return f"{error.kwargs['cred_var']} is missing"
        case exceptions.SSOError() | exceptions.TokenRetrievalError():
            return "the SSO session is missing or has expired. Run aws sso login"
        case exceptions.ClientError():
            code = error.response.get("Error", {}).get("Code")
            remedy = "Check the role's trust policy, and that your own keys are valid"
            return f"AWS answered {error.operation_name} with {code}. {remedy}"
        case exceptions.ConnectionError() | exceptions.HTTPClientError():
            return "AWS cannot be reached. Check the route to STS, and awsStsRegion"
        case exceptions.ParamValidationError() | exceptions.InvalidRegionError():
            return "the role's ARN, session name, external id or STS region is not valid"
        case exceptions.CredentialRetrievalError() if error.kwargs["provider"] == "custom-process":
            return "the profile's credential_process failed. Run it yourself to see why"
    return f"botocore raised {type(error).__name__}. Run aws sts get-caller-identity to see why"
