"""Posting to a Teamlore server with an agent's key: time-outs, retries, and errors as ours."""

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

_DEFAULT_TIMEOUT = 15.0
_PAUSES = (0.2, 0.6, 1.8)
"""Seconds before each retry, unless the server asks for more."""
_MAY_PASS = (429, 502, 503, 504)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


class InDoubtError(TeamloreError):
    """The call failed, but the server may have done what it asked."""


@dataclass(frozen=True)
class _Setback:
    """A failure that may pass. It is `harmless` if the server certainly did nothing."""

    error: TeamloreError
    harmless: bool
    wait: float = 0.0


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
        self._where = _host_of(settings.api_url or "")
        self._timeout = settings.api_timeout or _DEFAULT_TIMEOUT
        self._client = httpx2.Client(
            # People paste the address that they gave an MCP client.
            base_url=(settings.api_url or "").rstrip("/").removesuffix("/mcp"),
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
            if not isinstance(outcome, _Setback):
                return outcome
            harmless &= outcome.harmless
            # Spread out, so that agents which failed together do not all come back together.
            pause = max(outcome.wait, pauses.pop(0) * random.uniform(0.75, 1.25)) if pauses else None
            if pause is None or not (repeatable or harmless) or time.monotonic() + pause >= deadline:
                raise outcome.error if harmless else InDoubtError(*outcome.error.args)
            time.sleep(pause)

    def close(self) -> None:
        """Release the connections."""
        self._client.close()

    def _attempt(
        self, path: str, body: bytes, result: type[ResultT], left: float, timeout: float
    ) -> ResultT | _Setback:
        try:
            response = self._client.post(path, content=body, timeout=left)
        except httpx2.HTTPError as error:
            slow = isinstance(error, httpx2.TimeoutException)
            what = f"did not answer within {timeout:g} seconds" if slow else f"cannot be reached ({error})"
            return _Setback(self._unreachable(what), isinstance(error, _NEVER_SENT))
        refusal = self._unreachable(f"answered HTTP {response.status_code}, but not as Teamlore does")
        with suppress(ValueError, KeyError, TypeError):
            if response.is_success:
                return result.model_validate_json(response.content)
            refusal = _refusal(response.json()["error"])
        if response.status_code not in _MAY_PASS:
            raise refusal
        asked = response.headers.get("Retry-After", "")
        # The store may have gone away in the middle of a commit, so only a 429 is sure to have done nothing.
        return _Setback(refusal, response.status_code == 429, float(asked) if asked.isdecimal() else 0)

    def _unreachable(self, what: str) -> TeamloreError:
        return TeamloreError(
            ErrorCode.UNREACHABLE,
            f"The server at {self._where} {what}. Check that it runs and that TEAMLORE_API_URL names it.",
        )


def _host_of(url: str) -> str:
    """The URL without any password in it, for messages."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    except ValueError:
        pass
    raise TeamloreError(
        ErrorCode.VALIDATION, "TEAMLORE_API_URL must be a URL, such as https://memory.example."
    )


def _refusal(error: dict[str, Any]) -> TeamloreError:
    # A later server may know codes that this release does not.
    code = ErrorCode(error["code"]) if error["code"] in ErrorCode.__members__ else ErrorCode.INTERNAL
    return TeamloreError(code, str(error["message"]), error.get("details"))
