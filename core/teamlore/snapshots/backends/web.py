"""Requests to a service that is not trusted, each bounded in time and size."""

import json
import logging
import random
import ssl
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import httpx2

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.http_client import base_url
from teamlore.origins import is_loopback
from teamlore.threads import in_background

PAUSES = (0.3, 1.0, 3.0)
"""Seconds before each retry, unless the service asks for more."""
_CONNECTING = 5.0
_THREAD = "teamlore-web"
_GZIP = 16 + zlib.MAX_WBITS

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class ServiceError(Exception):
    """Its text follows the service's name in a message, and holds nothing that the service wrote.

    `wait` is the seconds that it asks for before a retry, or None if one would not help.
    """

    def __init__(self, what: str, *, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(what)
        self.status, self.wait = status, wait


@dataclass(frozen=True, slots=True)
class Reply:
    """`body` is cut off one byte past the limit. `redirect` is where it points, if anywhere."""

    status: int
    body: bytes
    redirect: httpx2.URL | None

    def json(self) -> dict[str, Any]:
        """Empty, unless it is a whole JSON object."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}

    def unexpected(self) -> ServiceError:
        """The failure that its status is."""
        return ServiceError(f"answered HTTP {self.status}", status=self.status)


class Service:
    """The service at a URL, which `setting` gave. It follows no redirect. Threads may share it."""

    def __init__(self, url: str, setting: str) -> None:
        self.url = base_url(url, setting)
        self.origin = _parsed(self.url, setting)
        # Without its path, which may hold an access token.
        self.name = self.origin.netloc.decode()
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None

    def ask(
        self, url: str | httpx2.URL, *, most: int, timeout: float, body: bytes | dict[str, Any] | None = None
    ) -> Reply:
        """One GET, or a POST of `body`. A status that may pass, such as 429 or 503, is a ServiceError."""
        client, deadline = self._connected(), time.monotonic() + timeout
        # The library's time-outs are for each read, so they bound neither a trickle nor a name lookup.
        asking = in_background(lambda: _exchange(client, url, body, most, timeout, deadline), _THREAD)
        try:
            return asking.result(timeout)
        except (TimeoutError, httpx2.TimeoutException):
            failure = ServiceError("did not answer in time", wait=0)
        except (httpx2.ConnectError, httpx2.ProxyError):
            failure = ServiceError("cannot be reached")
        except (httpx2.HTTPError, httpx2.InvalidURL, zlib.error, ValueError, OSError):
            failure = ServiceError("gave a broken answer", wait=0)
        _log.debug("%s %s (%r)", self.name, failure, asking.exception() if asking.done() else None)
        raise failure

    def close(self) -> None:
        """Release the connections."""
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()

    def _connected(self) -> httpx2.Client:
        with self._lock:
            if self._client is None:
                logging.getLogger("httpx2").addFilter(_is_another_request)
                try:
                    self._client = httpx2.Client(
                        headers={"Accept-Encoding": "identity"},
                        verify=_tls(),
                        trust_env=not is_loopback(self.origin.host),
                    )
                except (httpx2.InvalidURL, ImportError, ValueError, OSError):
                    raise ServiceError("cannot be reached with this proxy or these certificates") from None
            return self._client


def retrying(attempt: Callable[[], _T], patience: float) -> _T:
    """No retry begins more than `patience` seconds after the first attempt did."""
    deadline = time.monotonic() + patience
    for pause in PAUSES:
        try:
            return attempt()
        except ServiceError as failure:
            if failure.wait is None or time.monotonic() + max(failure.wait, pause) > deadline:
                raise
            back_off(pause, failure.wait)
    return attempt()


def back_off(pause: float, asked: float) -> None:
    """Spread out, so that requests which failed together do not all come back together."""
    time.sleep(max(asked, pause * random.uniform(0.75, 1.25)))


@cache
def _tls() -> ssl.SSLContext:
    """Shared, as loading the certificates takes longer than most requests."""
    return httpx2.create_ssl_context()


def _parsed(url: str, setting: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        if (parsed := httpx2.URL(url)).host.encode("idna") and " " not in url:
            return parsed
    raise TeamloreError(ErrorCode.VALIDATION, f"{setting} must be one URL, with a valid host and no space.")


def _exchange(
    client: httpx2.Client,
    url: str | httpx2.URL,
    body: bytes | dict[str, Any] | None,
    most: int,
    timeout: float,
    deadline: float,
) -> Reply:
    options: dict[str, Any] = {"json": body}
    if isinstance(body, bytes):
        options = {"content": body, "headers": {"Content-Type": "application/octet-stream"}}
    limits = httpx2.Timeout(timeout, connect=min(timeout, _CONNECTING))
    with client.stream("GET" if body is None else "POST", url, timeout=limits, **options) as response:
        status = response.status_code
        if status in (408, 429) or status >= 500:
            wait = _seconds(response.headers.get("Retry-After", ""))
            raise ServiceError(f"answered HTTP {status}", status=status, wait=wait)
        redirect = response.next_request.url if response.next_request else None
        return Reply(status, _read(response, most + 1, deadline), redirect)


def _read(response: httpx2.Response, size: int, deadline: float) -> bytes:
    """A cache may compress although it was asked not to. No more than `size` is ever unpacked."""
    packed = response.headers.get("Content-Encoding", "").lower() == "gzip"
    unpacker, body = zlib.decompressobj(_GZIP), bytearray()
    for chunk in response.iter_raw():
        body += unpacker.decompress(chunk, size - len(body)) if packed else chunk
        if len(body) >= size or response.num_bytes_downloaded > 2 * size:
            break
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body[:size])


def _seconds(retry_after: str) -> float:
    """The header is seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError, TypeError):
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    return 0


def _is_another_request(_: logging.LogRecord) -> bool:
    """httpx2 logs each request's URL, and a restore makes hundreds."""
    return threading.current_thread().name != _THREAD
