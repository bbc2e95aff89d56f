"""Runs operations on a Teamlore server."""

import json
import logging
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from teamlore.contract import limits
from teamlore.contract.administration import EXPORT_ALL_ROUTE, IMPORT_ROWS_ROUTE, OWN_WORKSPACE
from teamlore.contract.names import workspace_name
from teamlore.contract.operations import INSPECT, Operation, RequestT, ResultT
from teamlore.contract.requests import RETRY_KEY_PREFIX, ExportRequest, InspectRequest, Request, WriteRequest
from teamlore.contract.results import ExportResult, ImportResult, ReindexResult
from teamlore.errors import TeamloreError
from teamlore.formats.checking import checked_entries
from teamlore.formats.rows import Row
from teamlore.http_client import HttpClient, InDoubtError
from teamlore.settings import Settings
from teamlore.transport import Progress

_SECONDS_A_ROW = 0.01
"""Added to the time-out of an import. It is several times what a row takes."""
_EXPORT_SECONDS = 300.0
"""Added to the time-out of a whole export, whose size is not known beforehand."""

_log = logging.getLogger(__name__)


class RemoteStore:
    """The `Transport` for `TEAMLORE_API_URL`."""

    def __init__(self, settings: Settings) -> None:
        workspace = quote(workspace_name(settings.workspace)) if settings.workspace else OWN_WORKSPACE
        self._base = f"api/workspaces/{workspace}/"
        self._http = HttpClient(settings)
        if settings.agent:
            _log.warning("The key decides who calls, so the agent name %a is not used.", settings.agent)

    def call(self, operation: Operation[RequestT, ResultT], request: RequestT) -> ResultT:
        if not isinstance(request, WriteRequest):
            return self._send(operation, request)
        key = request.idempotency_key or RETRY_KEY_PREFIX + secrets.token_urlsafe(16)
        advice = f"It may have been stored. To write it only once, repeat it with idempotencyKey {key}"
        with _if_in_doubt(advice, {"idempotencyKey": key}):
            return self._send(operation, request.model_copy(update={"idempotency_key": key}))

    def export_all(self, request: ExportRequest) -> ExportResult:
        # One request, because pages would each show another moment.
        return self._http.post(
            self._base + EXPORT_ALL_ROUTE, _body(request), ExportResult, longer=_EXPORT_SECONDS
        )

    def import_rows(
        self, rows: Callable[[], Iterable[Row]], *, dry_run: bool, progress: Progress
    ) -> ImportResult:
        # One request, because an import is all or nothing.
        encoded, size = [], 0
        for row, entry in checked_entries(rows()):
            data = entry.model_dump(mode="json", exclude_defaults=True)
            # A file's name need not be valid Unicode.
            place = row.place[-limits.VALUE :].encode(errors="replace").decode()
            said = {"place": place, "section": row.section, "data": data}
            encoded.append(json.dumps(said, ensure_ascii=False, separators=(",", ":")).encode())
            if (size := size + len(encoded[-1]) + 1) > limits.REQUEST_BYTES:
                raise limits.too_large("An import into a server", size, limits.REQUEST_BYTES, "bytes or more")
        progress("Sending", 0, None)
        body = b'{"dryRun":%s,"rows":[%s]}' % (b"true" if dry_run else b"false", b",".join(encoded))
        longer = len(encoded) * _SECONDS_A_ROW
        with _if_in_doubt(
            "" if dry_run else "It may have been imported, whole. Look before you repeat it.", {}
        ):
            return self._http.post(
                self._base + IMPORT_ROWS_ROUTE, body, ImportResult, longer=longer, repeatable=dry_run
            )

    def reindex(self, progress: Progress, *, prune: bool) -> ReindexResult:
        # So that a wrong key or address is not reported as done.
        self._send(INSPECT, InspectRequest.parse({"conflictStatus": "open", "maxItems": 0}))
        return ReindexResult(embedded=0, notes=["The server embeds its own records, in the background."])

    def close(self) -> None:
        self._http.close()

    def _send(self, operation: Operation[RequestT, ResultT], request: RequestT) -> ResultT:
        longer = len(getattr(request, "records", ())) * _SECONDS_A_ROW
        return self._http.post(self._base + operation.route, _body(request), operation.result, longer=longer)


def _body(request: Request) -> bytes:
    return request.model_dump_json(exclude_defaults=True).encode()


@contextmanager
def _if_in_doubt(advice: str, details: dict[str, str]) -> Iterator[None]:
    """Adds to the error of a write that the server may have made."""
    try:
        yield
    except InDoubtError as error:
        raise TeamloreError(
            error.code, f"{error.message} {advice}".strip(), error.details | details
        ) from None
