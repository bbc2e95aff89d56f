"""`teamlore conflicts` and `teamlore resolve`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from teamlore_cli import options
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json
from teamlore_cli.rendering import conflict_panel

if TYPE_CHECKING:
    from teamlore import Memory


def conflicts(
    common: Common,
    status: Annotated[
        Literal["open", "resolved", "converged", "retired", "all"], typer.Option(help="Which ones.")
    ] = "open",
    topic: options.Topic = None,
    project: options.Project = None,
    agent: options.Agent = None,
) -> None:
    """List the disagreements that wait for a person, with their sides next to each other.

    Example: teamlore conflicts --status all
    """
    with common.memory(agent) as memory:
        found = memory.conflicts(status, topic=topic, project=project)
    if common.as_json:
        return show_json({"conflicts": [conflict.to_dict() for conflict in found], "total": len(found)})
    if not found:
        return show("No conflicts." if status == "all" else f"No {status} conflicts.")
    show(*map(conflict_panel, found))
    if first := next((conflict for conflict in found if conflict.status == "open"), None):
        side = "VERSION_ID" if first.kind == "edit" else "RECORD"
        command = f'teamlore resolve {first.id} --choose {side} --rationale "why"'
        show(f"To settle one: {command} --expected-revision {first.revision}")
    return None


def resolve(
    common: Common,
    conflict: Annotated[str, typer.Argument(help="The conflict's id.")],
    rationale: Annotated[str, typer.Option(metavar="TEXT", help="Why. Recall shows it beside the answer.")],
    choose: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The side that is right: a record's id, or in an edit conflict a version's."
        ),
    ] = None,
    chosen_version: Annotated[
        int | None, typer.Option(metavar="N", help="The version of it that you read.")
    ] = None,
    expected_revision: Annotated[
        int | None, typer.Option(metavar="N", help="Refuse if the sides have changed since this revision.")
    ] = None,
    outcome: Annotated[Literal["both", "neither"] | None, typer.Option(help="Instead of --choose.")] = None,
    idempotency_key: options.IdempotencyKey = None,
    agent: options.Agent = None,
) -> None:
    """Settle a conflict. An agent without the resolve grant only proposes.

    Example: teamlore resolve con_q2m5n6p4r2stk3x7 --choose rec_k3x7q2m5n6p4r2st --rationale "We run it"
    """
    if (choose is None) == (outcome is None):
        raise typer.BadParameter("give either --choose or --outcome", param_hint="--choose")
    with common.memory(agent) as memory:
        is_version = choose is not None and _is_a_version(memory, conflict, choose)
        result = memory.resolve(
            conflict,
            rationale=rationale,
            chosen_record_id=None if is_version else choose,
            chosen_version_id=choose if is_version else None,
            chosen_version=chosen_version,
            outcome=outcome,
            expected_revision=expected_revision,
            idempotency_key=idempotency_key,
        )
    if common.as_json:
        return show_json(result.to_dict())
    verdict = "Proposed. It stays open until a person settles it." if result.proposed else "Settled."
    return show(conflict_panel(result.conflict), verdict)


def _is_a_version(memory: "Memory", conflict: str, id: str) -> bool:
    """An import keeps ids of any shape, and only the conflict can tell what one of those names."""
    if id.startswith(("ver_", "rec_")):
        return id.startswith("ver_")
    return any(side.version_id == id for side in memory.inspect(conflict_id=conflict).conflicts[0].sides)
