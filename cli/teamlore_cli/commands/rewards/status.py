"""`teamlore rewards status`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.base import Result
from teamlore.contract.rewards import LayerEarnings, LedgerStatus, WorkspaceRewards
from teamlore.contract.spend import PENDING, REJECTED, SpendCounts, SpendReport
from teamlore.ledger.terms import policy_of
from teamlore.settings import Settings
from teamlore.times import system_clock
from teamlore.wording import counted, when
from teamlore_cli.commands.rewards.ledger import (
    check_owner,
    has_ledger,
    is_owner,
    proof_for,
    treasury_of,
)
from teamlore_cli.commands.rewards.on_chain import ContractView, contract_lines, view_of
from teamlore_cli.options import Common
from teamlore_cli.output import plain, show, show_json, show_notes
from teamlore_cli.rendering import facts
from teamlore_publisher.claiming import claimable
from teamlore_publisher.provision import LOOK_TIMEOUT, bound_to, overdrawn, shortfall, shortfall_advice
from teamlore_publisher.wording import tokens
from teamlore_rewards import Policy
from teamlore_rewards.amounts import MICROS, format_dollars
from teamlore_rewards.inputs import policy_form
from teamlore_rewards.policy import DAY

_REPORTS_SHOWN = 3


class Status(Result):
    """A part that this caller or this machine cannot give is left out.

    `claimable` is the payout address's. `chain_problem` is why the contract's parts are missing.
    `unconfirmed` has the latest few rejected reports, and then the latest few pending ones.
    """

    workspace: WorkspaceRewards | None = None
    reports: SpendCounts | None = None
    unconfirmed: list[SpendReport] | None = None
    ledger: LedgerStatus | None = None
    policy: dict[str, Any] | None = None
    contract: ContractView | None = None
    claimable: str | None = None
    shortfall: str | None = None
    chain_problem: str | None = None
    warnings: list[str]


def status(common: Common) -> None:
    """Show the workspace's earnings, the ledger, the policy, the publisher and the contract.

    Example: teamlore rewards status
    """
    settings, found = common.settings(), Status(warnings=[])
    policy = policy_of(settings)
    # An agent's or a guardian's machine can still read the contract.
    if (is_owner(settings) and has_ledger(settings)) or not (settings.rpc_url and settings.contract_address):
        check_owner(settings)
        _read_store(common, found)
        found.policy = policy_form(policy)
    if settings.rpc_url:
        try:
            _read_chain(settings, found)
        except TeamloreError as error:
            found.chain_problem = error.message
    if common.as_json:
        return show_json(found.to_dict())
    for heading, lines in _sections(found, policy):
        show(plain(heading, "bold"), *lines, "")
    return show_notes(found.warnings, "Warning")


def _read_store(common: Common, found: Status) -> None:
    with common.admin() as admin:
        found.workspace, found.reports = admin.rewards(), admin.spend_counts()
        pages = [admin.spend_reports(kind, max_items=_REPORTS_SHOWN) for kind in (REJECTED, PENDING)]
        found.unconfirmed = [each for page in pages for each in page.reports]
    with treasury_of(common.settings()) as treasury:
        found.ledger = treasury.status()


def _read_chain(settings: Settings, found: Status) -> None:
    settings = bound_to(settings, found.ledger)
    if not settings.contract_address:
        return
    from teamlore_publisher.chain import distributor

    contract = distributor(settings, timeout=LOOK_TIMEOUT)
    with contract.chain:
        state = contract.state_now()
        found.contract = view_of(contract, state)
        found.shortfall = str(shortfall(state, int(found.ledger.total) if found.ledger else 0))
        if refusing := overdrawn(state):
            found.warnings.append(refusing)
        if found.workspace and (address := found.workspace.payout_address):
            try:
                due = claimable(contract, state, proof_for(settings, address))
            except TeamloreError as error:
                if error.code not in (ErrorCode.NOT_FOUND, ErrorCode.STALE):
                    raise
                found.warnings += [error.message] if error.code == ErrorCode.STALE else []
                due = 0
            found.claimable = str(0 if state.paused or refusing else due)


def _sections(found: Status, policy: Policy) -> Iterator[tuple[str, list[str]]]:
    if found.workspace and found.ledger:
        yield f"Workspace {found.workspace.name}", _workspace_lines(found.workspace, found)
        if reasons := _reason_lines(found):
            yield "Latest reports that have not earned", reasons
        yield "Ledger", _ledger_lines(found.ledger)
        yield "Policy", _policy_lines(policy)
    lines = contract_lines(found.contract) if found.contract else []
    if found.contract and int(found.shortfall or 0):
        lines.append(f"  {shortfall_advice(int(found.shortfall or 0), found.contract.symbol)}")
    if found.chain_problem:
        lines.append(f"  Not read: {found.chain_problem}")
    elif not lines and found.ledger and found.ledger.contract:
        lines = [
            f"  {found.ledger.contract} on chain {found.ledger.chain_id}. To read it, set TEAMLORE_RPC_URL."
        ]
    yield (
        "Contract",
        lines or ["  None, so earnings are settled but cannot be claimed. See: teamlore rewards deploy"],
    )


def _workspace_lines(earner: WorkspaceRewards, found: Status) -> list[str]:
    def layer(earned: LayerEarnings, units: str, unsettled: str) -> str:
        waiting = f" ({unsettled} not yet settled)" if earned.unsettled_units else ""
        carried = f", and {tokens(earned.carried)} carried forward" if int(earned.carried) else ""
        return f"{units}{waiting}; {tokens(earned.paid)} settled{carried}"

    memory, spend = earner.memory, earner.spend
    confirmed = f"{format_dollars(spend.units)} confirmed"
    due = found.claimable and found.contract and tokens(found.claimable, found.contract.symbol)
    return facts(
        {
            "Enrolled": "yes" if earner.enrolled else "no. To let it earn: teamlore rewards enrol",
            "Paid at": earner.payout_address or "no address yet",
            "Held": f"{tokens(earner.held)}, for its payout address" if int(earner.held) else None,
            "Memory": layer(memory, counted(memory.units, "credit"), f"{memory.unsettled_units:,}"),
            "Spend": layer(spend, confirmed, format_dollars(spend.unsettled_units)),
            "Reports": _reports_line(found.reports),
            "Claimable": f"{due} now" if due else None,
        }
    )


def _reports_line(counts: SpendCounts | None) -> str | None:
    if not counts or not (counts.confirmed or counts.pending or counts.rejected):
        return None
    line = f"{counts.confirmed:,} confirmed, {counts.pending:,} pending, {counts.rejected:,} rejected"
    return f"{line}. {counts.waiting_for}" if counts.waiting_for else line


def _reason_lines(found: Status) -> list[str]:
    """What holds up all the pending ones is said beside their count."""
    said = found.reports and found.reports.waiting_for
    return [
        f"  {report.generation_id} is {report.status}. {report.reason}"
        for report in found.unconfirmed or ()
        if report.reason and report.reason != said
    ]


def _ledger_lines(ledger: LedgerStatus) -> list[str]:
    report, addresses = ledger.publisher, counted(ledger.addresses, "address", "addresses")
    held = f", and {tokens(ledger.held)} held" if int(ledger.held) else ""
    return facts(
        {
            "Enrolled": counted(ledger.enrolled_workspaces, "workspace"),
            "Settled": f"{tokens(ledger.total)} to {addresses}{held}",
            "Until": when(ledger.settled_until) or None,
            "Root": ledger.latest_root,
            "Publisher": f"{_ago(report.at)}: {report.message}" if report else "has not run",
        }
    )


def _policy_lines(policy: Policy) -> list[str]:
    for_a_dollar, days = policy.spend_rate * MICROS, policy.carry_seconds // DAY
    rest = f"the rest carries forward for {counted(days, 'day')}" if days else "the rest is not paid"
    return facts(
        {
            "Memory": f"{tokens(policy.memory_rate)} a credit, under {tokens(policy.memory_daily)} a day",
            "Spend": f"{tokens(for_a_dollar)} a dollar, under {tokens(policy.spend_daily)} a day",
            "Period": f"{policy.period_seconds:,} s",
            "Cap": f"{policy.cap_basis_points / 100:g}% of a period's ceiling for one earner; {rest}",
        }
    )


def _ago(moment: datetime) -> str:
    seconds = max(int((system_clock() - moment).total_seconds()), 0)
    for unit, length in (("days", DAY), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:,} {unit} ago"
    return f"{seconds} s ago"
