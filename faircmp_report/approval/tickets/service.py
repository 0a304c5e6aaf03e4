"""One policy for every ticket system: where secrets go, timeouts, retries, paging and errors."""

import base64
import ipaddress
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from faircmp_report import __version__
from faircmp_report.approval.text import one_line
from faircmp_report.errors import EnvironmentFailure, InputError

ATTEMPTS = 4
FIRST_PAUSE = 1.0  # seconds, doubled after each attempt
LONGEST_PAUSE = 120.0
TIMEOUT = (10.0, 60.0)  # to connect, and between two bytes of a reply
MOST_PAGES = 500


class _Retry(Retry):
    """Repeats a write only if the service cannot have made it: no connection, or a rate limit."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        return status_code in (403, 429) or (method == "GET" and status_code >= 500)

    def get_retry_after(self, response: BaseHTTPResponse) -> float:
        return _asked_pause(response.headers)

    def increment(self, *args: Any, **kwargs: Any) -> "_Retry":
        if reply := kwargs.get("response"):
            pause = _asked_pause(reply.headers)
            if pause > LONGEST_PAUSE or (reply.status == 403 and not pause):
                raise MaxRetryError(kwargs["_pool"], "")  # the reply is then returned as it is
        return super().increment(*args, **kwargs)


_RETRY = _Retry(
    ATTEMPTS - 1,
    other=0,
    allowed_methods=["GET"],
    backoff_factor=FIRST_PAUSE,
    raise_on_status=False,
)


class Unconfirmed(EnvironmentFailure):
    """No usable reply came, so the service may or may not have done what was asked."""


def setting(name: str, meaning: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(f"{name} is not set.", f"Set it in the environment to {meaning}.")
    return value


@dataclass(frozen=True)
class Credentials:
    variables: str
    header: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = self.header
        return request


def bearer(variable: str, meaning: str) -> Credentials:
    token = setting(variable, meaning)
    if not re.fullmatch(r"[!-~]+", token):
        problem = f"{variable} holds a space, a line break or a letter that no token has."
        raise InputError(problem, "Set it to the token alone.")
    return Credentials(variable, f"Bearer {token}", (token,))


def basic(user_variable: str, variable: str, meaning: str) -> Credentials:
    user, secret = setting(user_variable, "the account's name"), setting(variable, meaning)
    encoded = base64.b64encode(f"{user}:{secret}".encode()).decode()
    return Credentials(f"{user_variable} and {variable}", f"Basic {encoded}", (encoded, secret))


def base_url(variable: str, example: str) -> str:
    """Never quotes the value in an error: people put passwords into addresses."""
    url = setting(variable, f"the service's address, such as {example}").rstrip("/")
    hint = f"Set it to an address such as {example}."
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", url, re.I):
        raise InputError(f"{variable} must be a plain address, with no user name or query.", hint)
    parts = urlsplit(url)
    if parts.scheme == "http" and not _is_loopback(parts.hostname or ""):
        raise InputError(f"{variable} is plain HTTP, which would expose the token.", hint)
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def once(is_done: Callable[[], bool], do: Callable[[], object]) -> bool:
    """Does a write unless it has been done, and looks again after a lost reply.

    Returns whether this call made the write.
    """
    attempt = 0
    while not is_done():
        attempt += 1
        try:
            do()
            return True
        except Unconfirmed:
            if attempt == ATTEMPTS:
                raise
            time.sleep(FIRST_PAUSE * 2 ** (attempt - 1))
    return attempt > 0


class Service:
    def __init__(
        self, name: str, url: str, credentials: Credentials, headers: Mapping[str, str], rights: str
    ) -> None:
        self.name, self.url, self.rights = name, url, rights
        self._credentials = credentials
        self._headers = {
            "Accept": "application/json",
            "User-Agent": f"faircmp-report/{__version__}",
            **headers,
        }

    def get(self, path: str, **query: Any) -> Any:
        return self._content(self._send("GET", path, params=query))

    def pages(self, path: str) -> Iterator[Any]:
        """Takes only the query from each `next` link, so that no link can name another host."""
        query = "per_page=100"
        for _ in range(MOST_PAGES):
            reply = self._send("GET", path, params=query)
            yield from self._content(reply)
            if "next" not in reply.links:
                return
            query = urlsplit(reply.links["next"]["url"]).query
        raise self.too_many_pages()

    def too_many_pages(self) -> EnvironmentFailure:
        problem = f"{self.name} lists more than {MOST_PAGES} pages of comments on this ticket."
        return EnvironmentFailure(problem, "Use a new ticket.")

    def write(self, method: str, path: str, **request: Any) -> Any:
        """Is not repeated after a lost reply. Call it through `once`."""
        return self._content(self._send(method, path, **request))

    def _send(self, method: str, path: str, **request: Any) -> requests.Response:
        try:
            with requests.Session() as session:
                # A proxy from the environment could read a token that is sent over plain HTTP.
                session.trust_env = urlsplit(self.url).scheme == "https"
                session.mount(urlsplit(self.url).scheme + "://", HTTPAdapter(max_retries=_RETRY))
                session.auth = self._credentials
                session.headers.update(self._headers)
                reply = session.request(
                    method, self.url + path, timeout=TIMEOUT, allow_redirects=False, **request
                )
        except requests.RequestException as error:
            raise self._unreachable(error) from None
        if reply.status_code >= 300:
            raise self._refusal(reply)
        return reply

    def _unreachable(self, error: requests.RequestException) -> EnvironmentFailure:
        place = f"{self.name} at {self.url}"
        if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE" in str(error):
            hint = "For a private authority, set REQUESTS_CA_BUNDLE to its certificate file."
            return EnvironmentFailure(f"The certificate of {place} is not trusted.", hint)
        what = "timed out" if isinstance(error, requests.Timeout) else "gave no reply"
        hint = "Check the address and the network, then try again; nothing is attached twice."
        return Unconfirmed(f"{place} {what}.", hint)

    def _refusal(self, reply: requests.Response) -> EnvironmentFailure | InputError:
        problem, variables = self._answer(reply), self._credentials.variables
        # Jira Data Center sends Retry-After: 0 with every reply, refusals included.
        pause = _asked_pause(reply.headers)
        if reply.status_code == 429 or (reply.status_code == 403 and pause):
            hint = f"Try again in {pause:,.0f} seconds." if pause else "Try again later."
            return EnvironmentFailure(f"{self.name} is limiting requests.", hint)
        if reply.status_code >= 500:
            return Unconfirmed(problem, "Try again later; nothing is attached twice.")
        if reply.status_code == 404:
            hint = f"Check the ticket and the address, and that {variables} may see the ticket."
            return InputError(problem, hint)
        if reply.status_code < 400:
            return EnvironmentFailure(problem, "Redirects are not followed: set the final address.")
        hints = {
            401: f"Check {variables}; tokens expire.",
            403: f"The account needs {self.rights}.",
            413: f"Ask an administrator of {self.name} to raise its limit on attachments.",
        }
        return EnvironmentFailure(problem, hints.get(reply.status_code, ""))

    def _answer(self, reply: requests.Response) -> str:
        try:
            said = " ".join(_sentences(reply.json()))
        except ValueError:
            said = reply.reason or ""
        said += " " + reply.headers.get("X-Authentication-Denied-Reason", "")
        for secret in self._credentials.secrets:
            said = said.replace(secret, "[secret]")
        said = one_line(said)[:300]
        asked = f"{reply.request.method} {urlsplit(reply.url).path}"
        return f"{self.name} answered {reply.status_code} to {asked}: {said}"

    def _content(self, reply: requests.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            problem = f"{self.url} did not answer with JSON, as the API of {self.name} does."
            raise EnvironmentFailure(problem, "Check that no login page is in between.") from None


def _sentences(body: Any) -> Iterator[str]:
    """Every text in an error's body; each service nests them in its own way."""
    if isinstance(body, str):
        yield body
    elif isinstance(body, list | dict):
        for part in body.values() if isinstance(body, dict) else body:
            yield from _sentences(part)


def _asked_pause(headers: Mapping[str, str]) -> float:
    """Seconds that the service asks to wait, by the standard header or by GitHub's own."""
    with suppress(InvalidHeader):
        return _RETRY.parse_retry_after(headers.get("Retry-After", ""))
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(1, int(reset) - time.time())
    return 0
