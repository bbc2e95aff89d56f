"""Packing a recall's items and conflicts into its budgets."""

from collections.abc import Sequence

from teamlore.contract import limits
from teamlore.contract.base import Result
from teamlore.contract.requests import RecallRequest
from teamlore.contract.results import RecallResult
from teamlore.contract.views import Conflict, Item
from teamlore.memory.fitting import ROOM, clip, shrunk

# Ids, times and punctuation make JSON denser in tokens than prose, which has about four bytes a token.
BYTES_A_TOKEN = 2.5
_SHORTEST_USEFUL_CUT = 20
_ITEM_ROOM = 42_000
_BUDGET_NOTE_BYTES = 130


class Budget:
    """Takes items and conflicts in order of worth, while they fit."""

    def __init__(self, request: RecallRequest, notes: Sequence[str]) -> None:
        self._request = request
        self._notes = list(notes)
        self._items: list[Item] = []
        self._conflicts: dict[str, Conflict] = {}
        self._text = request.max_characters
        self._reply = ROOM - sum(map(len, notes))
        self._bytes = float("inf")
        self._tight: dict[str, None] = {}
        self._cut = False
        if request.max_tokens is not None:
            self._bytes = request.max_tokens * BYTES_A_TOKEN - _BUDGET_NOTE_BYTES
            self._bytes -= len(self.result(0).to_json().encode())

    @property
    def is_full(self) -> bool:
        """Whether no further item can be taken."""
        return len(self._items) >= self._request.max_items

    def turns_away(self, text: str) -> bool:
        """Whether an item with this text would not be taken, which spares building it."""
        return bool(self._items) and not self._fits(len(text))

    def offer(self, item: Item, conflicts: Sequence[Conflict]) -> None:
        """Take the item if it fits. The best one is cut to fit, and a disputed one brings conflicts."""
        encoded = _encoded(item)
        if len(encoded) > _ITEM_ROOM:
            item = shrunk(item, _ITEM_ROOM)
            encoded = _encoded(item)
        needed = [conflict for conflict in conflicts if conflict.id not in self._conflicts]
        bare = [_without_text(conflict) for conflict in needed]
        if not self._fits(len(item.text), encoded + _encoded(*bare)):
            # If even the bare conflict has no room, the item's own status and conflictId still mark it.
            cut = None if self._items else self._cut_to_fit(item, bare) or self._cut_to_fit(item, [])
            if cut is None:
                return
            item, encoded = cut, _encoded(cut)
        self._cut |= bool(item.truncated)
        self._items.append(item)
        self._spend(len(item.text), encoded)
        for conflict in needed:
            self.offer_conflict(conflict)

    def offer_conflict(self, conflict: Conflict, share: float = 1.0) -> bool:
        """Take it whole or without its sides' text, leaving `1 - share` of the budgets for items."""
        spare = 1 - share
        for form in (conflict, _without_text(conflict)):
            text = sum(len(side.text) for side in form.sides)
            if self._fits(text, encoded := _encoded(form), spare):
                self._conflicts[form.id] = form
                self._spend(text, encoded)
                return True
        return False

    def result(self, matched: int, more_notes: Sequence[str] = ()) -> RecallResult:
        """The reply, with a note on what was left out."""
        shown = len(self._items)
        matched = max(matched, shown)
        request = self._request
        can_rise = {
            "maxItems": self.is_full and request.max_items < limits.RECALL_ITEMS,
            "maxCharacters": "maxCharacters" in self._tight and request.max_characters < limits.REPLY,
            "maxTokens": "maxTokens" in self._tight,
        }
        remedy = " or ".join(name for name, helps in can_rise.items() if helps)
        remedy = f"Raise {remedy}, or ask more narrowly." if remedy else "Ask more narrowly for the rest."
        notes = []
        if shown < matched:
            notes.append(f"{matched} matched and {shown or 'none'} fitted. {remedy}")
        if self._cut:
            notes.append("An item was cut; inspect its recordId.")
        return RecallResult(
            items=self._items,
            conflicts=list(self._conflicts.values()),
            matched=matched,
            incomplete=bool(notes or more_notes or self._tight),
            notes=[*notes, *more_notes, *self._notes],
            used_characters=self._request.max_characters - self._text,
            limit=self._request.max_characters,
        )

    def _cut_to_fit(self, item: Item, beside: Sequence[Conflict]) -> Item | None:
        length = min(len(item.text), self._text)
        while length >= min(_SHORTEST_USEFUL_CUT, len(item.text)):
            changes = {
                "text": clip(item.text, length),
                "truncated": length < len(item.text) or item.truncated,
            }
            cut = item.model_copy(update=changes)
            if self._fits(length, _encoded(cut, *beside)):
                return cut
            length = length * 9 // 10
        return None

    def _fits(self, text: int, encoded: str = "", spare: float = 0.0) -> bool:
        tokens = self._request.max_tokens or 0
        short = {
            "maxCharacters": text > max(0.0, self._text - spare * self._request.max_characters),
            "maxTokens": len(encoded.encode()) > self._bytes - spare * tokens * BYTES_A_TOKEN,
            "reply": len(encoded) > self._reply - spare * ROOM,
        }
        if not any(short.values()):
            return True
        self._tight |= {name: None for name, is_short in short.items() if is_short}
        return False

    def _spend(self, text: int, encoded: str) -> None:
        self._text -= text
        self._reply -= len(encoded)
        self._bytes -= len(encoded.encode())


def _encoded(*parts: Result) -> str:
    return "".join([part.to_json() + "," for part in parts])


def _without_text(conflict: Conflict) -> Conflict:
    sides = [side.model_copy(update={"text": "", "truncated": True}) for side in conflict.sides]
    return conflict.model_copy(update={"sides": sides})
