"""An open store with what its callers share, and the checks that each transaction begins with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from teamlore.access.callers import Caller, Identity, SignedIn, no_such_workspace
from teamlore.access.context import Context, WriteContext, reading, writing
from teamlore.access.people import Change
from teamlore.access.roles import require
from teamlore.contract.results import ReindexResult
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.ledger.uses import UseLog
from teamlore.memory.expiry import log_expiries, unlogged_expiries
from teamlore.settings import Settings
from teamlore.stages import stage
from teamlore.store.database import BRIEFLY, PATIENCE, Database, lock_installation
from teamlore.store.locks import wait_for_workspace
from teamlore.times import Clock, system_clock, to_micros

if TYPE_CHECKING:
    from teamlore.search.searcher import Searcher
    from teamlore.search.service import SearchService, State


class Installation:
    """Threads may share it. `background` is as for `Memory`; a write waits up to `patience` seconds."""

    def __init__(
        self,
        settings: Settings,
        clock: Clock = system_clock,
        *,
        background: bool | None = False,
        patience: float = PATIENCE,
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.background = background
        self._patience = patience
        self.database = Database(settings.store_url)
        self.where = self.database.where
        self.uses = UseLog(self.database, timer=background is not False)
        self._guard = threading.Lock()
        self._search: SearchService | None = None
        try:
            if background:
                self.search().start_worker()
        except BaseException:
            self.close()
            raise

    def search(self) -> "SearchService":
        """The indexes and the model."""
        # Imported late: a command that only writes needs neither numpy nor the model.
        from teamlore.search.service import SearchService

        with self._guard:
            if self._search is None:
                settings = self.settings
                self._search = SearchService(
                    self.database, settings.embedding_model, settings.ranking_weights
                )
            return self._search

    def caller(self, identity: Identity) -> Caller:
        """Who it is, or the refusal that any operation would give."""
        with reading(self.database, identity, self.clock) as context:
            return context.caller

    def check_writable(self, patience: float) -> None:
        """Make a real write, and raise UNAVAILABLE if that fails."""
        self.database.probe(patience)

    @contextmanager
    def reading(self, identity: Identity, operation: str, workspace: str | None = None) -> Iterator[Context]:
        """Read as somebody whose role allows the operation, and who is in `workspace` if one is named."""
        with reading(self.database, identity, self.clock) as context:
            _authorise(context, operation, workspace)
            if not unlogged_expiries(context):
                yield context
                return
        # A conflict whose side has expired closes by a write. If none can be made now, it stays open.
        try:
            with self.writing(identity, operation, workspace, BRIEFLY):
                pass
        except TeamloreError as error:
            if error.code != ErrorCode.UNAVAILABLE:
                raise
        with reading(self.database, identity, self.clock) as context:
            _authorise(context, operation, workspace)
            yield context

    @contextmanager
    def searching(
        self,
        identity: Identity,
        operation: str,
        workspace: str | None = None,
        query: str | None = None,
        arrived_as: Caller | None = None,
    ) -> Iterator[tuple[Context, "Searcher"]]:
        """Read, on the terms of `reading`, with a search that has caught up. Meaning needs a `query`.

        `arrived_as` is the caller as a server found it, before the request waited for its turn.
        """
        from teamlore.search.service import Question

        search = self.search()
        # Most often nothing was written since the last search, and then one transaction is enough.
        guess = None if isinstance(identity, SignedIn) else search.last_state(identity.workspace_id)
        before = guess or self._state_for(identity, operation, workspace)
        arrival = _state(arrived_as) if arrived_as else None
        question = search.ask(query) if query else Question()
        while True:
            search.prepare(before, question, arrival, background=self.background is not False)
            with (
                stage("wait"),
                search.exclusive(before),
                stage("authorise"),
                self.reading(identity, operation, workspace if guess else before.workspace_id) as context,
            ):
                state = _state(context.caller)
                if guess is None or (guess.epoch, guess.last_event) == (state.epoch, state.last_event):
                    with stage("catch_up"):
                        searcher = search.searcher(context.connection, state, question)
                    yield context, searcher
                    return
            before, guess = state, None

    def _state_for(self, identity: Identity, operation: str, workspace: str | None) -> "State":
        with stage("authorise"), self.reading(identity, operation, workspace) as context:
            return _state(context.caller)

    def reindex(
        self, identity: Identity, progress: Callable[[int, int], None], *, prune: bool
    ) -> ReindexResult:
        """Bring the search of the caller's workspace up to date, now."""
        return self.search().reindex(self._state_for(identity, "recall", None), progress, prune=prune)

    @contextmanager
    def writing(
        self,
        identity: Identity,
        operation: str,
        workspace: str | None = None,
        patience: float | None = None,
        *,
        wide: bool = False,
    ) -> Iterator[WriteContext]:
        """Write, on the terms of `reading`."""
        patience = patience or self._patience
        with writing(self.database, identity, self.clock, patience, wide=wide) as context:
            _authorise(context, operation, workspace)
            log_expiries(context)
            yield context

    @contextmanager
    def changing(self, actor_id: str | None = None, *, joining: str | None = None) -> Iterator[Change]:
        """Change accounts, which belong to no workspace. The caller decides who may.

        `joining` names a workspace that the change will lock.
        """
        if joining:
            wait_for_workspace(self.database, joining, self._patience)
        with self.database.write(self._patience) as (connection, origin_id):
            lock_installation(connection)
            yield Change(connection, origin_id, to_micros(self.clock()), actor_id)

    def close(self) -> None:
        """Stop the threads and release the store."""
        if self._search is not None:
            self._search.close()
        self.uses.close()
        self.database.close()


def _state(caller: Caller) -> "State":
    from teamlore.search.service import State

    return State(caller.workspace_id, caller.epoch, caller.last_event, caller.last_vector)


def _authorise(context: Context, operation: str, workspace: str | None) -> None:
    if workspace is not None and not context.caller.is_in(workspace):
        raise no_such_workspace()
    require(context.caller, operation)
