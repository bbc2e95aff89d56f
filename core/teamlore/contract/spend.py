"""The results of spend. Costs are micro-dollars."""

from datetime import datetime

from teamlore.contract.base import Result

PENDING, CONFIRMED, REJECTED = STATUSES = ("pending", "confirmed", "rejected")


class ProviderKey(Result):
    """That a key is set; no part of it is ever shown. `problem` is why it did not work when last tried."""

    provider: str
    set_at: datetime
    problem: str | None = None
    retry_at: datetime | None = None


class SpendCounts(Result):
    """A workspace's reports. `waiting_for` is what keeps all the pending ones from being confirmed."""

    pending: int
    confirmed: int
    rejected: int
    confirmed_micros: int
    waiting_for: str | None = None


class SpendReport(Result):
    """A reported model call. `cost_micros` is the provider's figure; `reason` is why it has not earned."""

    provider: str
    generation_id: str
    status: str
    agent_id: str
    agent_name: str | None = None
    model: str | None = None
    reported_at: datetime
    reported_tokens: int | None = None
    reported_cost_micros: int | None = None
    cost_micros: int | None = None
    decided_at: datetime | None = None
    reason: str | None = None


class SpendReports(Result):
    """A page of reports, the latest first."""

    reports: list[SpendReport]
    next_cursor: str | None = None


class ConfirmationRound(Result):
    """What one round decided. `deferred` were asked about, and stay pending."""

    confirmed: int = 0
    rejected: int = 0
    deferred: int = 0
