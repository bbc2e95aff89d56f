"""What people do to one workspace: its name, its agents and its members."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from teamlore.access import invitations, members, people, workspaces
from teamlore.access.callers import Caller, Identity, SignedIn
from teamlore.access.people import Change
from teamlore.access.roles import ADMIN
from teamlore.contract.names import email_address
from teamlore.contract.views import Agent, Invitation, Member, Workspace
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.installation import Installation
from teamlore.times import to_datetime


class Management:
    """The caller's workspace. A viewer may list its agents; only an administrator does more."""

    def __init__(self, installation: Installation, identity: Identity) -> None:
        self._installation = installation
        self._identity = identity

    def workspace(self) -> Workspace:
        """The workspace itself."""
        return _workspace_of(self._installation.caller(self._identity))

    def rename_workspace(self, name: str) -> Workspace:
        """Keys and running servers keep working."""
        with self._installation.writing(self._identity, "manage", wide=True) as context:
            return workspaces.rename_workspace(context, name)

    def delete_workspace(self) -> Workspace:
        """Erase it with its records, agents and log."""
        with self._installation.writing(self._identity, "manage", wide=True) as context:
            context.journal.flush()
            workspaces.delete_workspace(context)
        if not self._installation.database.scrub():
            raise TeamloreError(
                ErrorCode.UNAVAILABLE,
                f"{context.caller.workspace_name} is deleted, but the store was too busy or too full to "
                "clear it from its files. Run teamlore doctor to finish that.",
            )
        return _workspace_of(context.caller)

    def agents(self) -> list[Agent]:
        """Every agent, revoked ones too, oldest first."""
        with self._installation.reading(self._identity, "oversee") as context:
            return members.list_agents(context)

    def agent(self, name: str) -> Agent:
        """One of them, by name or id."""
        with self._installation.reading(self._identity, "oversee") as context:
            return members.get_agent(context, name)

    def create_agent(self, name: str, role: str, grants: Sequence[str]) -> Agent:
        """The result has its key, which is never shown again."""
        with self._installation.writing(self._identity, "manage") as context:
            return members.create_agent(context, name, role, grants, keyed=True)

    def set_agent(self, name: str, role: str | None, grants: Sequence[str] | None) -> Agent:
        """None leaves the role, or the grants, as they are."""
        with self._installation.writing(self._identity, "manage") as context:
            return members.change_agent(context, name, role, grants)

    def rotate_key(self, name: str) -> Agent:
        """The result has the new key."""
        with self._installation.writing(self._identity, "manage") as context:
            return members.rotate_key(context, name)

    def revoke_agent(self, name: str) -> Agent:
        """It is final."""
        with self._installation.writing(self._identity, "manage") as context:
            return members.revoke_agent(context, name)

    def people(self) -> tuple[list[Member], list[Invitation]]:
        """The people who are in the workspace, and those who are invited."""
        with self._installation.reading(self._identity, "manage") as context:
            place = (context.connection, context.workspace_id)
            return people.list_members(*place), invitations.pending(*place, context.now)

    def invite(self, email: str, role: str, site: str) -> Invitation:
        """The result has a link to `site`, for the administrator to pass on."""
        with self._changing() as (change, caller):
            email = email_address(email)
            known = members.find_member(change.connection, caller.workspace_id, email)
            if known is not None and (known.role is not None or known.kind != "person"):
                raise TeamloreError(
                    ErrorCode.VALIDATION,
                    f"{known.name} is in this workspace already. Change the role instead.",
                )
            return invitations.issue(
                change.connection,
                invitations.JOIN,
                site,
                change.now,
                email=email,
                workspace_id=caller.workspace_id,
                role=people.checked_role(role),
                invited_by=fold_name(caller.name),
            )

    def set_person(self, email: str, role: str) -> Member:
        """Change a member's role, from their next request on."""
        with self._changing() as (change, caller):
            member = self._set_role(change, caller, email, people.checked_role(role))
        return member.model_copy(update={"role": role})

    def remove_person(self, email: str) -> None:
        """Take a member out. What they wrote and decided stays."""
        with self._changing() as (change, caller):
            self._set_role(change, caller, email, None)

    def withdraw_invitation(self, email: str) -> None:
        """Void a link that has not been used."""
        with self._changing() as (change, caller):
            if not invitations.withdraw(change.connection, email_address(email), caller.workspace_id):
                raise TeamloreError(
                    ErrorCode.STALE,
                    f"{email} has no invitation now, and may have joined. Nothing was changed.",
                )

    def _set_role(self, change: Change, caller: Caller, email: str, role: str | None) -> Member:
        place = (change.connection, caller.workspace_id)
        member = people.find_person_in(*place, email_address(email))
        if member is None:
            raise TeamloreError(ErrorCode.NOT_FOUND, f"{email} is not in this workspace. Invite them first.")
        people.set_role(change, caller.workspace_id, member.email, role)
        if isinstance(self._identity, SignedIn) and all(m.role != ADMIN for m in people.list_members(*place)):
            raise TeamloreError(
                ErrorCode.VALIDATION,
                f"{member.email} is the workspace's last administrator. Make somebody else one first.",
            )
        return member

    @contextmanager
    def _changing(self) -> Iterator[tuple[Change, Caller]]:
        with self._installation.writing(self._identity, "manage", wide=True) as context:
            # A change of role numbers its event by itself, after these.
            context.journal.flush()
            caller = context.caller
            yield Change(context.connection, context.journal.origin_id, context.now, caller.id), caller


def _workspace_of(caller: Caller) -> Workspace:
    created_at = to_datetime(caller.workspace_created_at)
    return Workspace(workspace_id=caller.workspace_id, name=caller.workspace_name, created_at=created_at)
