"""The export for reading. Nothing that was stored can become markup in it."""

import html
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import TextIO

from teamlore.contract.results import ExportedConflict, ExportedSide, ExportResult
from teamlore.contract.views import Proposal, Resolution, Version
from teamlore.formats.controls import without_controls
from teamlore.formats.current import current_versions
from teamlore.wording import when

# The last three keep renderers from making links of bare addresses.
_MARKUP = re.compile(r"[][\\`*~|#${}@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(?=[-+=:])|(?<=\d)(?=[.)](?:\s|$))")


def write(export: ExportResult, out: TextIO) -> None:
    """Conflicts first, then the current records by topic."""
    out.write("# Teamlore memory\n")
    for paragraph in _paragraphs(export):
        out.write(f"\n{paragraph}\n")


def _paragraphs(export: ExportResult) -> Iterator[str]:
    records = current_versions(export)
    conflicts = {
        title: [conflict for conflict in export.conflicts if conflict.status == status]
        for title, status in (("Open conflicts", "open"), ("Resolved conflicts", "resolved"))
    }
    yield f"Records: {len(records):,}. Open conflicts: {len(conflicts['Open conflicts']):,}."
    if export.next_cursor:
        yield "This is only one page of the export."
    texts = {(version.record_id, version.version_id): version.text for version in export.records}
    for title, listed in conflicts.items():
        if listed:
            yield f"## {title}"
        for conflict in listed:
            yield from _conflict(conflict, texts)
    for topic, group in groupby(records, key=lambda pair: pair[0].topic):
        yield f"## Topic: {_inline(topic or 'general')}"
        for version, status in group:
            yield _quote(version.text)
            yield "\n".join(f"- {line}" for line in _about(version, status))


def _about(version: Version, status: str) -> Iterator[str]:
    mark = "" if status == "current" else f"**{status.capitalize()}.** "
    claimed = f" (said to be from {_inline(version.claimed_author)})" if version.claimed_author else ""
    yield (
        f"{mark}{_inline((version.type or 'fact').capitalize())} by {_inline(version.agent_name)}{claimed}, "
        f"{when(version.occurred_at or version.created_at)}; "
        f"{_inline(version.record_id)} version {version.version}"
    )
    fact = version.fact_key and f"{_key(version.fact_key, version.fact_context)} = {version.fact_value or ''}"
    details = {
        "Fact": fact,
        "Scope": version.scope if version.scope != "workspace" else None,
        "Project": version.project,
        "Tags": ", ".join(version.tags),
        "Source": version.source,
        "Confidence": None if version.confidence is None else f"{version.confidence:g}",
        "Expires": version.expires_at and when(version.expires_at),
    }
    yield from (f"{label}: {_inline(value)}" for label, value in details.items() if value)


def _conflict(conflict: ExportedConflict, texts: Mapping[tuple[str, str], str]) -> Iterator[str]:
    is_edit = conflict.kind == "edit"

    def line(side: ExportedSide) -> str:
        where = f"{side.record_id} version {side.version}" + f", {side.version_id}" * is_edit
        said = texts.get((side.record_id, side.version_id), "(not in this export)") if is_edit else side.value
        return (
            f"{'Correction' if is_edit else 'Value'} from {_inline(side.agent_name)} "
            f"({_inline(where)}{', overruled' * side.overruled}): {_inline(said) or '(forgotten)'}"
        )

    fact = _key(conflict.fact_key, conflict.fact_context) or "Forgotten fact"
    yield f"### {'Simultaneous corrections' if is_edit else _inline(fact)}"
    yield f"Conflict {_inline(conflict.id)}, found {when(conflict.detected_at)}."
    lines = [line(side) for side in conflict.sides if side.left_at is None or conflict.status != "open"]
    lines += [f"Proposed by {_inline(each.agent_name)}: {_ruling(each)}" for each in conflict.proposals]
    if resolution := conflict.resolution:
        lines.append(f"**Resolved** by {_inline(resolution.decided_by)}: {_ruling(resolution)}")
    yield "\n".join(f"- {line}" for line in lines)


def _ruling(ruling: Proposal | Resolution) -> str:
    choice = ruling.chosen_version_id or ruling.chosen_record_id or ruling.outcome
    return _inline(f"{choice}. {ruling.rationale}")


def _key(key: str, context: str | None) -> str:
    return f"{key} ({context})" if context else key


def _escaped(text: str) -> str:
    # Entities for < and &, because not every renderer knows a backslash before them.
    return html.escape(_MARKUP.sub(r"\\\g<0>", without_controls(text)), quote=False)


def _inline(text: str) -> str:
    return " ".join(_escaped(text).split())


def _quote(text: str) -> str:
    lines = []
    for line in text.replace("\r\n", "\n").strip("\n").split("\n"):
        words = line.lstrip(" \t")
        indent = "&nbsp;" * len(line[: len(line) - len(words)].expandtabs(4)) if words else ""
        lines.append(f"> {indent}" + _BLOCK_START.sub(r"\\", _escaped(words), count=1))
    # Two spaces keep a line break.
    return "  \n".join(lines)
