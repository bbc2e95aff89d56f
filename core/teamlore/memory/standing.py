"""Where a version stands: current, disputed, overruled or superseded."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from teamlore.access.context import Context
from teamlore.access.visibility import may_see
from teamlore.memory import disputes
from teamlore.memory.disputes import Dispute
from teamlore.memory.edits import EDIT, edit_slot
from teamlore.memory.links import supersedes, updates_of
from teamlore.memory.stored import Stored


class Standing(NamedTuple):
    """`dispute` is the open conflict that it is in, or the resolved one that upheld or overruled it."""

    status: str
    dispute: Dispute | None
    updates: tuple[Stored, ...]
    successors: frozenset[int]
    """The keys of those updates that supersede it."""
    edit: Dispute | None
    """The open edit conflict that it is in. That is also `dispute`, unless its fact has one."""

    @property
    def open_disputes(self) -> list[Dispute]:
        """What must be shown with it."""
        found = [self.dispute] if self.dispute and self.status == "disputed" else []
        return [*found, self.edit] if self.edit and self.edit is not self.dispute else found


_UNQUESTIONED = Standing("current", None, (), frozenset(), None)


def standings(context: Context, versions: Sequence[Stored], as_of: int | None) -> dict[int, Standing]:
    """The standing of each version, by its key. The caller must be able to see them."""
    updates = updates_of(context, versions, as_of)
    judged: dict[int, tuple[str, Dispute]] = {}
    upheld: dict[bytes | None, dict[str, Dispute]] = defaultdict(dict)
    binding: dict[bytes | None, list[Dispute]] = defaultdict(list)
    edited: dict[int, Dispute] = {}
    slots = [version.slot for version in versions if version.slot]
    slots += [edit_slot(v.workspace_id, v.record_id) for v in versions if v.number > 1]
    for dispute in disputes.in_slots(context, slots):
        if dispute.kind == EDIT:
            if dispute.status_at(as_of) == "open" and disputes.is_visible(context, dispute):
                edited |= {stay.version.pk: dispute for stay in dispute.sides(as_of)}
        elif dispute.status_at(as_of) == "open":
            judged |= {stay.version.pk: ("disputed", dispute) for stay in dispute.sides(as_of)}
        elif dispute.binds(as_of) and disputes.is_visible(context, dispute):
            judged |= {stay.version.pk: ("overruled", dispute) for stay in dispute.stays if stay.overruled}
            binding[dispute.slot].append(dispute)
            upheld[dispute.slot] = dict.fromkeys(dispute.upheld_values(), dispute)

    def standing(version: Stored) -> Standing:
        in_question = version.pk in judged or version.pk in edited or version.slot in binding
        if not in_question and version.record_id not in updates:
            return _UNQUESTIONED
        seen = tuple(u for u in updates.get(version.record_id, ()) if may_see(context.caller, u.owner_id))
        successors = frozenset(u.pk for u in seen if supersedes(u, version, binding.get(version.slot, ())))
        edit = edited.get(version.pk)
        if version.pk in judged:
            return Standing(*judged[version.pk], seen, successors, edit)
        if edit:
            return Standing("disputed", edit, seen, successors, edit)
        if successors:
            return Standing("superseded", None, seen, successors, None)
        return Standing("current", upheld[version.slot].get(version.value or ""), seen, successors, None)

    return {version.pk: standing(version) for version in versions}
