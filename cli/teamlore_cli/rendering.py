"""Items, conflicts and records, laid out for a terminal."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from teamlore.contract.views import (
    Conflict,
    Item,
    Overview,
    Proposal,
    Record,
    Ref,
    Resolution,
    Side,
    Step,
    Suggestion,
)
from teamlore.wording import when
from teamlore_cli.output import plain

_STATUS_STYLES = {
    "current": "green",
    "disputed": "bold red",
    "open": "bold red",
    "resolved": "green",
    "converged": "green",
}
_SIDES_ABREAST = 3
_OVERVIEW_ENTRIES = 20


def table(*headings: str, whole: Sequence[str] = ()) -> Table:
    """The columns named in `whole` are never wrapped, because people copy them."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for heading in headings:
        made.add_column(heading, no_wrap=heading in whole, overflow="fold")
    return made


def facts(named: Mapping[str, str | None]) -> list[str]:
    """A line for each that has a value. A table would fold an address or a hash that is to be copied."""
    return [f"  {name:<12}{value}" for name, value in named.items() if value]


def status(word: str) -> Text:
    return plain(word, _STATUS_STYLES.get(word, "yellow"))


def _lines(*lines: Text | None) -> Text:
    return Text("\n", overflow="fold").join(line for line in lines if line)


def _fact(key: str | None, value: str | None, context: str | None) -> Text | None:
    return plain(f"{key} = {value}" + (f" ({context})" if context else ""), "cyan") if key else None


def _signature(of: Ref | Record) -> Text:
    name = f"{of.claimed_author} via {of.agent_name}" if of.claimed_author else of.agent_name
    return plain(f"{name} v{of.version}")


def _author(ref: Ref) -> Text:
    return _lines(_signature(ref), plain(ref.record_id, "dim"))


def _choice(ruling: Proposal | Resolution) -> str:
    return ruling.chosen_version_id or ruling.chosen_record_id or ruling.outcome


def _model_made(model: str | None) -> Text | None:
    return plain(f"Model-made, by {model}", "yellow") if model else None


def items_table(items: Iterable[Item]) -> Table:
    made = table("Status", "Memory", "Author", whole=["Status"])
    made.columns[2].min_width, made.columns[2].max_width = 20, 32
    made.leading = 1
    for item in items:
        ruling = item.resolution
        times = ", again ".join(
            dict.fromkeys(filter(None, map(when, (item.occurred_at, item.last_occurred_at))))
        )
        about = [item.type, item.topic, item.project, times, item.refs[0].source]
        updates = ", ".join(f"{ref.record_id} ({ref.agent_name})" for ref in item.updated_by or ())
        made.add_row(
            status(item.status),
            _lines(
                plain(item.text),
                _model_made(item.model_made),
                _fact(item.fact_key, item.fact_value, item.fact_context),
                plain(f"Settled by {ruling.decided_by}: {ruling.rationale}", "magenta") if ruling else None,
                plain(f"Updated by {updates}", "magenta") if updates else None,
                plain(" · ".join(filter(None, about)), "dim"),
            ),
            _lines(*map(_author, item.refs)),
        )
    return made


def digest_table(items: Iterable[Item]) -> Table:
    """Each statement with its action in bold, beside the versions that it cites."""
    made = table("Status", "Statement", "Sources", whole=["Status"])
    made.columns[2].min_width = 20
    for item in items:
        said = plain(item.text)
        after = len(item.subject or "") if said.plain.startswith(item.subject or "") else 0
        if item.action and (start := said.plain.find(item.action, after)) >= 0:
            said.stylize("bold", start, start + len(item.action))
        ruling = item.resolution
        made.add_row(
            status(item.status),
            _lines(
                said,
                _model_made(item.model_made),
                _fact(item.fact_key, item.fact_value, item.fact_context),
                plain(f"Settled by {ruling.decided_by}: {ruling.rationale}", "magenta") if ruling else None,
                plain(when(item.occurred_at), "dim"),
            ),
            _lines(*map(_author, item.refs)),
        )
    return made


def trail_table(steps: Iterable[Step]) -> Table:
    made = table("When", "Memory", "Record", whole=["When"])
    made.columns[2].min_width, made.columns[2].max_width = 20, 32
    made.leading = 1
    for step in steps:
        made.add_row(
            _lines(
                plain(f"{step.occurred_at:%Y-%m-%d}"),
                plain(f"{step.occurred_at:%H:%M} UTC"),
                status(step.status),
            ),
            _lines(
                plain(step.text),
                _fact(step.fact_key, step.fact_value, step.fact_context),
                plain(step.reason, "magenta"),
                plain(" · ".join(filter(None, [step.type, step.topic, step.project])), "dim"),
            ),
            _author(step.refs[0]),
        )
    return made


