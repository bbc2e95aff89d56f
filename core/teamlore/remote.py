"""Runs operations on a Teamlore server."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from teamlore.contract import limits
from teamlore.contract.administration import IMPORT_ROWS_ROUTE, OWN_WORKSPACE
from teamlore.contract.names import workspace_name
from teamlore.contract.operations import EXPORT, Operation, RequestT, ResultT
from teamlore.contract.requests import RETRY_KEY_PREFIX, ExportRequest, WriteRequest
from teamlore.contract.results import ExportResult, ImportResult, ReindexResult
from teamlore.errors import TeamloreError
from teamlore.formats.checking import checked_entries
from teamlore.formats.rows import Row
from teamlore.http_client import HttpClient, InDoubtError
from teamlore.settings import Settings
from teamlore.transport import Progress

_SECONDS_A_ROW = 0.01
"""Added to the time-out of an import. It is several times what a row takes."""
_WAIT_FOR_A_PAGE = 120.0
"""An export has many pages, so it waits out a rate limit instead of losing those that it has."""


class RemoteStore:
    """The `Transport` for `TEAMLORE_API_URL`."""

    def __init__(self, settings: Settings) -> None:
        workspace = quote(workspace_name(settings.workspace)) if settings.workspace else OWN_WORKSPACE
        self._base = f"api/workspaces/{workspace}/"
        self._http = HttpClient(settings)

    def call(self, operation: Operation[RequestT, ResultT], request: RequestT) -> ResultT:
        if not isinstance(request, WriteRequest):
            return self._send(operation, request)
        key = request.idempotency_key or RETRY_KEY_PREFIX + secrets.token_urlsafe(16)
        advice = f"It may have been stored. To write it only once, repeat it with idempotencyKey {key}"
        with _if_in_doubt(advice, {"idempotencyKey": key}):
            return self._send(operation, request.model_copy(update={"idempotency_key": key}))

    def export_all(self, request: ExportRequest) -> ExportResult:
        whole = self._send(EXPORT, request)
        while whole.next_cursor:
            page = self._send(
                EXPORT, request.model_copy(update={"cursor": whole.next_cursor}), _WAIT_FOR_A_PAGE
            )
            whole.records += page.records
            whole.links += page.links
            whole.conflicts += page.conflicts
            whole.next_cursor, whole.notes = page.next_cursor, page.notes
        return whole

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
        return ReindexResult(embedded=0, notes=["The server embeds its own records, in the background."])

    def close(self) -> None:
        self._http.close()

    def _send(self, operation: Operation[RequestT, ResultT], request: RequestT, longer: float = 0) -> ResultT:
        body = request.model_dump_json(exclude_defaults=True).encode()
        longer += len(getattr(request, "records", ())) * _SECONDS_A_ROW
        return self._http.post(self._base + operation.route, body, operation.result, longer=longer)


@contextmanager
def _if_in_doubt(advice: str, details: dict[str, str]) -> Iterator[None]:
    """Adds to the error of a write that the server may have made."""
    try:
        yield
    except InDoubtError as error:
        raise TeamloreError(
            error.code, f"{error.message} {advice}".strip(), error.details | details
        ) from None
