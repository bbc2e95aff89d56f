"""What a provider's answer, or the passing of time, does to a report. The caller locks the workspace."""

from typing import Any

from sqlalchemy import Connection, Row, func, literal, select, update

from teamlore.contract.spend import CONFIRMED, PENDING, REJECTED
from teamlore.ledger.earnings import Earning, earn, generation_ticket
from teamlore.ledger.provider_keys import obstacle
from teamlore.ledger.providers import Answer, Generation, NotYet, Trouble, Worthless
from teamlore.store.ledger_tables import earnings, provider_keys
from teamlore.store.ledger_tables import usage_reports as reports
from teamlore.times import DAY, SECOND, to_datetime
from teamlore.wording import when
from teamlore_rewards.amounts import MICROS
from teamlore_rewards.policy import SPEND

LONGEST_WAIT = DAY
"""No wait is longer, even if the provider asks. One that ends later began before the clock went back."""
_FIRST_WAIT, _REPORT_WAIT, _KEY_WAIT = 15 * SECOND, DAY // 4, 900 * SECOND
_DEAREST_CALL = 10_000 * MICROS
_EXPIRED_AT_ONCE = 5000
_UNASKED = "The publisher did not get to it. The operator must keep it running: teamlore publisher run"


def is_resting(key: Row[Any], now: int) -> bool:
    """Whether the key has failed, and must not be tried yet."""
    return bool(key.failures and now < key.check_at <= now + LONGEST_WAIT)


def apply_answer(
    connection: Connection, report: Row[Any], key: Row[Any], answer: Answer, now: int, max_age: int
) -> str:
    """Returns the report's status."""
    its_key = update(provider_keys).filter_by(workspace_id=key.workspace_id, provider=key.provider)
    its_row = update(reports).filter_by(pk=report.pk)
    if isinstance(answer, Trouble):
        until = now + max(_wait(key.failures, _KEY_WAIT), min(answer.retry_after, LONGEST_WAIT))
        connection.execute(its_key.values(failures=key.failures + 1, check_at=until, problem=answer.reason))
        # To the back of the queue, in case it is this very report that the provider fails on.
        connection.execute(its_row.values(check_at=until, reason=answer.reason))
        return PENDING

    # Another publisher may have been told to wait meanwhile, and that stands.
    if not is_resting(key, now):
        connection.execute(its_key.values(failures=0, check_at=now, problem=None))
    values: dict[str, Any]
    if isinstance(answer, NotYet):
        until = now + _wait(report.attempts, _REPORT_WAIT)
        values = {"status": PENDING, "check_at": until, "reason": answer.reason}
    elif isinstance(answer, Worthless):
        values = {"status": REJECTED, "decided_at": now, "reason": answer.reason}
    else:
        values = _judge(connection, report, answer, now, max_age)
        values |= {"decided_at": now, "model": answer.model or report.model}
    connection.execute(its_row.values(attempts=report.attempts + 1, **values))
    return str(values["status"])


def expire_some(connection: Connection, workspace_id: str, now: int, max_age: int) -> int:
    """A call is made before it is reported, so one that was reported so long ago can no longer earn."""
    old = (
        select(reports.c.pk)
        .filter_by(status=PENDING, workspace_id=workspace_id)
        .where(reports.c.reported_at < now - max_age)
        .limit(_EXPIRED_AT_ONCE)
    )
    cause = obstacle(connection, workspace_id) or func.coalesce(reports.c.reason, _UNASKED)
    reason = literal(f"It was not confirmed within {_days(max_age)}. ") + cause
    expired = update(reports).where(reports.c.pk.in_(old))
    return connection.execute(expired.values(status=REJECTED, decided_at=now, reason=reason)).rowcount


def _judge(
    connection: Connection, report: Row[Any], generation: Generation, now: int, max_age: int
) -> dict[str, Any]:
    ticket, cost = generation_ticket(report.provider, generation.id), generation.cost_micros

    # A rebuild brings back what was paid, but not which report earned it.
    ours = {"ticket": ticket, "workspace_id": report.workspace_id}
    adopted = update(earnings).filter_by(**ours, agent_id=None).values(agent_id=report.agent_id)
    if (paid := connection.scalar(adopted.returning(earnings.c.units))) is not None:
        return {"status": CONFIRMED, "cost_micros": paid, "reason": None}

    if not 0 <= cost <= _DEAREST_CALL:
        limit = f"$0 to ${_DEAREST_CALL // MICROS:,}"
        reason = f"The provider's figure is outside {limit}, so it is taken for a fault. Ask the provider."
        return {"status": REJECTED, "reason": reason}
    if generation.created_at < now - max_age:
        made = when(to_datetime(generation.created_at))
        reason = (
            f"The call was made at {made}, and only those of the last {_days(max_age)} earn. Report sooner."
        )
    elif cost == 0:
        reason = "The provider charged nothing, or under a millionth of a dollar. Only paid calls earn."
    elif earn(connection, Earning(ticket, report.workspace_id, SPEND, cost, report.agent_id, now)):
        return {"status": CONFIRMED, "cost_micros": cost, "reason": None}
    elif connection.scalar(select(earnings.c.units).filter_by(**ours)) is not None:
        reason = f"This call, {generation.id}, has already earned here under another id. Report each once."
    else:
        reason = "This call has already earned in another workspace. Report each call in one workspace only."
    return {"status": REJECTED, "cost_micros": cost, "reason": reason}


def _wait(earlier_tries: int, longest: int) -> int:
    return min(_FIRST_WAIT << min(earlier_tries, 20), longest)


def _days(span: int) -> str:
    return "24 hours" if span == DAY else f"{span // DAY} days"