def conflict_panel(conflict: Conflict) -> Panel:
    """The sides next to each other, with the proposals and the resolution below."""
    abreast = min(len(conflict.sides), _SIDES_ABREAST)
    sides = Table(box=box.MINIMAL, show_header=False, show_edge=False, expand=True, show_lines=True)
    for _ in range(abreast):
        sides.add_column(ratio=1, overflow="fold")
    for start in range(0, len(conflict.sides), _SIDES_ABREAST):
        sides.add_row(*map(_side, conflict.sides[start : start + _SIDES_ABREAST]))
    below = [
        plain(f"{p.agent_name} proposes {_choice(p)}: {p.rationale}", "magenta") for p in conflict.proposals
    ]
    if conflict.side_count:
        below.insert(0, plain(f"Showing {len(conflict.sides)} of {conflict.side_count} sides.", "dim"))
    if conflict.differs_in:
        below.insert(0, plain(f"They differ in: {', '.join(conflict.differs_in)}.", "dim"))
    if ruling := conflict.resolution:
        below.append(plain(f"{ruling.decided_by} chose {_choice(ruling)}: {ruling.rationale}", "green"))
    fact = " ".join(filter(None, [conflict.fact_key or "(forgotten)", conflict.fact_context]))
    if conflict.kind == "edit":
        fact = " of ".join(["Simultaneous corrections", *(side.record_id for side in conflict.sides[:1])])
    return Panel(
        Group(sides, *([Text(), *below] if below else [])),
        title=Text.assemble(plain(fact, "bold"), " · ", status(conflict.status)),
        title_align="left",
        subtitle=plain(f"{conflict.id} · revision {conflict.revision}"),
        subtitle_align="left",
        border_style="red" if conflict.status == "open" else "dim",
    )


def _side(side: Side) -> Text:
    # A side of an edit conflict need not name a fact.
    value = side.value or ("" if side.version_id and (side.text or side.truncated) else "(forgotten)")
    return _lines(
        plain(value, "bold cyan"),
        plain(side.text),
        plain(f"Source: {side.source}", "dim") if side.source else None,
        plain(f"{side.agent_name} v{side.version}"),
        plain(side.version_id or side.record_id, "dim"),
    )


def records_table(records: Iterable[Record]) -> Table:
    made = table("Record", "Status", "Memory", "Author", whole=["Record", "Status"])
    for record in records:
        made.add_row(
            plain(record.record_id, "dim"),
            status(record.status),
            _lines(
                plain(record.text if len(record.text) <= 200 else record.text[:199] + "…"),
                _fact(record.fact_key, record.fact_value, record.fact_context),
                plain(f"{record.type} · {record.topic}", "dim") if record.topic else None,
            ),
            _signature(record),
        )
    return made


def record_in_full(record: Record) -> RenderableType:
    facts = {
        "Record": record.record_id,
        "Status": record.status,
        "Type": record.type,
        "Topic": record.topic,
        "Project": record.project,
        "Scope": record.scope,
        "Tags": ", ".join(record.tags),
        "Source": record.source,
        "Claimed author": record.claimed_author,
        "Confidence": record.confidence,
        "Occurred": when(record.occurred_at),
        "Expires": when(record.expires_at),
        "Forgotten": " ".join(
            filter(None, [when(record.deleted_at), record.deleted_by, record.delete_reason])
        ),
        "Links to": "\n".join(f"{link.kind} {link.record_id} {link.note or ''}" for link in record.links_out),
        "Linked from": "\n".join(
            f"{link.record_id} {link.kind} {link.note or ''}" for link in record.links_in
        ),
    }
    history = table("Version", "Author", "Stored", "Text", whole=["Version"])
    numbers = Counter(version.version for version in record.versions)
    for version in record.versions:
        said = _lines(plain(version.text), _fact(version.fact_key, version.fact_value, version.fact_context))
        label = f"{version.version} {version.version_id}" if numbers[version.version] > 1 else version.version
        history.add_row(plain(label), plain(version.agent_name), when(version.created_at), said)
    suggested = [Text(), _suggestions(record.suggestions)] if record.suggestions else []
    return Group(_labelled(facts), Text(), history, *suggested)


def _suggestions(suggestions: Iterable[Suggestion]) -> RenderableType:
    made = table("Kind", "Suggestion", "Model", whole=["Kind"])
    for suggestion in suggestions:
        other = " ".join(filter(None, [suggestion.link_kind, suggestion.record_id]))
        made.add_row(
            plain(suggestion.kind),
            _lines(plain(other, "cyan"), plain(suggestion.text)),
            plain(suggestion.model_made),
        )
    return Group(plain("Model-made suggestions, which are no part of the record:", "yellow"), made)


def overview_summary(overview: Overview) -> RenderableType:
    def counted(pairs: Sequence[tuple[str, int]]) -> str:
        more = ", …" if len(pairs) > _OVERVIEW_ENTRIES else ""
        return ", ".join(f"{name} ({count})" for name, count in pairs[:_OVERVIEW_ENTRIES]) + more

    return _labelled(
        {
            "Workspace": overview.workspace.name,
            "You": f"{overview.caller.name} ({overview.caller.role})",
            "Records": overview.records,
            "Open conflicts": overview.open_conflicts,
            "Topics": counted([(entry.topic, entry.count) for entry in overview.topics]),
            "Fact keys": counted([(entry.fact_key, entry.count) for entry in overview.fact_keys]),
            "Authors": counted([(entry.agent_name, entry.count) for entry in overview.authors]),
        }
    )


def _labelled(facts: Mapping[str, object]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in facts.items():
        if value not in (None, ""):
            grid.add_row(label, plain(value))
    return grid
