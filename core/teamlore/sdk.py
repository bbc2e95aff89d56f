"""`Memory`: the nine operations as methods, the same on a local store and on a server."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic.alias_generators import to_camel

from teamlore.contract import operations, results
from teamlore.contract.base import Model
from teamlore.contract.fields import Clearable, ConflictStatus, RecordType, Scope
from teamlore.contract.operations import Operation, RequestT, ResultT
from teamlore.contract.packs import READER, ContextPack, PackRequest
from teamlore.contract.requests import ExportRequest, InspectRequest
from teamlore.contract.views import Conflict
from teamlore.defaults import in_project, row_with_defaults
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.formats.rows import DateOrder, Reading, Row
from teamlore.settings import Settings, load_settings
from teamlore.times import Clock, system_clock
from teamlore.transport import Progress, Transport, no_progress

Time = datetime | date | str
StrPath = str | os.PathLike[str]


class Memory:
    """One caller's way into a workspace's memory.

    ```python
    with Memory(agent="planner") as memory:
        memory.add("We queue jobs in Redis.", fact_key="queue.backend", fact_value="Redis")
        print(memory.recall("which queue?").items[0].text)
    ```

    A setting that is not given comes from its `TEAMLORE_*` variable, then from the config file. The caller
    is `api_key`'s agent; else `agent`, made as a lead on first use; else the local administrator.

    `background=True` embeds new records, and pushes and pulls snapshots, on threads, as a server should.
    `False` starts none. By default embedding starts when a recall meets a large backlog. `clock` replaces
    the time.

    The store is opened by the first call. Threads may share an instance. A refusal or failure raises
    `TeamloreError`. The methods' arguments are those of the tools, in snake_case; None means omitted.
    """

    _pack_reader: "Memory | None" = None

    def __init__(
        self,
        *,
        agent: str | None = None,
        workspace: str | None = None,
        project: str | None = None,
        home: StrPath | None = None,
        database_url: str | None = None,
        api_url: str | None = None,
        api_key: str | None = None,
        embedding_model: StrPath | None = None,
        ranking_weights: StrPath | None = None,
        background: bool | None = None,
        clock: Clock = system_clock,
    ) -> None:
        settings = load_settings(
            agent=agent,
            workspace=workspace,
            project=project,
            home=home,
            database_url=database_url,
            api_url=api_url,
            api_key=api_key,
            embedding_model=embedding_model,
            ranking_weights=ranking_weights,
        )
        self._begin(settings.project, lambda: _open_transport(settings, clock, background))
        if not (settings.agent or settings.api_key):
            # Whatever `background` asks for is done once, by this one.
            reader, threads = replace(settings, agent=READER), None if background else background
            self._pack_reader = _unopened(settings.project, lambda: _open_transport(reader, clock, threads))

    def _begin(self, project: str | None, open_transport: Callable[[], Transport]) -> None:
        self._project = InspectRequest.parse({"project": project}).project
        self._open_transport = open_transport
        self._opening = threading.Lock()
        self._opened: Transport | None = None

    def add(
        self,
        text: str | None = None,
        *,
        topic: str | None = None,
        type: RecordType | None = None,
        project: str | None = None,
        tags: Sequence[str] | None = None,
        source: str | None = None,
        scope: Scope | None = None,
        confidence: float | None = None,
        occurred_at: Time | None = None,
        expires_at: Time | None = None,
        fact_key: str | None = None,
        fact_value: str | None = None,
        fact_context: str | None = None,
        links: Sequence[Mapping[str, str]] | None = None,
        corrects_record_id: str | None = None,
        expected_version: int | None = None,
        clear: Sequence[Clearable] | None = None,
        idempotency_key: str | None = None,
        workspace_id: str | None = None,
    ) -> results.AddResult:
        """Write a record or, with `corrects_record_id`, a new version that keeps every omitted field.

        Name a fact (`fact_key`, `fact_value`) and a differing value becomes a conflict.
        Each link has a `kind`, a `record_id` and perhaps a `note`.
        """
        return self._run(operations.ADD, locals())

    def recall(
        self,
        query: str | None = None,
        *,
        topic: str | None = None,
        project: str | None = None,
        types: Sequence[RecordType] | None = None,
        tags: Sequence[str] | None = None,
        author: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        as_of: Time | None = None,
        max_items: int | None = None,
        max_characters: int | None = None,
        max_tokens: int | None = None,
        rerank: bool | None = None,
        workspace_id: str | None = None,
    ) -> results.RecallResult:
        """What answers a question, best first, with authors and versions. No question gives a briefing."""
        return self._run(operations.RECALL, locals())

    def context(
        self,
        query: str | None = None,
        *,
        project: str | None = None,
        model: str | None = None,
        max_tokens: int | None = None,
    ) -> ContextPack:
        """A recall as Markdown for a prompt, open conflicts first. Its `text` is empty if there is nothing.

        It takes at most 15% of `model`'s window, and at most `max_tokens`; with neither, 4,000 tokens.
        A model whose window is not known is refused, unless `max_tokens` is given too.
        The administrator's is read as the agent `context`, so it holds nobody's private records.
        """
        request = PackRequest.parse(_json_form(locals()))
        from teamlore.packs.building import build_pack

        reader = self._pack_reader or self
        return build_pack(request, reader.recall, reader.inspect)

    def inspect(
        self,
        record_id: str | None = None,
        *,
        topic: str | None = None,
        project: str | None = None,
        search: str | None = None,
        types: Sequence[RecordType] | None = None,
        conflict_id: str | None = None,
        conflict_status: ConflictStatus | Literal["all"] | None = None,
        trail_to: str | None = None,
        as_of: Time | None = None,
        include_deleted: bool | None = None,
        max_items: int | None = None,
        cursor: str | None = None,
        workspace_id: str | None = None,
    ) -> results.InspectResult:
        """A page of records in full, newest first. With no selector it also has the overview.

        `trail_to` gives the path from `record_id` to that record, in time order.
        """
        return self._run(operations.INSPECT, locals())

    def conflicts(
        self,
        status: ConflictStatus | Literal["all"] = "open",
        *,
        topic: str | None = None,
        project: str | None = None,
        workspace_id: str | None = None,
    ) -> list[Conflict]:
        """Every conflict with this status, oldest first."""
        where = {"conflict_status": status, "topic": topic, "project": project, "workspace_id": workspace_id}
        page = self._run(operations.INSPECT, where)
        found = page.conflicts
        while page.next_cursor:
            page = self._run(operations.INSPECT, {**where, "cursor": page.next_cursor})
            found += page.conflicts
        return found

    def resolve(
        self,
        conflict_id: str,
        *,
        rationale: str,
        chosen_record_id: str | None = None,
        chosen_version: int | None = None,
        chosen_version_id: str | None = None,
        outcome: Literal["both", "neither"] | None = None,
        expected_revision: int | None = None,
        idempotency_key: str | None = None,
        workspace_id: str | None = None,
    ) -> results.ResolveResult:
        """Settle a conflict. From an agent without the `resolve` grant, this stores a proposal."""
        return self._run(operations.RESOLVE, locals())

    def merge(
        self,
        topic: str | None = None,
        *,
        record_ids: Sequence[str] | None = None,
        project: str | None = None,
        scope: Scope | None = None,
        digest: bool | None = None,
        cursor: str | None = None,
        idempotency_key: str | None = None,
        workspace_id: str | None = None,
    ) -> results.MergeResult:
        """One block for each topic, in time order, with duplicates collapsed. No record is changed.

        With `digest`, a block's items are short statements that cite their sources.
        """
        return self._run(operations.MERGE, locals())

    def forget(
        self,
        record_id: str | None = None,
        *,
        topic: str | None = None,
        project: str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
        workspace_id: str | None = None,
    ) -> results.ForgetResult:
        """Erase a record with all its versions, or a topic. It cannot be undone.

        An agent's forget of a topic erases its own records there. The administrator's erases everyone's.
        """
        return self._run(operations.FORGET, locals())

    def export(
        self,
        *,
        topic: str | None = None,
        project: str | None = None,
        include_versions: bool | None = None,
        include_links: bool | None = None,
        include_conflicts: bool | None = None,
        workspace_id: str | None = None,
    ) -> results.ExportResult:
        """All that the caller may see, whole and not in pages."""
        request = ExportRequest.parse(_json_form(locals()))
        return self._transport().export_all(request)

    def import_records(
        self,
        records: Iterable[Mapping[str, Any] | Model],
        *,
        links: Iterable[Mapping[str, Any] | Model] | None = None,
        conflicts: Iterable[Mapping[str, Any] | Model] | None = None,
        idempotency_key: str | None = None,
        workspace_id: str | None = None,
    ) -> results.ImportResult:
        """Write up to 1,000 records, all or none. `links` and `conflicts` take those lists of an export."""
        return self._run(operations.IMPORT, locals())

    def import_files(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        scope: Scope | None = None,
        date_order: DateOrder | None = None,
        encoding: str | None = None,
        passphrase: str | Sequence[str] = (),
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> results.ImportResult:
        """Import files of any known format, all or none.

        `scope="private"` makes every record private; a row that says private is never made shared.
        `date_order` and `encoding` settle what a file leaves ambiguous.
        `passphrase`, or each of several, is tried on a keepsake vault before the environment's.
        """
        from teamlore.formats.reading import read_file

        if scope not in (None, "workspace", "private") or date_order not in (None, "dmy", "mdy"):
            raise TeamloreError(
                ErrorCode.VALIDATION, "scope is workspace or private; date_order is dmy or mdy."
            )
        files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        passphrases = [passphrase] if isinstance(passphrase, str) else list(passphrase or ())
        reading = Reading(date_order, encoding, passphrases=passphrases)

        def rows() -> Iterator[Row]:
            for file in files:
                for row in read_file(file, reading):
                    yield row_with_defaults(row, self._project, private=scope == "private")

        result = self._transport().import_rows(rows, dry_run=dry_run, progress=progress or no_progress)
        result.warnings[:0] = reading.warnings
        return result

    def report_usage(
        self,
        reports: Iterable[Mapping[str, Any]],
        *,
        idempotency_key: str | None = None,
        workspace_id: str | None = None,
    ) -> results.UsageResult:
        """Report model calls by their `generation_id`. They are stored as pending."""
        return self._run(operations.USAGE, locals())

    def reindex(self, *, prune: bool = False, progress: Progress | None = None) -> results.ReindexResult:
        """Embed every record that the model has not, and wait for it.

        `prune` also drops other models' vectors, and makes the index that SQLite keeps afresh.
        """
        return self._transport().reindex(progress or no_progress, prune=prune)

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Run an operation (`add`, `import`, `usage`...) on its JSON form, exactly as its tool does."""
        for known in operations.OPERATIONS:
            if known.name == operation:
                result: Model = self._call(known, arguments or {})
                return result.to_dict()
        names = ", ".join(known.name for known in operations.OPERATIONS)
        raise TeamloreError(
            ErrorCode.VALIDATION, f"There is no operation {operation!r}. Choose from: {names}."
        )

    def open(self) -> Self:
        """Open the store now, not at the first call."""
        self._transport()
        return self

    def close(self) -> None:
        """Release the store and stop any thread. A later call opens it again."""
        with self._opening:
            opened, self._opened = self._opened, None
        if opened is not None:
            opened.close()
        if self._pack_reader is not None:
            self._pack_reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, operation: Operation[RequestT, ResultT], arguments: Mapping[str, Any]) -> ResultT:
        return self._call(operation, _json_form(arguments))

    def _call(self, operation: Operation[RequestT, ResultT], arguments: Mapping[str, Any]) -> ResultT:
        request = in_project(operation.request.parse(arguments), self._project)
        return self._transport().call(operation, request)

    def _transport(self) -> Transport:
        with self._opening:
            if self._opened is None:
                self._opened = self._open_transport()
            return self._opened


