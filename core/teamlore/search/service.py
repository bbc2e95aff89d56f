"""A process's search over one store: its indexes, its model, and the embedding that keeps up with writes."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from teamlore.contract.results import ReindexResult
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.search.backlog import BATCH, Backlog
from teamlore.search.embedder import Embedder
from teamlore.search.entries import Filter, Ranking
from teamlore.search.follower import Follower
from teamlore.search.index import Index
from teamlore.search.kept import SEGMENT, KeptSegments
from teamlore.search.model_source import model_source
from teamlore.search.ranker import load_weights
from teamlore.search.searcher import Searcher
from teamlore.stages import stage
from teamlore.store.database import BRIEFLY, Database, batches
from teamlore.store.ids import new_id
from teamlore.store.tables import workspaces

if TYPE_CHECKING:
    from teamlore.search.postgres.index import DatabaseIndex

_SMALL_BACKLOG = 300
"""A recall embeds up to this many waiting versions first, which takes a few seconds at most."""
_DOWNLOAD_PATIENCE = 20.0
_POLL_SECONDS = 0.5
_SWEEP_SECONDS = 5.0
_BATCHES_A_TURN = 8
"""Then the worker moves on, so that a large import keeps no other workspace waiting."""
_EVERYTHING = 2**62

_STATES = select(workspaces.c.id, workspaces.c.epoch, workspaces.c.last_event, workspaces.c.last_vector)

_log = logging.getLogger(__name__)


class State(NamedTuple):
    """A workspace as one transaction found it. The counters compare only within an epoch."""

    workspace_id: str
    epoch: int
    last_event: int
    last_vector: int


@dataclass(frozen=True, slots=True)
class Question:
    """What was worked out about a query before the index was locked."""

    vector: NDArray[np.float32] | None = None
    model: str | None = None
    why_no_model: str | None = None


@dataclass(frozen=True, slots=True)
class _IndexSearcher:
    index: "Index | DatabaseIndex"
    question: Question
    counts_up_to: int | None = None

    def search(self, query: str, where: Filter, limit: int) -> Ranking:
        return self.index.search(query, self.question.vector, where, limit)

    def briefing(self, where: Filter, limit: int) -> Ranking:
        return self.index.briefing(where, limit)

    def admitted(self, keys: Iterable[int], where: Filter) -> list[int]:
        return self.index.admitted(keys, where)

    def topics(self, where: Filter, limit: int) -> list[int]:
        return self.index.topics(where, limit)

    def timeline(self, where: Filter) -> list[int]:
        return self.index.timeline(where)

    def nearest(self, key: int, where: Filter, count: int, also: Sequence[int]) -> dict[int, float]:
        return self.index.nearest(key, where, count, also)

    def why_no_model(self) -> str | None:
        return self.question.why_no_model

    def unembedded(self, where: Filter) -> int:
        return self.index.unembedded(where)

    def caveats(self, where: Filter) -> list[str]:
        if self.question.why_no_model:
            return [_by_words_alone(self.question.why_no_model)]
        if waiting := self.index.unembedded(where):
            more = " or more" if waiting == self.counts_up_to else ""
            return [
                f"Records not embedded yet, and so matched by words only: {waiting}{more}. "
                "A running server catches up; so does teamlore reindex."
            ]
        return []


def _by_words_alone(why: str) -> str:
    return f"No embedding model is in use, so recall matches by words only. {why}"


class SearchService:
    """Threads may share it."""

    def __init__(self, database: Database, model: str | None, weights: Path | None) -> None:
        self._database = database
        self._source = model_source(model)
        self._weights = load_weights(weights)
        self._holder = new_id("prc")
        self._guard = threading.Lock()
        with database.read() as connection:
            self._in_database = connection.dialect.name == "postgresql"
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._followers: dict[str, Follower] = {}
        self._backlogs: dict[str, Backlog] = {}
        self._kept_at: dict[str, int] = {}
        self._searched: dict[str, State] = {}
        self._swept_at = time.monotonic()
        self._stopping = threading.Event()
        self._worker: threading.Thread | None = None

    def last_state(self, workspace_id: str | None) -> State | None:
        """The workspace as this process's last search found it."""
        return self._searched.get(workspace_id or "")

    @stage("embed")
    def ask(self, query: str) -> Question:
        """Embed the query. Before `prepare`, it is done while another thread embeds the backlog."""
        embedder = self._source.get(_DOWNLOAD_PATIENCE)
        if embedder is None:
            return Question(why_no_model=self._source.why_not)
        return Question(embedder.embed_query(query), embedder.identity)

    def prepare(self, state: State, question: Question, arrival: State | None, *, background: bool) -> None:
        """For a question with a vector, embed a small backlog. With `background`, begin a large one.

        What was written after the question's `arrival` is not waited for, if another thread has it in hand.
        """
        embedder = question.model and self._source.get(0)
        if not embedder:
            return
        backlog = self._backlog(state, embedder)
        if not (arrival and arrival.epoch == state.epoch and backlog.is_in_hand(arrival.last_event)):
            self._clear(backlog, state, background=background)

    @stage("embed")
    def _clear(self, backlog: Backlog, state: State, *, background: bool) -> None:
        waiting = backlog.waiting(state.last_event, _SMALL_BACKLOG + 1)
        if len(waiting) <= _SMALL_BACKLOG:
            # A store that is busy or cannot be written must still answer. The reply then has a caveat.
            with suppress(TeamloreError):
                for keys in batches(waiting, BATCH):
                    backlog.embed(keys, 4 * BRIEFLY)
                backlog.mark_clear(state.last_event)
        elif background:
            self.start_worker()

    @contextmanager
    def exclusive(self, state: State) -> Iterator[None]:
        """Take it before the transaction begins, or an index in memory could be ahead of what that sees."""
        if self._in_database:
            yield
            return
        with self._guard:
            lock = self._locks.setdefault(state.workspace_id, threading.Lock())
        with lock:
            follower = self._followers.get(state.workspace_id)
            if follower is None or follower.epoch != state.epoch:
                self._keep_segments(state)
            yield
            if follower := self._followers.get(state.workspace_id):
                follower.kept.mend(self._database)

    def searcher(self, connection: Connection, state: State, question: Question) -> Searcher:
        """The workspace's search, as of this transaction. Use it only inside `exclusive`."""
        workspace_id, epoch, last_event, last_vector = state
        if time.monotonic() - self._swept_at >= _SWEEP_SECONDS:
            self._drop_void(connection)
        with self._guard:
            self._searched[workspace_id] = state
        if self._in_database:
            # Imported late, as its driver would add a tenth of a second to every start on SQLite.
            from teamlore.search.postgres.index import DatabaseIndex
            from teamlore.search.postgres.scope import READ_WHOLE

            index = DatabaseIndex(connection, workspace_id, self._weights, question.model)
            return _IndexSearcher(index, question, READ_WHOLE)
        # Taken out while it works, so that a failure cannot leave a half-updated index behind.
        with self._guard:
            follower = self._followers.pop(workspace_id, None)
        if follower is None or follower.epoch != epoch:
            follower = Follower(workspace_id, epoch, self._weights)
        follower.follow(connection, last_event, last_vector, question.model)
        with self._guard:
            self._followers[workspace_id] = follower
        return _IndexSearcher(follower.index, question)

    def reindex(self, state: State, progress: Callable[[int, int], None], *, prune: bool) -> ReindexResult:
        """Embed all that waits, now. `prune` also drops other models' vectors, and remakes the segments."""
        if prune and not self._in_database:
            KeptSegments(state.workspace_id, state.epoch).discard(self._database)
        self._keep_segments(state)
        embedder = self._source.get(None)
        if embedder is None:
            return ReindexResult(embedded=0, notes=[_by_words_alone(self._source.why_not)])
        backlog = Backlog(self._database, state.workspace_id, state.epoch, embedder)
        waiting = backlog.waiting(_EVERYTHING, _EVERYTHING)
        embedded = 0
        try:
            for number, keys in enumerate(batches(waiting, BATCH)):
                progress(number * BATCH, len(waiting))
                if not backlog.lease(self._holder, force=True):
                    raise TeamloreError(
                        ErrorCode.UNAVAILABLE,
                        "A restore replaced the workspace while it was being embedded. Run reindex again.",
                    )
                embedded += backlog.embed(keys)
        finally:
            if waiting:
                backlog.release(self._holder)
        progress(len(waiting), len(waiting))
        if prune:
            backlog.drop_other_models()
        return ReindexResult(embedded=embedded, model=self._source.name, notes=[])

    def start_worker(self) -> None:
        """Embed every workspace's new versions on a thread, until `close`."""
        with self._guard:
            if self._worker is None and self._source.name is not None:
                self._worker = threading.Thread(target=self._work, name="teamlore-embedding", daemon=True)
                self._worker.start()
                # A thread that is inside the model when the interpreter ends aborts the process.
                atexit.register(self.close)

    def close(self) -> None:
        """Stop the worker."""
        self._stopping.set()
        if self._worker is not None:
            self._worker.join(timeout=10)
            atexit.unregister(self.close)

    def _work(self) -> None:
        while not self._stopping.is_set():
            pause = _POLL_SECONDS
            try:
                if embedder := self._source.get(0):
                    with self._database.read() as connection:
                        states = self._drop_void(connection)
                    if sum(self._take_turn(state, embedder) for state in states):
                        pause = 0
            except TeamloreError as error:
                _log.debug("Embedding waits: %s", error)
                pause *= 10
            except Exception:
                _log.exception("Embedding failed, and will be tried again")
                pause *= 120
            self._stopping.wait(pause)

    def _take_turn(self, state: State, embedder: Embedder) -> bool:
        """Embed some of a workspace's backlog, unless another process is. True if more may wait."""
        if state.last_event - self._kept_at.get(state.workspace_id, 0) >= SEGMENT // 2:
            self._keep_segments(state)
        backlog = self._backlog(state, embedder)
        keys = backlog.waiting(state.last_event, _BATCHES_A_TURN * BATCH)
        leased = False
        try:
            for batch in batches(keys, BATCH):
                leased = backlog.lease(self._holder, BRIEFLY, force=False)
                if not leased or self._stopping.is_set():
                    break
                backlog.embed(batch, 4 * BRIEFLY)
        except TeamloreError as error:
            # A long write holds this workspace, which is no reason for the others to wait.
            _log.debug("Embedding waits: %s", error)
            return False
        if leased:
            backlog.release(self._holder)
        return leased

    def _keep_segments(self, state: State) -> None:
        # Each version has an event, so a shorter log cannot fill a segment.
        if not self._in_database and state.last_event >= SEGMENT:
            self._kept_at[state.workspace_id] = state.last_event
            KeptSegments(state.workspace_id, state.epoch).complete(self._database)

    def _backlog(self, state: State, embedder: Embedder) -> Backlog:
        with self._guard:
            backlog = self._backlogs.get(state.workspace_id)
            if backlog is None or backlog.epoch != state.epoch:
                backlog = Backlog(self._database, state.workspace_id, state.epoch, embedder)
                self._backlogs[state.workspace_id] = backlog
            return backlog

    def _drop_void(self, connection: Connection) -> list[State]:
        """Let go of what is kept of workspaces that were restored or are gone. Gives those that there are."""
        states = [State(*row) for row in connection.execute(_STATES)]
        epochs = {state.workspace_id: state.epoch for state in states}
        with self._guard:
            self._swept_at = time.monotonic()
            self._followers = {id: f for id, f in self._followers.items() if f.epoch == epochs.get(id)}
            self._backlogs = {id: b for id, b in self._backlogs.items() if b.epoch == epochs.get(id)}
            self._searched = {id: s for id, s in self._searched.items() if s.epoch == epochs.get(id)}
        return states
