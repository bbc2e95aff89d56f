"""`teamlore add` and `teamlore forget`."""

import sys
from typing import Annotated, Any

import typer

from teamlore.contract import limits
from teamlore_cli import options
from teamlore_cli.options import Common, listed
from teamlore_cli.output import show, show_json, show_notes
from teamlore_cli.prompts import on_a_terminal


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


def add(
    common: Common,
    text: Annotated[str | None, typer.Argument(help="What to remember; - reads standard input.")] = None,
    topic: Annotated[str | None, _option("--topic", "TOPIC", "Its subject. Default: general.")] = None,
    type: Annotated[
        str | None, _option("--type", "TYPE", "fact (default), decision, result, hypothesis or message.")
    ] = None,
    fact: Annotated[
        str | None, _option("--fact", "KEY=VALUE", "Name a fact, so that conflicts show.")
    ] = None,
    fact_context: Annotated[str | None, _option("--fact-context", "TEXT", "Where the fact holds.")] = None,
    project: Annotated[str | None, _option("--project", "NAME", "Its project; * for none.")] = None,
    tag: Annotated[list[str] | None, _option("--tag", "TAG", "A label. Repeatable.")] = None,
    source: Annotated[str | None, _option("--source", "TEXT", "The evidence: a file, URL or test.")] = None,
    scope: Annotated[str | None, _option("--scope", "SCOPE", "workspace (default) or private.")] = None,
    confidence: Annotated[float | None, _option("--confidence", "0..1", "How sure you are.")] = None,
    occurred_at: Annotated[str | None, _option("--occurred-at", "TIME", "When it happened.")] = None,
    expires_at: Annotated[str | None, _option("--expires-at", "TIME", "When recall drops it.")] = None,
    link: Annotated[
        list[str] | None, _option("--link", "KIND=RECORD", "Such as updates=rec_... Repeatable.")
    ] = None,
    corrects: Annotated[str | None, _option("--corrects", "RECORD", "Write a new version of it.")] = None,
    expected_version: Annotated[
        int | None, _option("--expected-version", "N", "Refuse unless this version is current.")
    ] = None,
    clear: Annotated[list[str] | None, _option("--clear", "FIELD", "Empty it in a correction.")] = None,
    idempotency_key: options.IdempotencyKey = None,
    agent: options.Agent = None,
) -> None:
    """Write a record, or correct one.

    Example: teamlore add "We queue jobs in Redis" --type decision --fact queue.backend=Redis
    """
    if text is None and corrects is None:
        raise typer.BadParameter("give the text to remember", param_hint="TEXT")
    if text == "-":
        text = _standard_input()
    fact_key, fact_value = _pair(fact, "--fact", "KEY=VALUE") if fact else (None, None)
    links = [_pair(given, "--link", "KIND=RECORD") for given in link or ()]
    arguments: dict[str, Any] = {"type": type, "scope": scope}
    with common.memory(agent) as memory:
        result = memory.add(
            text,
            topic=topic,
            project=project,
            tags=listed(tag),
            source=source,
            confidence=confidence,
            occurred_at=occurred_at,
            expires_at=expires_at,
            fact_key=fact_key,
            fact_value=fact_value,
            fact_context=fact_context,
            links=[{"kind": kind, "record_id": record_id} for kind, record_id in links],
            corrects_record_id=corrects,
            expected_version=expected_version,
            clear=listed(clear),
            idempotency_key=idempotency_key,
            **arguments,
        )
    if common.as_json:
        return show_json(result.to_dict())
    from teamlore_cli.rendering import conflict_panel

    if not result.forgotten:
        verb = "Already stored as" if result.replayed else "Stored"
        show(f"{verb} {result.record_id}, version {result.version}.")
    show(*map(conflict_panel, result.conflicts))
    if result.duplicate_of:
        show_notes([f"{result.duplicate_of} says the same; recall shows them as one."])
    if result.similar_fact_keys:
        show_notes([f"Similar fact keys are in use: {', '.join(result.similar_fact_keys)}."])
    return show_notes(result.warnings, "Warning")


def forget(
    common: Common,
    record: Annotated[str | None, typer.Argument(metavar="ID", help="The record to erase.")] = None,
    topic: Annotated[
        str | None,
        _option(
            "--topic", "TOPIC", "Erase this topic instead: everyone's records, unless you act as an agent."
        ),
    ] = None,
    project: Annotated[
        str | None, _option("--project", "NAME", "With --topic: only there; * for all.")
    ] = None,
    reason: Annotated[str | None, _option("--reason", "TEXT", "Kept on the tombstone.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="With --topic: do not ask first on a terminal.")] = False,
    idempotency_key: options.IdempotencyKey = None,
    agent: options.Agent = None,
) -> None:
    """Erase a record with all its versions. It cannot be undone.

    Example: teamlore forget rec_k3x7q2m5n6p4r2st --reason "held a customer's address"
    """
    if (record is None) == (topic is None):
        raise typer.BadParameter("give either a record's id or --topic", param_hint="ID")
    with common.memory(agent) as memory:
        if topic and not yes and on_a_terminal():
            held = memory.inspect(topic=topic, project=project, max_items=0).total
            typer.confirm(f"Erase up to {held:,} records of this topic for good?", abort=True, err=True)
        result = memory.forget(
            record, topic=topic, project=project, reason=reason, idempotency_key=idempotency_key
        )
    if common.as_json:
        return show_json(result.to_dict())
    if result.replayed:
        show("It was already forgotten.")
    else:
        show(f"Forgotten. Records: {result.deleted_records}. Versions: {result.deleted_versions}.")
    return show_notes([*(f"The conflict {id} is retired." for id in result.retired_conflicts), *result.notes])


def _pair(given: str, flag: str, shape: str) -> tuple[str, str]:
    name, _, value = given.partition("=")
    if not (name.strip() and value.strip()):
        raise typer.BadParameter(f"write it as {shape}", param_hint=flag)
    return name, value


def _standard_input() -> str:
    # Enough to be past the limit in any script, without reading an endless pipe.
    data = sys.stdin.buffer.read(4 * limits.TEXT + 8)
    return data.decode("utf-8-sig", "surrogateescape").removesuffix("\n").removesuffix("\r")
