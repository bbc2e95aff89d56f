"""A restore takes memory back, and leaves workspaces, agents and people as the store has them.

Keeping only what both sides allow could lock everybody out: the old administrator is gone, and the new one
is not in the backup. The backup decides only where the store has never known better, as when it is older.
"""

from typing import Any

from sqlalchemy import Row, Table, delete, insert, select, update

from teamlore.access import people as accounts
from teamlore.access.members import ADMINISTRATOR, find_member, member_id
from teamlore.access.people import Change
from teamlore.backups import marks
from teamlore.backups.results import Kept
from teamlore.backups.sides import Sides
from teamlore.contract.names import NAME_LENGTH
from teamlore.folding import fold_name
from teamlore.store.tables import events, invitations, members, people, sessions, workspaces


class AccessKeeper:
    """Changes the copy, and counts in `kept`."""

    def __init__(self, sides: Sides, kept: Kept, notes: list[str]) -> None:
        self._sides, self._live, self._copy = sides, sides.live, sides.copy
        self._kept, self._notes = kept, notes
        self._live_knows, self._backup_knows = marks.known(sides.live), marks.known(sides.copy)
        self._change = Change(sides.copy, sides.origin_id, sides.now, member_id("person", ADMINISTRATOR))
        self._changed_people: set[str] = set()

    @property
    def related(self) -> bool:
        """Whether the backup is of this store, or of one that it came from or led to."""
        return not self._live_knows.isdisjoint(self._backup_knows)

    def keep(self) -> list[str]:
        """Returns the workspaces that both sides then have."""
        in_backup = {table: self._unexpired(table) for table in (sessions, invitations)}
        shared = self._keep_workspaces()
        for workspace_id in shared:
            self._keep_members(workspace_id)
        standing = self._keep_accounts()
        self._kept.people = len(self._changed_people)
        self._kept.ended_sessions = len(in_backup[sessions] - self._take_over(sessions, standing, shared))
        self._kept.ended_links = len(in_backup[invitations] - self._take_over(invitations, standing, shared))
        # A workspace that only one side had has yet to meet the other side's operators.
        for email in self._copy.scalars(select(people.c.email).where(people.c.operator)).all():
            accounts.set_operator(self._change, email, False)
            accounts.set_operator(self._change, email, True)
        marks.write(self._copy, self._live_knows | self._backup_knows)
        return shared

    def _keep_workspaces(self) -> list[str]:
        theirs = {row.id: row for row in self._copy.execute(select(workspaces))}
        ours = {
            row.id: row
            for row in self._live.execute(select(workspaces).order_by(workspaces.c.id))
            if row.id in theirs or marks.of_workspace(row.id) not in self._backup_knows
        }
        taken = {row.name_key for row in ours.values()}
        for id, row in theirs.items():
            if id in ours:
                # Out of the way first, as two workspaces may have swapped names.
                self._rename(id, id)
            elif marks.of_workspace(id) in self._live_knows:
                self._copy.execute(delete(workspaces).where(workspaces.c.id == id))
                self._kept.deleted_workspaces += 1
                self._notes.append(
                    f"The workspace {row.name} stays deleted. To get at it, restore into an empty store."
                )
            elif row.name_key in taken:
                name = f"{row.name[: NAME_LENGTH - len(id) - 1]} {id}"
                self._rename(id, name)
                self._notes.append(f"The name {row.name} is in use, so the backup's workspace is now {name}.")
        for id, row in ours.items():
            if id in theirs:
                self._rename(id, row.name)
            else:
                self._copy.execute(insert(workspaces), {**row._mapping, "last_event": 0, "last_vector": 0})
                self._kept.new_workspaces += 1
        return list(ours)

    def _rename(self, id: str, name: str) -> None:
        renamed = update(workspaces).where(workspaces.c.id == id).values(name=name, name_key=fold_name(name))
        self._copy.execute(renamed)

    def _keep_members(self, workspace_id: str) -> None:
        about_access = events.c.kind.startswith("member.") | events.c.kind.startswith("workspace.")
        since = self._sides.events_since(workspace_id, about_access)
        self._sides.append(workspace_id, since)
        changed = {event.subject_id for event in since}
        inside = members.c.workspace_id == workspace_id
        theirs = {row.id: row for row in self._copy.execute(select(members).where(inside))}
        for member in self._live.execute(select(members).where(inside)).all():
            old, row = theirs.get(member.id), dict(member._mapping)
            if old is None:
                if find_member(self._copy, workspace_id, member.name):
                    # Two copies of the store each gave the name away. This one stays as an author.
                    name = f"{member.name} ({member.id})"
                    row |= {"name": name, "name_key": fold_name(name), "role": None, "key_hash": None}
                self._copy.execute(insert(members), row)
            elif member.id in changed and member != old:
                row["revoked_at"] = old.revoked_at or member.revoked_at
                self._copy.execute(update(members).where(inside, members.c.id == member.id).values(row))
            else:
                continue
            if member.kind == "agent":
                self._kept.agents += member.role is not None
            elif member.name != ADMINISTRATOR and (old or member.role):
                self._changed_people.add(member.name_key)

    def _keep_accounts(self) -> set[str]:
        """Returns the accounts whose password stays the store's."""
        ours = {row.email_key: row for row in self._live.execute(select(people))}
        theirs = {row.email_key: row for row in self._copy.execute(select(people))}
        for key, person in theirs.items():
            if key not in ours and marks.of_account(person) in self._live_knows:
                accounts.remove_account(self._change, person)
                self._changed_people.add(key)
        standing = {key for key, person in ours.items() if not self._is_outdated(person, theirs.get(key))}
        for key in standing:
            if key not in theirs:
                self._copy.execute(insert(people), dict(ours[key]._mapping))
            elif ours[key] != theirs[key]:
                self._copy.execute(update(people).where(people.c.email_key == key), dict(ours[key]._mapping))
            else:
                continue
            self._changed_people.add(key)
        return standing

    def _is_outdated(self, ours: Row[Any], theirs: Row[Any] | None) -> bool:
        """Whether the backup's store once had the account as this one has it, and moved on."""
        if theirs is None:
            return marks.of_account(ours) in self._backup_knows
        passed = marks.of_credentials(ours) in self._backup_knows
        return passed and marks.of_credentials(theirs) not in self._live_knows

    def _take_over(self, table: Table, standing: set[str], shared: list[str]) -> set[bytes]:
        """Put the store's sessions or links in place of the backup's. Returns those that now hold."""
        self._copy.execute(delete(table))
        outdated = set(self._live.scalars(select(people.c.email_key))) - standing
        for row in self._live.execute(select(table)).mappings().all():
            if row["email_key"] not in outdated and row.get("workspace_id") in (None, *shared):
                self._copy.execute(insert(table), dict(row))
        return self._unexpired(table)

    def _unexpired(self, table: Table) -> set[bytes]:
        return set(self._copy.scalars(select(table.c.token_hash).where(table.c.expires_at > self._sides.now)))
