"""`Trail`: one workspace's checkpoints, proofs and check, for whoever owns the store."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

from sqlalchemy import Connection, Row, func, select

from teamlore.access.callers import no_such_workspace
from teamlore.access.identities import local_identity, require_owner
from teamlore.access.workspaces import find_workspace
from teamlore.audit import checkpoints
from teamlore.audit.checkpoints import Standing
from teamlore.audit.conflicts import check_conflicts
from teamlore.audit.documents import Checkpoint, Consistency, Inclusion
from teamlore.audit.keeping import Keeper, Kept, Mark
from teamlore.audit.log import GARBLED, Log, history_of, read_log
from teamlore.audit.members import check_members
from teamlore.audit.records import VERSIONS, check_records, content_in
from teamlore.audit.results import Finding, Report, found
from teamlore.audit.tree import Tree
from teamlore.contract.names import workspace_name
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.memory.fitting import echoed
from teamlore.settings import DEFAULT_WORKSPACE, Settings
from teamlore.store.database import Database, lock_installation
from teamlore.store.events import VERSION_KINDS, Event, EventKind
from teamlore.store.ids import salted_hash
from teamlore.store.locks import lock_workspace
from teamlore.store.sqlite_files import file_of
from teamlore.store.tables import events, records, versions, workspaces
from teamlore.times import Clock, system_clock

_LISTED = 1000


@dataclass(frozen=True)
class _Reading:
    """The log and its checkpoints at one moment."""

    log: Log
    rows: Sequence[Row[Any]]
    standing: Standing
    epoch: int | None


class Trail:
    """`signers` are the addresses of keys to trust besides this machine's own.

    With `begin`, a first use makes the store and its default workspace. A check must not, or it would pass
    on a mistyped path.
    """

    def __init__(
        self,
        settings: Settings,
        signers: Collection[str] = (),
        clock: Clock = system_clock,
        *,
        begin: bool = False,
    ) -> None:
        require_owner(settings, "audit a workspace")
        # A missing extra is reported before a store is made.
        Tree()
        self._keeper, self._signers, self._clock = Keeper(settings.home), signers, clock
        # A home that has signed has had a store, which is lost and perhaps was encrypted.
        begin = begin and not self._keeper.workspaces()
        if not begin and (store := file_of(settings.store_url)) and not store.exists():
            raise TeamloreError(
                ErrorCode.NOT_FOUND,
                f"There is no store at {store} to audit. Check TEAMLORE_HOME and TEAMLORE_DATABASE_URL.",
            )
        self._database = Database(settings.store_url)
        try:
            self._workspace_id = self._workspace(settings, begin)
        except BaseException:
            self.close()
            raise

    def checkpoint(self, *, fresh: bool = False) -> Checkpoint:
        """Sign the log as it is, if it extends what was signed. `fresh` drops the earlier checkpoints."""
        kept = self._keeper.kept(self._workspace_id)
        with self._database.read() as connection:
            reading = self._read(connection, kept)
        return self._sign(reading, kept, fresh=fresh)

    def prove(self, id: str, *, content: bool = True) -> Inclusion:
        """Show that a version, or a record's current one, is in the log. It makes a checkpoint if need be."""
        kept = self._keeper.kept(self._workspace_id)
        with self._database.read() as connection:
            event, said = self._version(connection, id, content)
            earlier = (events.c.workspace_id == self._workspace_id, events.c.seq < event.seq)
            index = connection.execute(select(func.count()).where(*earlier)).scalar_one()
            reading = self._read(connection, kept)
        checkpoint = self._sign(reading, kept)
        path = reading.log.tree.inclusion_path(index, checkpoint.size)
        leaf = event.canonical_bytes().decode()
        return Inclusion(checkpoint=checkpoint, index=index, event=leaf, path=path, **said)

    def prove_extension(self, earlier: Checkpoint) -> Consistency:
        """Show that the log begins with the one that `earlier` stands for. It makes a checkpoint too."""
        kept = self._keeper.kept(self._workspace_id)
        with self._database.read() as connection:
            reading = self._read(connection, kept)
        if finding := self._against(reading.log.tree, earlier, kept):
            message = f"The log does not extend that checkpoint. {_spelled(finding)}"
            raise TeamloreError(ErrorCode.STALE, message, {"findings": [finding.to_dict()]})
        checkpoint = self._sign(reading, kept)
        path = reading.log.tree.consistency_path(earlier.size, checkpoint.size)
        return Consistency(earlier=earlier, checkpoint=checkpoint, path=path)

    def verify(self, saved: Sequence[Checkpoint] = ()) -> Report:
        """Check the log against its checkpoints and `saved` ones, and the rows against the log."""
        workspace_id, kept = self._workspace_id, self._keeper.kept(self._workspace_id)
        with self._database.read() as connection:
            reading = self._read(connection, kept, [checkpoint.signer for checkpoint in saved])
            log, standing = reading.log, reading.standing
            departures = [self._against(log.tree, checkpoint, kept) for checkpoint in saved]
            borne_out = [given.size for given, wrong in zip(saved, departures, strict=True) if not wrong]
            signed = max([standing.signed, *borne_out])
            findings = chain(
                (finding for _, finding in log.flaws),
                standing.findings,
                filter(None, departures),
                check_members(connection, workspace_id),
                check_records(connection, workspace_id, log.instants),
                check_conflicts(connection, workspace_id),
            )
            listed = list(islice(findings, _LISTED))
            count = len(listed) + sum(1 for _ in findings)
            notes = self._notes(connection, reading, kept, signed, pinned=bool(saved or self._signers))
        return Report(
            ok=not count,
            workspace_id=workspace_id,
            events=len(log.tree),
            signed_events=signed,
            checkpoints=len(reading.rows),
            finding_count=count,
            findings=listed,
            notes=notes,
        )

    def close(self) -> None:
        """Release the store."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _workspace(self, settings: Settings, begin: bool) -> str:
        name = workspace_name(settings.workspace or DEFAULT_WORKSPACE)
        with self._database.read() as connection:
            workspace = find_workspace(connection, name)
        if workspace:
            return workspace.workspace_id
        if name != DEFAULT_WORKSPACE or not begin:
            raise no_such_workspace()
        local_identity(self._database, settings, self._clock)
        return self._workspace(settings, begin=False)

    def _read(self, connection: Connection, kept: Kept, also: Collection[str] = ()) -> _Reading:
        """`kept` must have been read before the transaction began, or it could be ahead of it."""
        own = self._keeper.signer()
        trusted = {*self._signers, *also, *([own.address] if own else ())}
        trusted.update([kept.last.signer] if kept.last else ())
        log = read_log(connection, self._workspace_id)
        rows = checkpoints.stored_rows(connection, self._workspace_id)
        epoch = connection.scalar(select(workspaces.c.epoch).filter_by(id=self._workspace_id))
        return _Reading(log, rows, checkpoints.judge(rows, log.tree, kept, trusted), epoch)

    def _sign(self, reading: _Reading, kept: Kept, *, fresh: bool = False) -> Checkpoint:
        workspace_id, tree, standing = self._workspace_id, reading.log.tree, reading.standing
        # A flaw that was signed afresh is past mending, and must not stop every later checkpoint.
        wrong = standing.findings + [flaw for before, flaw in reading.log.flaws if before >= standing.signed]
        if (wrong and not fresh) or not len(tree):
            why = _spelled(wrong[0]) if wrong else "It is empty."
            raise TeamloreError(
                ErrorCode.STALE,
                f"Nothing was signed, as the log is in doubt. {why} "
                "See: teamlore audit verify. To accept it as it is: teamlore audit checkpoint --fresh",
                {"findings": [finding.to_dict() for finding in wrong[:_LISTED]]},
            )
        # A home's first checkpoint also notes where the key is, which another home may have made.
        if (signer := self._keeper.signer()) is None or not self._keeper.workspaces():
            with self._database.write() as (connection, _):
                lock_installation(connection)
                signer = self._keeper.signer_made()
        last = checkpoints.checkpoint_in(reading.rows[-1]) if reading.rows and not fresh else None
        if last is None or (last.size, last.signer) != (len(tree), signer.address):
            number = last.number + 1 if last else 1
            last = Checkpoint.signed(
                signer, workspace_id, number, len(tree), tree.root(len(tree)), self._clock()
            )
            last = self._store(last, reading)
        self._keeper.keep(workspace_id, Kept(last=Mark.of(last), rewound_at=kept.rewound_at))
        return last

    def _store(self, checkpoint: Checkpoint, reading: _Reading) -> Checkpoint:
        """Writers did not wait while the log was read, so another checkpoint or a restore may have come."""
        with self._database.write(workspace_id=self._workspace_id) as (connection, _):
            workspace = lock_workspace(connection, self._workspace_id)
            if workspace is None:
                raise no_such_workspace()
            rows = checkpoints.stored_rows(connection, self._workspace_id)
            if workspace.epoch == reading.epoch:
                if rows == reading.rows:
                    checkpoints.store(connection, checkpoint)
                    return checkpoint
                other = checkpoints.checkpoint_in(rows[-1]) if rows else None
                if other and Mark.of(other) == Mark.of(checkpoint):
                    return other
        raise TeamloreError(
            ErrorCode.STALE, "Another checkpoint or a restore came meanwhile, so none was made. Run it again."
        )

    def _version(self, connection: Connection, id: str, content: bool) -> tuple[Event, dict[str, Any]]:
        """The version's event, and its content with the salt if they are wanted and not forgotten."""
        own = VERSIONS.add_columns(records.c.id.label("record_id")).join(
            records, records.c.pk == versions.c.record_pk
        )
        own = own.where(records.c.workspace_id == self._workspace_id)
        current = own.where(records.c.id == id, versions.c.replaced_at.is_(None))
        row = None
        if id.isprintable():
            row = (
                connection.execute(current).first()
                or connection.execute(own.where(versions.c.id == id)).first()
            )
        if row is None:
            raise TeamloreError(
                ErrorCode.NOT_FOUND,
                f"There is no record or version {echoed(id)}. Take the id from: teamlore inspect --json",
            )
        history = history_of(connection, self._workspace_id, row.record_id)
        event = next(
            (e for e in history if e.kind in VERSION_KINDS and e.details.get("version") == row.id), None
        )
        if event and (not content or any(e.kind == EventKind.RECORD_FORGOTTEN for e in history)):
            return event, {}
        try:
            form = content_in(row).hashed_form()
            if event and salted_hash(row.salt, form) == event.content_hash:
                return event, {"content": form, "salt": row.salt.hex()}
        except GARBLED:
            pass
        raise TeamloreError(
            ErrorCode.STALE, f"The version {row.id} is not as the log has it. See: teamlore audit verify"
        )

    def _against(self, tree: Tree, saved: Checkpoint, kept: Kept) -> Finding | None:
        if saved.workspace_id != self._workspace_id:
            problem = f"The saved checkpoint is of another workspace, {saved.workspace_id}."
            return found("workspaces", self._workspace_id, problem)
        finding = checkpoints.departure(tree, Mark.of(saved), f"the checkpoint saved at {saved.made_at}")
        if finding and kept.rewound_at and saved.made_at <= kept.rewound_at:
            finding.problem += f" A backup was restored at {kept.rewound_at}, which may be why."
        return finding

    def _notes(
        self, connection: Connection, reading: _Reading, kept: Kept, signed: int, *, pinned: bool
    ) -> list[str]:
        notes, unsigned = [], len(reading.log.tree) - signed
        if unsigned:
            notes.append(
                f"Events that no trusted checkpoint covers: {unsigned:,}. One that was rewritten together "
                "with its rows would not show. To sign them: teamlore audit checkpoint"
            )
        if self._keeper.is_locked_out:
            notes.append("The keychain is locked or missing, so only the files in the home were compared.")
        if kept.rewound_at:
            notes.append(
                f"A backup was restored at {kept.rewound_at}. The checkpoints made after that backup were "
                "discarded, and say nothing of this log."
            )
        if kept.last is None and reading.rows and not pinned:
            signers = ", ".join(sorted(reading.standing.strangers))
            notes.append(
                "Nothing of this log is kept on this machine, so a log that was cut short or signed again "
                "would pass. Give a saved checkpoint with --checkpoint."
                + (f" It is signed by: {signers}." if signers else "")
            )
        lost = self._keeper.workspaces() - set(connection.scalars(select(workspaces.c.id)))
        if lost and kept.last is None:
            notes.append(
                f"This machine signed workspaces that are no longer in the store: {', '.join(sorted(lost))}. "
                "If you did not delete them, this one may have been put in the place of one."
            )
        return notes


def _spelled(finding: Finding) -> str:
    return f"{finding.table} {finding.row}: {finding.problem}"
