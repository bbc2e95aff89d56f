"""What an agent writes, and its own account of what it was told."""

import copy
import random
from dataclasses import dataclass, field

from faults.findings import Json

KINDS = ("add", "correct", "resolve", "forget", "dispute", "import", "forget topic", "fact")
_NEEDS = {
    "correct": "add",
    "forget": "add",
    "resolve": "dispute",
    "dispute": "fact",
    "forget topic": "import",
}
_CONSONANTS = "bcdfghjkmnpqrtvwxz"
"""No stemmer shortens a word of these, so a file that holds a text's terms holds its mark."""


@dataclass
class Write:
    """Until it has a `reply` it is in doubt, and may have happened or not. `targets` are a forget's."""

    kind: str
    operation: str
    arguments: Json
    targets: list[str] = field(default_factory=list)
    reply: Json | None = None

    @property
    def texts(self) -> list[str]:
        return [row["text"] for row in self.arguments.get("records", [self.arguments]) if "text" in row]


def word(chance: random.Random) -> str:
    return "".join(chance.choices(_CONSONANTS, k=14))


def text(chance: random.Random, words: int | None = None) -> str:
    """Its first word is its mark, which no other text has. One in ten is longer than a page of SQLite."""
    words = words or (400 if chance.random() < 0.1 else chance.randint(3, 20))
    return " ".join(word(chance) for _ in range(words))


def mark_of(said: str) -> str:
    return said.partition(" ")[0]


class Script:
    """One agent's writes. It draws each from what has been confirmed to it, so none can fairly be refused."""

    def __init__(self, key: str, chance: random.Random) -> None:
        self.key = key
        self.writes: list[Write] = []
        self._chance = random.Random(chance.random())
        self._ready: dict[str, list[Write]] = {kind: [] for kind in KINDS}

    def draw(self, kind: str | None = None) -> Write:
        """A write of this kind or, if that needs an earlier one, the earlier one."""
        kind = kind or self._chance.choice(KINDS)
        while kind in _NEEDS and not self._ready[_NEEDS[kind]]:
            kind = _NEEDS[kind]
        write = self._following(kind) if kind in _NEEDS else self._fresh(kind)
        # Without a key, it is the rule on repeats that must keep a retry from being a second record.
        if write.operation != "add" or self._chance.random() < 0.7:
            write.arguments["idempotencyKey"] = word(self._chance)
        self.writes.append(write)
        return write

    def bulk(self, rows: int, words: int | None = None) -> Write:
        """An import of a size that the caller chooses, which no later write touches."""
        records = [{"text": text(self._chance, words)} for _ in range(rows)]
        self.writes.append(Write("bulk", "import", {"records": records}))
        return self.writes[-1]

    def hear(self, write: Write, reply: Json | None) -> bool:
        """Take note of an answer. Returns whether it confirms the write."""
        if reply is None or "error" in reply:
            return False
        write.reply = reply
        self._ready.get("add" if write.kind == "correct" else write.kind, []).append(write)
        return True

    def branch(self) -> "Script":
        """The script so far, for a copy of its store."""
        return copy.deepcopy(self)

    def unconfirmed(self) -> list[Write]:
        return [write for write in self.writes if write.reply is None]

    def _fresh(self, kind: str) -> Write:
        chance = self._chance
        if kind == "import":
            topic = word(chance)
            rows = [{"text": text(chance), "topic": topic} for _ in range(chance.randint(2, 12))]
            return Write(kind, "import", {"records": rows})
        fact = {"factKey": word(chance), "factValue": word(chance)} if kind == "fact" else {}
        return Write(kind, "add", {"text": text(chance), **fact})

    def _following(self, kind: str) -> Write:
        chance, ready = self._chance, self._ready[_NEEDS[kind]]
        # Forgetting a side must also retire its conflict.
        if kind == "forget" and self._ready["dispute"] and chance.random() < 0.3:
            ready = self._ready["dispute"]
        earlier = ready.pop(chance.randrange(len(ready)))
        said, reply = earlier.arguments, earlier.reply or {}
        if kind == "forget topic":
            return Write(kind, "forget", {"topic": said["records"][0]["topic"]}, reply["recordIds"])
        record = reply["recordId"]
        if kind == "forget":
            return Write(kind, "forget", {"recordId": record}, [record])
        if kind == "resolve":
            ruling = {"conflictId": reply["conflicts"][0]["id"], "rationale": text(chance, 5)}
            return Write(kind, "resolve", {**ruling, "chosenRecordId": record})
        if kind == "dispute":
            more = {"factKey": said["factKey"], "factValue": word(chance)}
        else:
            more = {"correctsRecordId": record, "expectedVersion": reply["version"]}
        return Write(kind, "add", {"text": text(chance), **more})