def memory_over(transport: Transport, project: str | None = None) -> Memory:
    """A `Memory` that reads no settings, for a server that has its own callers."""
    return _unopened(project, lambda: transport)


def _unopened(project: str | None, open_transport: Callable[[], Transport]) -> Memory:
    memory = Memory.__new__(Memory)
    memory._begin(project, open_transport)
    return memory


def _open_transport(settings: Settings, clock: Clock, background: bool | None) -> Transport:
    # Imported late, so that a server can list its tools before it loads a database driver.
    if settings.api_url:
        from teamlore.remote import RemoteStore

        return RemoteStore(settings)
    from teamlore.local import OwnStore

    store = OwnStore(settings, clock, background=background)
    if background:
        from teamlore.snapshots.background import Keeper

        store.keep(Keeper)
    return store


@lru_cache
def _json_name(name: str) -> str:
    return to_camel(name) if "_" in name else name


def _json_form(value: Any) -> Any:
    """Python's spelling of arguments, as the tools spell them."""
    if isinstance(value, Model):
        return value.to_dict()
    if isinstance(value, Mapping):
        named = ((str(name), member) for name, member in value.items() if not isinstance(member, Memory))
        return {_json_name(name): _json_form(member) for name, member in named}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_json_form(member) for member in value]
    return value
