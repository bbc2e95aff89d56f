"""Usage reports are stored once, as pending."""

from sqlalchemy import select

from teamlore.store.ledger_tables import usage_reports
from tests.memory.replies import refusal


def reports(*ids):
    return [{"generation_id": id} for id in ids]


def test_a_report_is_stored_as_pending_under_its_caller(planner, database):
    report = {"generationId": "gen-1", "model": "m", "reportedTokens": "12", "reportedCostMicros": 2**40}
    reply = planner.call("usage", {"reports": [report]})
    assert (reply["accepted"], reply["duplicates"], reply["rejected"]) == (1, [], [])
    with database.read() as connection:
        row = connection.execute(select(usage_reports)).one()
    assert (row.status, row.provider, row.reported_tokens) == ("pending", "openrouter", 12)
    assert (row.reported_cost_micros, row.agent_id) == (2**40, planner.inspect().overview.caller.agent_id)


def test_a_generation_counts_once_in_a_workspace_and_blocks_no_other(planner, builder, memory_of):
    first = planner.report_usage(reports("gen-1", "gen-1"))
    second = builder.report_usage(reports("gen-1", "gen-2"))
    assert [(reply.accepted, reply.duplicates) for reply in (first, second)] == [(1, ["gen-1"])] * 2
    assert memory_of("planner", workspace="other").report_usage(reports("gen-1")).accepted == 1


def test_a_bad_report_is_rejected_and_the_rest_are_kept(planner):
    bad = [{"generation_id": "gen-2", "provider": "unknown"}, *reports("../keys", "sk-" + "or-" + "a1" * 16)]
    reply = planner.report_usage([*bad, *reports("gen-1")])
    assert (reply.accepted, len(reply.rejected)) == (1, 3)
    assert [entry.generation_id for entry in reply.rejected] == ["gen-2", "../keys", "[redacted]"]


def test_a_keyed_retry_gets_the_first_answer(planner):
    first, retry = (planner.report_usage(reports("gen-1"), idempotency_key="k") for _ in range(2))
    assert retry == first.model_copy(update={"replayed": True})
    refusal("IDEMPOTENCY_MISMATCH", planner.report_usage, reports("gen-2"), idempotency_key="k")
