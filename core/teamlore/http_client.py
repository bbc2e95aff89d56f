"""Posting to a Teamlore server with an agent's key: time-outs, retries, and errors as ours."""

import math
import random
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2

from teamlore.contract import limits
from teamlore.contract.operations import ResultT
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings

DEFAULT_TIMEOUT = 15.0
_PAUSES = (0.2, 0.6, 1.8)
"""Seconds before each retry, unless the server asks for more."""
_MAY_PASS = (429, 502, 503, 504)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


class InDoubtError(TeamloreError):
    """The call failed, but the server may have done what it asked."""


@dataclass(frozen=True)
class _Failure:
    """It is `harmless` if the server certainly did nothing. `wait` is None if a retry would not help."""

    error: TeamloreError
    harmless: bool
    wait: float | None = 0.0


class HttpClient:
    """Threads may share it. With its retries, a call ends within about twice the time-out."""

    def __init__(self, settings: Settings) -> None:
        key = settings.api_key
        if not key or not (key.isascii() and key.isprintable()):
            raise TeamloreError(
                ErrorCode.UNAUTHENTICATED,
                "TEAMLORE_API_URL is set, but TEAMLORE_API_KEY holds no key. "
                "Set it to an agent's key, or unset the URL to use the local store.",
            )
        self._where = base_url(settings.api_url or "")
        self._timeout = settings.api_timeout or DEFAULT_TIMEOUT
        self._client = httpx2.Client(
            base_url=self._where,
            headers={"Authorization": f"Bearer {key}", "Content-Type": "application/json"},
        )

    def post(
        self, path: str, body: bytes, result: type[ResultT], *, longer: float = 0, repeatable: bool = True
    ) -> ResultT:
        """`longer` adds to the time-out. Unless `repeatable`, it is sent again only if it had no effect."""
        if len(body) > limits.REQUEST_BYTES:
            raise limits.too_large("The request", len(body), limits.REQUEST_BYTES, "bytes")
        timeout = self._timeout + longer
        deadline = time.monotonic() + 2 * timeout
        pauses, harmless = list(_PAUSES), True
        while True:
            left = min(timeout, max(deadline - time.monotonic(), 0.01))
            outcome = self._attempt(path, body, result, left, timeout)
            if not isinstance(outcome, _Failure):
                return outcome
            harmless &= outcome.harmless
            pause = math.inf
            if pauses and outcome.wait is not None and (repeatable or harmless):
                # Spread out, so that agents which failed together do not all come back together.
                pause = max(outcome.wait, pauses.pop(0) * random.uniform(0.75, 1.25))
            if time.monotonic() + pause >= deadline:
                raise outcome.error if harmless else InDoubtError(*outcome.error.args)
            time.sleep(pause)

    def close(self) -> None:
        """Release the connections."""
        self._client.close()

    def _attempt(
        self, path: str, body: bytes, result: type[ResultT], left: float, timeout: float
    ) -> ResultT | _Failure:
        try:
            response = self._client.post(path, content=body, timeout=left)
        except httpx2.HTTPError as error:
            slow = isinstance(error, httpx2.TimeoutException)
            what = f"did not answer within {timeout:g} seconds" if slow else f"cannot be reached ({error})"
            return _Failure(self._unreachable(what), isinstance(error, _NEVER_SENT))
        status, asked = response.status_code, response.headers.get("Retry-After", "")
        refusal = self._unreachable(f"answered HTTP {status}, but not as Teamlore does")
        if response.has_redirect_location:
            # It is not followed, as that would hand the key to whatever it names.
            target = response.url.join(response.headers["Location"])
            refusal = self._unreachable(f"redirects to {target.scheme}://{target.netloc.decode()}")
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            if response.is_success:
                return result.model_validate_json(response.content)
            refusal = refusal_of(response.json()["error"])
        wait = (float(asked) if asked.isdecimal() else 0.0) if status in _MAY_PASS else None
        # Even UNAVAILABLE leaves a doubt, since the store can go away in the middle of a commit.
        return _Failure(refusal, 300 <= status < 500, wait)

    def _unreachable(self, what: str) -> TeamloreError:
        return TeamloreError(
            ErrorCode.UNREACHABLE,
            f"The server at {self._where} {what}. Check that it runs and that TEAMLORE_API_URL names it.",
        )


def base_url(url: str, what: str = "TEAMLORE_API_URL") -> str:
    """A server's address, ready for a route's path."""
    # People paste the address that they gave an MCP client.
    base = url.rstrip("/").removesuffix("/mcp")
    with suppress(ValueError):
        parts = urlsplit(base)
        # A user and password would take the key's place in the request.
        bare = parts.username is None and not (parts.query or parts.fragment) and base.isprintable()
        if bare and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return base
    raise TeamloreError(
        ErrorCode.VALIDATION,
        f"{what} must be a URL with no password or query, such as https://memory.example.",
    )


def refusal_of(error: dict[str, Any]) -> TeamloreError:
    """The error that a server sent."""
    # A later server may know codes that this release does not.
    code = ErrorCode(error["code"]) if error["code"] in ErrorCode.__members__ else ErrorCode.INTERNAL
    return TeamloreError(code, str(error["message"]), error.get("details"))
