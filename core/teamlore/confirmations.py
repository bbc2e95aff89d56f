"""All workspaces' pending reports, for the publisher, which asks the provider between these transactions."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, exists, select, update

from teamlore.contract.spend import PENDING
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.ledger.earners import enrolled_at
from teamlore.ledger.providers import Answer
from teamlore.ledger.sealing import unseal
from teamlore.ledger.terms import max_age
from teamlore.ledger.verdicts import LONGEST_WAIT, apply_answer, expire_some, is_resting
from teamlore.store.ledger_tables import earners
from teamlore.store.ledger_tables import provider_keys as keys
from teamlore.store.ledger_tables import usage_reports as reports
from teamlore.store.locks import lock_workspace
from teamlore.times import to_micros

_PATIENCE = 2.0
"""Seconds to wait for a workspace that is busy, as with an import, before turning to the others."""
_NO_SECRET = (
    "The publisher has no TEAMLORE_SECRET_KEY, so it cannot open the provider key. "
    "The operator must give it the one under which the key was set."
)
_OTHER_SECRET = (
    "The publisher's TEAMLORE_SECRET_KEY does not open the provider key. "
    "The operator must give it the one under which the key was set, or set the key again under this one."
)
_ENROLLED = exists().where(earners.c.workspace_id == keys.c.workspace_id, earners.c.enrolled_at.is_not(None))

_log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Question:
    """A report to ask about, with its workspace's key in the clear."""

    workspace_id: str
    provider: str
    generation_id: str
    key: str = field(repr=False)
    sealed: bytes = field(repr=False)
    check_at: int


class Confirmations:
    """Nothing is reserved, so a crash leaves nothing to undo. Of two answers to a question, one counts."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._database = installation.database
        self._secret = installation.settings.secret_key
        self._max_age = max_age(installation.settings)

    def keys(self) -> list[tuple[str, str]]:
        """The workspace and provider of each enrolled key, beginning with the one that has waited longest."""
        now = self._now()
        has_work = exists().where(
            reports.c.status == PENDING, reports.c.workspace_id == keys.c.workspace_id, _is_due(now)
        )
        every = select(keys, has_work.label("has_work")).where(_ENROLLED)
        with self._database.read() as connection:
            rows = connection.execute(every.order_by(keys.c.check_at, keys.c.workspace_id)).all()
        return [(row.workspace_id, row.provider) for row in rows if row.has_work or self._news(row)]

    def question(self, workspace_id: str, provider: str) -> Question | None:
        """The key's next report. None if none is due, or the key must rest or cannot be opened."""
        now, ours = self._now(), {"workspace_id": workspace_id, "provider": provider}
        due = (
            select(reports.c.generation_id, reports.c.check_at)
            .filter_by(**ours, status=PENDING)
            .where(_is_due(now), reports.c.reported_at >= now - self._max_age)
            .order_by(reports.c.check_at, reports.c.pk)
        )
        with self._database.read() as connection:
            key = connection.execute(select(keys).filter_by(**ours).where(_ENROLLED)).first()
            report = connection.execute(due.limit(1)).first()
        if key is None:
            return None
        if news := self._news(key):
            changed = update(keys).filter_by(**ours, sealed=key.sealed).values(news)
            self._write(workspace_id, lambda connection, _: connection.execute(changed))
            if news["problem"]:
                _log.warning("Spend in %s cannot be confirmed. %s", workspace_id, news["problem"])
        clear = unseal(self._secret, key.sealed, workspace_id, provider)
        if report is None or clear is None or is_resting(key, now):
            return None
        return Question(workspace_id, provider, report.generation_id, clear, key.sealed, report.check_at)

    def record(self, question: Question, answer: Answer) -> str | None:
        """The report's status now. None if the answer was dropped, as things changed since the asking."""
        ours = {"workspace_id": question.workspace_id, "provider": question.provider}
        unchanged = select(reports).filter_by(
            **ours, generation_id=question.generation_id, status=PENDING, check_at=question.check_at
        )

        def change(connection: Connection, now: int) -> str | None:
            key = connection.execute(select(keys).filter_by(**ours, sealed=question.sealed)).first()
            report = connection.execute(unchanged).first()
            if key is None or report is None or enrolled_at(connection, question.workspace_id) is None:
                return None
            return apply_answer(connection, report, key, answer, now, self._max_age)

        return self._write(question.workspace_id, change)

    def overdue(self) -> list[str]:
        """The workspaces that have reports for `expire`."""
        old = (reports.c.status == PENDING, reports.c.reported_at < self._now() - self._max_age)
        with self._database.read() as connection:
            return list(connection.scalars(select(reports.c.workspace_id).where(*old).distinct()))

    def expire(self, workspace_id: str) -> int:
        """Reject some of the reports that are too old to be confirmed. Returns how many."""

        def change(connection: Connection, now: int) -> int:
            return expire_some(connection, workspace_id, now, self._max_age)

        return self._write(workspace_id, change) or 0

    def _news(self, key: Row[Any]) -> dict[str, str | None]:
        """The change to make if the key's problem does not say whether this process can open it."""
        problem = None
        if unseal(self._secret, key.sealed, key.workspace_id, key.provider) is None:
            problem = _OTHER_SECRET if self._secret else _NO_SECRET
        said = key.problem if key.problem in (_NO_SECRET, _OTHER_SECRET) else None
        return {} if problem == said else {"problem": problem}

    def _write(self, workspace_id: str, change: Callable[[Connection, int], T]) -> T | None:
        """None if the workspace is gone or busy. A later round finds again what was to be done."""
        try:
            with self._database.write(_PATIENCE, workspace_id) as (connection, _):
                return change(connection, self._now()) if lock_workspace(connection, workspace_id) else None
        except TeamloreError as error:
            if error.code != ErrorCode.UNAVAILABLE:
                raise
            _log.warning("Spend in %s waits for the next round. %s", workspace_id, error)
            return None

    def _now(self) -> int:
        return to_micros(self._installation.clock())


def _is_due(now: int) -> ColumnElement[bool]:
    return ~reports.c.check_at.between(now + 1, now + LONGEST_WAIT)
