"""What the clients were told, against an export and the store's files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from faults.findings import Finding, Json, Kind
from faults.workload import Write, mark_of


class Held:
    """An export of the whole workspace, for looking things up."""

    def __init__(self, export: Json) -> None:
        self.places: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self.current = [row for row in export["records"] if row.get("text") and row["isCurrent"]]
        self.tombstones = {row["recordId"] for row in export["records"] if row.get("deletedAt")}
        self.conflicts = {conflict["id"]: conflict for conflict in export["conflicts"]}
        for row in export["records"]:
            if row.get("text"):
                self.places[row["text"]].append((row["recordId"], row["version"]))

    def shows(self, write: Write) -> bool:
        """Whether any of the write has happened."""
        if write.operation == "resolve":
            return "resolution" in self.conflicts.get(write.arguments["conflictId"], {})
        return bool(self.tombstones.intersection(write.targets) or self.places.keys() & write.texts)


def check(writes: Sequence[Write], held: Held) -> Iterator[Finding]:
    """`writes` are all that were ever sent to the workspace."""
    asked_away = {record for write in writes for record in write.targets}
    erased = _erased(writes)
    for write in writes:
        if write.operation == "forget":
            yield from _forget(write, held)
        elif write.operation == "resolve":
            yield from _resolution(write, held)
        else:
            yield from _versions(write, held, erased, asked_away & held.tombstones)
    for said in held.places.keys() - {said for write in writes for said in write.texts}:
        yield Finding(Kind.WRONG, f"nobody wrote {said[:60]!r}")
    yield from _conflicts(held)


def check_files(writes: Sequence[Write], files: Iterable[tuple[str, bytes]]) -> Iterator[Finding]:
    """No file may hold the mark of a text whose forget was confirmed."""
    erased = _erased(writes)
    marks = [mark_of(said) for write in writes for said, (id, _) in _promised(write) if id in erased]
    for name, content in files if marks else ():
        if found := [mark for mark in marks if mark.encode() in content]:
            yield Finding(Kind.NOT_FORGOTTEN, f"{name} still holds {found[:3]}")


def _erased(writes: Sequence[Write]) -> set[str]:
    return {record for write in writes if write.reply for record in write.targets}


def _promised(write: Write) -> list[tuple[str, tuple[str, int]]]:
    """Each text with the record and version that the reply gave it. A long reply lists only the first."""
    reply = write.reply or {}
    if "recordId" in reply:
        return [(write.texts[0], (reply["recordId"], reply["version"]))]
    return [(said, (id, 1)) for said, id in zip(write.texts, reply.get("recordIds", ()), strict=False)]


def _versions(write: Write, held: Held, erased: set[str], gone: set[str]) -> Iterator[Finding]:
    promised, texts = dict(_promised(write)), write.texts
    for said in texts:
        places, place = held.places.get(said, []), promised.get(said)
        name = f"the {write.kind} {mark_of(said)}"
        if len(places) > 1:
            yield Finding(Kind.REPEATED, f"{name} is there {len(places)} times: {places}")
        elif place and place[0] in erased | gone:
            if places:
                yield Finding(Kind.NOT_FORGOTTEN, f"{name} is still there: {places}")
        elif write.reply and (not places or place not in (None, *places)):
            yield Finding(Kind.LOST, f"{name} was confirmed as {place}, and is at {places}")
    if write.reply is None and 0 < (there := len(held.places.keys() & texts)) < len(texts):
        yield Finding(Kind.HALF_APPLIED, f"{there} of an import's {len(texts)} records are there")


def _forget(write: Write, held: Held) -> Iterator[Finding]:
    left = set(write.targets) - held.tombstones
    if left and write.reply:
        yield Finding(Kind.NOT_FORGOTTEN, f"a confirmed forget left no tombstone for {sorted(left)}")
    elif left and held.shows(write):
        yield Finding(Kind.HALF_APPLIED, f"a forget took some of its records, and left {sorted(left)}")


def _resolution(write: Write, held: Held) -> Iterator[Finding]:
    id = write.arguments["conflictId"]
    conflict = held.conflicts.get(id, {})
    resolution = conflict.get("resolution", {})
    as_asked = all(resolution.get(name) == write.arguments[name] for name in ("rationale", "chosenRecordId"))
    if write.reply and not as_asked:
        yield Finding(Kind.LOST, f"the confirmed resolution of {id} is not there")
    if conflict.get("proposals"):
        yield Finding(Kind.REPEATED, f"{id} has a second ruling")


def _conflicts(held: Held) -> Iterator[Finding]:
    """Values that differ have a conflict, and a conflict's status is borne out."""
    values, judged = defaultdict(set), set()
    for row in held.current:
        if "factKey" in row:
            values[row["factKey"]].add(row["factValue"])
    for id, conflict in held.conflicts.items():
        key, status = conflict.get("factKey"), conflict["status"]
        if status in ("open", "resolved"):
            judged.add(key)
        if (status == "resolved") != ("resolution" in conflict):
            yield Finding(Kind.HALF_APPLIED, f"{id} is {status}, which its ruling does not bear out")
        if status == "open" and len(values.get(key, ())) < 2:
            yield Finding(Kind.HALF_APPLIED, f"{id} is open, though its sides no longer differ")
    for key in {key for key, stated in values.items() if len(stated) > 1} - judged:
        yield Finding(Kind.HALF_APPLIED, f"two values of {key} have no conflict")
