"""What `Memory` needs of the place where its memory is kept."""

from collections.abc import Callable, Iterable
from typing import Protocol

from teamlore.contract.operations import Operation, RequestT, ResultT
from teamlore.contract.requests import ExportRequest
from teamlore.contract.results import ExportResult, ImportResult, ReindexResult
from teamlore.formats.rows import Row

Progress = Callable[[str, int, int | None], None]
"""Told the name of a step, how much of it is done, and the total if that is known."""


def no_progress(step: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller who is not watching."""


class Transport(Protocol):
    """The store on this machine, or a server."""

    def call(self, operation: Operation[RequestT, ResultT], request: RequestT) -> ResultT:
        """Run one operation."""

    def export_all(self, request: ExportRequest) -> ExportResult:
        """The export with all its pages."""

    def import_rows(
        self, rows: Callable[[], Iterable[Row]], *, dry_run: bool, progress: Progress
    ) -> ImportResult:
        """Import rows, all or none. `rows` may be called more than once."""

    def reindex(self, progress: Progress, *, prune: bool) -> ReindexResult:
        """Embed what waits."""

    def close(self) -> None:
        """Release connections and threads."""
