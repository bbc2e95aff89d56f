"""Turbo, which bundles signed items onto Arweave, and its payment service."""

import json
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings
from teamlore.snapshots.backends.ans104 import ITEM_ID, Item
from teamlore.snapshots.backends.base import Allowance, Fate, Receipt
from teamlore.snapshots.backends.web import Reply, Service, ServiceError, retrying
from teamlore.threads import in_background

DEFAULT_UPLOAD_URL, DEFAULT_PAYMENT_URL = "https://upload.ardrive.io", "https://payment.ardrive.io"
FREE_BYTES = 10 * 2**20

_UPLOAD_TIMEOUT, _UPLOAD_PATIENCE = 30.0, 45.0
_QUESTION_TIMEOUT, _ALL_QUESTIONS = 5.0, 10.0
_AT_ONCE = 8
_LARGEST_REPLY = 2**14
_FATES: dict[str, Fate] = {"CONFIRMED": "accepted", "FINALIZED": "final", "FAILED": "lost"}
_REFUSALS = {
    400: (ErrorCode.UNAVAILABLE, "refused the shard as malformed"),
    403: (ErrorCode.UNAVAILABLE, "refuses uploads from this wallet or network"),
    413: (ErrorCode.TOO_LARGE, "refused the shard as too large"),
}
_KEPT = "The queue is kept, so nothing is lost."


class Turbo:
    """Nothing that it writes is shown to the user."""

    def __init__(self, settings: Settings) -> None:
        self._uploads = Service(settings.turbo_upload_url or DEFAULT_UPLOAD_URL, "TEAMLORE_TURBO_UPLOAD_URL")
        self._payments = Service(
            settings.turbo_payment_url or DEFAULT_PAYMENT_URL, "TEAMLORE_TURBO_PAYMENT_URL"
        )

    def upload(self, item: Item, wallet: str) -> Receipt:
        """`wallet` is the Ethereum address of the item's signer."""
        try:
            reply = retrying(lambda: self._post(item), _UPLOAD_PATIENCE)
        except ServiceError as failure:
            code = ErrorCode.RATE_LIMITED if failure.status == 429 else ErrorCode.UNREACHABLE
            raise self._failed(code, str(failure), failure.status) from None
        if reply.status == 200:
            if (receipt := reply.json()).get("id") != item.id:
                raise self._failed(ErrorCode.UNAVAILABLE, "gave no receipt for the shard", reply.status)
            return Receipt(item.id, len(item.raw), final=False, proof=json.dumps(receipt))
        # An earlier attempt, whose answer was lost, may be what spent the last of the allowance.
        held = reply.status == 402 and self.fates([item.id]).get(item.id) in ("accepted", "final")
        if reply.status == 202 or held:
            return Receipt(item.id, len(item.raw), final=False)
        if reply.status == 402:
            raise _needs_credit(wallet)
        code, what = _REFUSALS.get(reply.status, (ErrorCode.UNREACHABLE, "did not answer as Turbo does"))
        raise self._failed(code, f"{what} (HTTP {reply.status})", reply.status)

    def fates(self, refs: Sequence[str]) -> dict[str, Fate]:
        """What it says in a few seconds. Once it seems to be down or busy, the rest are not asked for."""
        waiting = deque(filter(ITEM_ID.fullmatch, dict.fromkeys(refs)))
        deadline = time.monotonic() + _ALL_QUESTIONS
        known: dict[str, Fate] = {}

        def ask_in_turn() -> None:
            with suppress(IndexError, ServiceError):
                while time.monotonic() < deadline:
                    if fate := self._fate(ref := waiting.popleft()):
                        known[ref] = fate

        # Each thread stops at its first failure, so one bad item does not hide the others.
        for asking in [in_background(ask_in_turn) for _ in range(min(_AT_ONCE, len(waiting)))]:
            asking.result()
        return known

    def allowance(self, wallet: str) -> Allowance:
        """The count is advisory: an upload also needs allowance for the network that it comes from."""
        left = None
        with suppress(ServiceError):
            left = _answer(self._payments, f"/v1/account/free?address={wallet}", "bytesRemaining")
        return Allowance(FREE_BYTES, left if type(left) is int and 0 <= left < 2**53 else None)

    def close(self) -> None:
        """Release the connections."""
        self._uploads.close()
        self._payments.close()

    def _post(self, item: Item) -> Reply:
        url = f"{self._uploads.url}/v1/tx/ethereum"
        return self._uploads.ask(url, body=item.raw, most=_LARGEST_REPLY, timeout=_UPLOAD_TIMEOUT)

    def _fate(self, ref: str) -> Fate | None:
        status = _answer(self._uploads, f"/v1/tx/{ref}/status", "status")
        return _FATES.get(status) if isinstance(status, str) else None

    def _failed(self, code: ErrorCode, what: str, status: int | None) -> TeamloreError:
        return TeamloreError(
            code,
            f"Turbo at {self._uploads.name} {what}. {_KEPT} "
            "Push again later, and if it lasts check the network and TEAMLORE_TURBO_UPLOAD_URL.",
            {"status": status} if status else None,
        )


def _answer(service: Service, path: str, field: str) -> object:
    reply = service.ask(service.url + path, most=_LARGEST_REPLY, timeout=_QUESTION_TIMEOUT)
    return reply.json().get(field) if reply.status == 200 else None


def _needs_credit(wallet: str) -> TeamloreError:
    return TeamloreError(
        ErrorCode.UNAVAILABLE,
        f"Turbo's free allowance is spent, for this wallet or this network, and the wallet lacks credit. "
        f"{_KEPT} Buy credit by card, which needs no key, with "
        f"`npx @ardrive/turbo-sdk top-up --address {wallet} --token ethereum --currency USD --value 10`, "
        "then push again. Do not send coins to the address: they would not become credit.",
        {"reason": "allowance", "wallet": wallet},
    )
