"""A caller's operations, under its rate limits and counted in the metrics, whichever way they arrive."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from teamlore import ExportResult, ImportResult
from teamlore.access.callers import Caller, Identity
from teamlore.contract.operations import Operation, RequestT, ResultT
from teamlore.contract.requests import ExportRequest
from teamlore.formats.rows import Row
from teamlore.local import LocalStore
from teamlore.transport import Progress
from teamlore_api.rates import Kind
from teamlore_api.services import Services

_RATES: dict[str, Kind] = {
    **dict.fromkeys(("add", "resolve", "usage"), "writes"),
    **dict.fromkeys(("import", "export", "merge", "forget"), "bulk"),
}


class MeteredStore(LocalStore):
    """The `Transport` for one request."""

    def __init__(self, services: Services, identity: Identity, caller: Caller) -> None:
        super().__init__(services.installation, identity, caller)
        self._services = services
        self._who = f"{caller.workspace_id} {caller.id}"

    def call(self, operation: Operation[RequestT, ResultT], request: RequestT) -> ResultT:
        with self._metered(operation.name):
            return super().call(operation, request)

    def export_all(self, request: ExportRequest) -> ExportResult:
        with self._metered("export"):
            return super().export_all(request)

    def import_rows(
        self, rows: Callable[[], Iterable[Row]], *, dry_run: bool, progress: Progress
    ) -> ImportResult:
        with self._metered("import"):
            return super().import_rows(rows, dry_run=dry_run, progress=progress)

    def spend(self, kind: Kind) -> None:
        """Count one call against the caller's limit."""
        self._services.rates.spend(kind, self._who)

    @contextmanager
    def _metered(self, operation: str) -> Iterator[None]:
        with self._services.metrics.operation(operation):
            if operation in _RATES:
                self.spend(_RATES[operation])
            yield
