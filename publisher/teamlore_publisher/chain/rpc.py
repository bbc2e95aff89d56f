"""JSON-RPC over HTTP that keeps the URL secret.

A provider's key is in the URL's path, query or credentials. web3's own transport puts the whole URL in its
log lines and exceptions, and repeats requests that fail.
"""

import logging
import re
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, cast
from urllib.parse import unquote

import httpx2
from web3.providers import JSONBaseProvider
from web3.types import RPCEndpoint, RPCResponse

from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain.refusals import rejected, reverted

_requesting = ContextVar("requesting", default=False)


class HttpProvider(JSONBaseProvider):
    """Sends each request once, and turns every failure into a TeamloreError."""

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__()
        self._url = _parsed(url)
        self.host = self._url.netloc.decode()
        self._client = httpx2.Client(timeout=timeout)
        logging.getLogger("httpx2").addFilter(_is_another_request)

    def close(self) -> None:
        self._client.close()

    def make_request(self, method: RPCEndpoint, params: Any) -> RPCResponse:
        response = self._post(self.encode_rpc_request(method, params))
        reply = None
        with suppress(ValueError, RecursionError):
            reply = response.json()
        if isinstance(reply, dict) and reply.get("error"):
            raise self._refusal(reply["error"])
        if not (response.is_success and isinstance(reply, dict) and "result" in reply):
            raise TeamloreError(
                ErrorCode.UNAVAILABLE,
                f"The chain at {self.host} gave no JSON-RPC result (HTTP {response.status_code}). "
                "Try again, or check TEAMLORE_RPC_URL.",
                {"host": self.host, "status": response.status_code},
            )
        return cast(RPCResponse, reply)

    def _post(self, body: bytes) -> httpx2.Response:
        mark = _requesting.set(True)
        try:
            return self._client.post(self._url, content=body, headers={"Content-Type": "application/json"})
        except httpx2.HTTPError as error:
            cause = type(error).__name__
        finally:
            _requesting.reset(mark)
        # Raised out here, so that it has no context that holds the URL.
        raise TeamloreError(
            ErrorCode.UNREACHABLE,
            f"The chain at {self.host} did not answer ({cause}). Try again, or check TEAMLORE_RPC_URL.",
            {"host": self.host},
        )

    def _refusal(self, error: Any) -> TeamloreError:
        error = error if isinstance(error, dict) else {"message": error}
        said = str(error.get("message"))
        # Nodes put a revert's bytes in `data`, in a sentence there, or in an object there.
        data = str(error.get("data") or "")
        if error.get("code") == 3 or "revert" in f"{said} {data}".lower():
            found = re.search(r"\b0x((?:[0-9a-fA-F]{2})+)\b", data)
            return reverted(bytes.fromhex(found[1]) if found else b"")
        return rejected(self.host, self._without_secrets(said))

    def _without_secrets(self, said: str) -> str:
        """A provider may quote the key that it refuses."""
        parts = {self._url.username, self._url.password, *re.split(r"[/?&=]", self._url.raw_path.decode())}
        for part in sorted(filter(None, parts | set(map(unquote, parts))), key=len, reverse=True):
            # A short part, such as `eth`, is hidden only as a word, or `method` would be too.
            said = re.sub(re.escape(part) if len(part) > 7 else rf"(?<!\w){re.escape(part)}(?!\w)", "…", said)
        return said


def _parsed(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed
    raise TeamloreError(ErrorCode.VALIDATION, "TEAMLORE_RPC_URL must be an http:// or https:// URL.")


def _is_another_request(_: logging.LogRecord) -> bool:
    """httpx2 logs each request's URL."""
    return not _requesting.get()
