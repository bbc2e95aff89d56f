"""Reading a server's public routes, which need no key. Nothing that they give is trusted."""

import json
import math
import time
from contextlib import suppress

import httpx2

from teamlore.contract.rewards import Proof
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.http_client import DEFAULT_TIMEOUT, base_url, refusal_of
from teamlore.settings import Settings
from teamlore_rewards import root_of
from teamlore_rewards.addresses import checksummed, hash_text, parse_address, parse_hash

_LARGEST_PROOF, _LARGEST_INPUTS = 2**16, 2**29
_LONGEST = 300.0
"""Seconds for one reply, with its waits."""


class PublicClient:
    """The server at `url`, or else at TEAMLORE_API_URL."""

    def __init__(self, settings: Settings, url: str | None = None) -> None:
        self.where = base_url(url, "The server") if url else base_url(settings.api_url or "")
        self._timeout = settings.api_timeout or DEFAULT_TIMEOUT
        self._client = httpx2.Client(base_url=self.where)

    def proof(self, address: str) -> Proof:
        """As `Treasury.proof`, if it leads to its own root. The address must have been checked."""
        body = self._get(f"/api/rewards/proofs/{address}", _LARGEST_PROOF, math.inf)
        try:
            given = Proof.model_validate_json(body)
        except ValueError:
            raise self._unreachable("gave no proof that this release can read") from None
        with suppress(ValueError):
            total, steps = int(given.total), [*map(parse_hash, given.proof)]
            if (root := root_of(address, total, steps)) == parse_hash(given.root):
                # In our own spelling, so that no text of the server's goes further.
                return Proof(
                    address=checksummed(address),
                    total=str(total),
                    proof=[*map(hash_text, steps)],
                    root=hash_text(root),
                    chain_id=given.chain_id,
                    contract=checksummed(parse_address(given.contract)),
                )
        raise TeamloreError(
            ErrorCode.UNAVAILABLE,
            f"The server at {self.where} gave a proof that does not hold for {checksummed(address)}. "
            "Check its URL, and tell its operator.",
        )

    def inputs(self, root: str, deadline: float = math.inf) -> bytes:
        """As `Treasury.inputs`. `deadline` is on the monotonic clock."""
        return self._get(f"/api/rewards/inputs/{root}", _LARGEST_INPUTS, deadline)

    def close(self) -> None:
        """Release the connections."""
        self._client.close()

    def _get(self, path: str, most: int, deadline: float) -> bytes:
        deadline = min(deadline, time.monotonic() + _LONGEST)
        while True:
            response, body = self._attempt(path, most, deadline)
            if response.is_success:
                return body
            wait = response.headers.get("Retry-After", "")
            if response.status_code == 429 and wait.isdecimal() and time.monotonic() + float(wait) < deadline:
                time.sleep(max(float(wait), 1))
                continue
            refusal = self._unreachable(f"answered HTTP {response.status_code}, but not as Teamlore does")
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                refusal = refusal_of(json.loads(body)["error"])
            raise refusal

    def _attempt(self, path: str, most: int, deadline: float) -> tuple[httpx2.Response, bytes]:
        timeout, body = min(self._timeout, max(deadline - time.monotonic(), 1)), bytearray()
        try:
            with self._client.stream("GET", path, timeout=timeout) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > most:
                        raise self._unreachable(f"sent more than {most:,} bytes")
                    if time.monotonic() > deadline:
                        raise self._unreachable("is too slow")
        except httpx2.HTTPError as error:
            raise self._unreachable(f"cannot be reached ({error})") from None
        return response, bytes(body)

    def _unreachable(self, what: str) -> TeamloreError:
        return TeamloreError(
            ErrorCode.UNREACHABLE, f"The server at {self.where} {what}. Check that it runs, and its URL."
        )
