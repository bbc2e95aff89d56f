"""Runs operations on a store that this process has open. One operation is one transaction."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from functools import cache
from pkgutil import resolve_name
from typing import Protocol, cast

from teamlore.access.callers import Caller, Identity, Trusted, no_such_workspace
from teamlore.access.context import Context, WriteContext
from teamlore.access.identities import local_identity
from teamlore.access.workspaces import administrator_of, find_workspace
from teamlore.contract.operations import Operation, RequestT, ResultT
from teamlore.contract.requests import ExportRequest, ImportRecord, InspectRequest, RecallRequest
from teamlore.contract.results import ExportResult, ImportResult, RecallResult, ReindexResult
from teamlore.formats.rows import Row
from teamlore.installation import Installation
from teamlore.memory.recall import recall
from teamlore.settings import Settings
from teamlore.stages import stage
from teamlore.store.database import RollBack
from teamlore.times import Clock
from teamlore.transport import Progress

# Each is imported at its first use. Most processes make one or two kinds of call, and somebody waits.
_READS = {"inspect": "teamlore.memory.inspect:inspect", "export": "teamlore.memory.export:export"}
_WRITES = {
    "add": "teamlore.memory.add:add",
    "import": "teamlore.memory.imports.importing:import_records",
    "merge": "teamlore.memory.merge:merge",
    "resolve": "teamlore.memory.resolve:resolve",
    "forget": "teamlore.memory.forget:forget",
    "usage": "teamlore.ledger.usage:report_usage",
}
_function = cache(resolve_name)
_PROGRESS_EVERY = 200


class Closable(Protocol):
    def close(self) -> None: ...


class LocalStore:
    """The `Transport` for one caller of an open store."""

    def __init__(
        self, installation: Installation, identity: Identity, arrived_as: Caller | None = None
    ) -> None:
        self._installation = installation
        self._identity = identity
        self._arrived_as = arrived_as

    def call(self, operation: Operation[RequestT, ResultT], request: RequestT) -> ResultT:
        name, workspace = operation.name, request.workspace_id
        self._installation.database.retry_scrub()
        if isinstance(request, RecallRequest):
            return cast(ResultT, self._recall(request))
        if isinstance(request, InspectRequest) and request.trail_to:
            from teamlore.trails.service import inspect_trail

            return cast(ResultT, inspect_trail(self._installation, self._identity_in(workspace), request))
        if name in _READS:
            with self._reading(name, workspace) as context:
                return cast(ResultT, _function(_READS[name])(context, request))
        write = _function(_WRITES[name])
        with self._writing(name, workspace) as write_context:
            result = write(write_context, request)
        if name == "forget" and not self._installation.database.scrub():
            from teamlore.memory.forget import UNSCRUBBED

            result.notes.append(UNSCRUBBED)
        return cast(ResultT, result)

    def export_all(self, request: ExportRequest) -> ExportResult:
        from teamlore.memory.export import export

        with self._reading("export", request.workspace_id) as context:
            return export(context, request, paged=False)

    def import_rows(
        self, rows: Callable[[], Iterable[Row]], *, dry_run: bool, progress: Progress
    ) -> ImportResult:
        from teamlore.formats.checking import checked_entries
        from teamlore.memory.imports.importing import import_rows
        from teamlore.memory.imports.survey import Survey

        with self._reading("import", None):
            pass

        def counted(step: str, total: int | None) -> Iterator[Row]:
            for done, row in enumerate(rows()):
                if done % _PROGRESS_EVERY == 0:
                    progress(step, done, total)
                yield row

        # Checked before the write lock is taken, so that a bad file keeps no other writer waiting.
        survey = Survey.of(entry for _, entry in checked_entries(counted("Checking", None)))
        entries = checked_entries(counted("Importing", survey.rows))
        records = ((row.place, entry) for row, entry in entries if isinstance(entry, ImportRecord))
        with suppress(RollBack), self._writing("import", None) as context:
            result = import_rows(context, records, survey)
            if dry_run:
                raise RollBack
        return result

    def reindex(self, progress: Progress, *, prune: bool) -> ReindexResult:
        return self._installation.reindex(
            self._identity_in(None), lambda done, total: progress("Embedding", done, total), prune=prune
        )

    def close(self) -> None:
        """The store stays open for its other callers."""

    def _recall(self, request: RecallRequest) -> RecallResult:
        identity, workspace = self._identity_in(request.workspace_id), request.workspace_id
        if request.rerank:
            from teamlore.enrichment.reranking import reranked_recall

            return reranked_recall(self._installation, identity, request)
        searching = self._installation.searching(
            identity, "recall", workspace, request.query, self._arrived_as
        )
        with searching as (context, searcher), stage("present"):
            result = recall(context, request, searcher)
        self._installation.uses.note(context, request, result)
        return result

    def _reading(self, operation: str, workspace: str | None) -> AbstractContextManager[Context]:
        return self._installation.reading(self._identity_in(workspace), operation, workspace)

    def _writing(self, operation: str, workspace: str | None) -> AbstractContextManager[WriteContext]:
        return self._installation.writing(self._identity_in(workspace), operation, workspace)

    def _identity_in(self, workspace: str | None) -> Identity:
        return self._identity


class OwnStore(LocalStore):
    """A store that this process opens for the one caller whom its settings name."""

    def __init__(self, settings: Settings, clock: Clock, *, background: bool | None) -> None:
        installation = Installation(settings, clock, background=background)
        self._kept = ExitStack()
        try:
            super().__init__(installation, local_identity(installation.database, settings, clock))
        except BaseException:
            installation.close()
            raise

    def keep(self, start: Callable[[Installation], Closable]) -> None:
        """Start something that works on the store until it is closed."""
        self._kept.enter_context(closing(start(self._installation)))

    def close(self) -> None:
        self._kept.close()
        self._installation.close()

    def _identity_in(self, workspace: str | None) -> Identity:
        """An agent has one workspace. The local administrator has them all."""
        own, is_agent = self._identity, self._installation.settings.agent
        if not isinstance(own, Trusted) or is_agent or workspace in (None, own.workspace_id):
            return own
        with self._installation.database.read() as connection:
            found = find_workspace(connection, workspace or "")
        if found is None:
            raise no_such_workspace()
        return administrator_of(found.workspace_id)
