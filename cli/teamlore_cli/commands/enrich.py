"""`teamlore enrich`."""

from typing import TYPE_CHECKING, Annotated

import typer

from teamlore.wording import counted
from teamlore_cli import options
from teamlore_cli.options import Common
from teamlore_cli.output import progress_bar, show, show_json, show_notes, tell

if TYPE_CHECKING:
    from teamlore.enrichment.results import EnrichResult

_KINDS = {
    "tag": "tags",
    "summary": "summaries",
    "fact": "fact keys",
    "link": "links",
    "contradiction": "possible contradictions",
    "gist": "statements for digests",
}
_TO_ACT = (
    "No record was changed. teamlore inspect RECORD shows its suggestions. To take one, write it yourself: "
    "teamlore add --corrects RECORD with --fact, --tag or --link (the last two replace the whole list)."
)
_TO_SETTLE = (
    "These are a model's guesses, and not conflicts. Correct or forget the record that is wrong, "
    "or open a conflict by giving both one fact key: teamlore add --corrects RECORD --fact KEY=VALUE"
)


def enrich(
    common: Common,
    topic: options.Topic = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be sent, and where.")] = False,
) -> None:
    """Have the language model in TEAMLORE_LLM suggest tags, summaries, links, fact keys and contradictions.

    It changes no record, and sends no private one. Exits with 1 if the model failed on any.

    Example: teamlore enrich --topic checkout
    """
    from teamlore.access.identities import require_owner

    require_owner(common.settings(), "send a workspace's records to a language model")
    with common.admin() as admin:
        result = admin.enrich(topic, dry_run=True)
        if result.waiting and not dry_run:
            tell(f"Sending {_what_goes(result)}")
            with progress_bar() as progress:
                result = admin.enrich(topic, progress=progress)
    if common.as_json:
        show_json(result.to_dict())
    else:
        _report(result, dry_run)
    if result.failed:
        raise typer.Exit(1)


def _what_goes(plan: "EnrichResult") -> str:
    records = counted(plan.waiting, "record")
    messages = f" (conversation messages: {plan.waiting_messages:,})" if plan.waiting_messages else ""
    compared = ", with the nearest shared records," if plan.waiting > plan.waiting_messages else ""
    return (
        f"the text of {records}{messages}{compared} to {plan.model} at {plan.destination}. "
        f"Private records are not sent: {plan.private:,}."
    )


def _report(result: "EnrichResult", dry_run: bool) -> None:
    if dry_run and result.waiting:
        show(f"Would send {_what_goes(result)}")
    elif result.enriched:
        made = ", ".join(
            f"{name} {result.suggested[k]:,}" for k, name in _KINDS.items() if k in result.suggested
        )
        dropped = f" Dropped by the checks: {result.dropped:,}." if result.dropped else ""
        show(f"Records enriched: {result.enriched:,}. Model-made: {made or 'nothing'}.{dropped}", _TO_ACT)
    elif not result.failed:
        show(f"Nothing waits to be enriched. Private records, which are never sent: {result.private:,}.")
    if result.contradictions:
        show("", f"Possible contradictions: {result.contradiction_count:,}.")
        for pair in result.contradictions:
            show(f'  {pair.record_id} "{pair.quote}" against {pair.other_record_id} "{pair.other_quote}"')
        show(_TO_SETTLE)
    if result.problem:
        left = f"Nothing was lost. Records that still wait: {result.waiting:,}. Run it again to go on."
        show_notes([f"{result.problem} {left}"], "Failed")
