"""`Admin`: workspaces, agents, people and rewards, for whoever owns the store."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal, Self

from teamlore.access import invitations, people, workspaces
from teamlore.access.callers import Identity, no_such_workspace
from teamlore.access.identities import local_identity, require_owner
from teamlore.access.members import ADMINISTRATOR, member_id
from teamlore.access.passwords import hash_password
from teamlore.access.people import Change
from teamlore.contract.fields import Grant, PersonRole, Role
from teamlore.contract.names import email_address, workspace_name
from teamlore.contract.requests import InspectRequest
from teamlore.contract.rewards import WorkspaceRewards
from teamlore.contract.spend import ProviderKey, SpendCounts, SpendReports
from teamlore.contract.views import Agent, Person, Workspace
from teamlore.installation import Installation
from teamlore.management import Management
from teamlore.rewards import Rewards
from teamlore.sdk import StrPath
from teamlore.settings import DEFAULT_WORKSPACE, load_settings
from teamlore.spend import Spend
from teamlore.times import Clock, system_clock
from teamlore.transport import Progress, no_progress

if TYPE_CHECKING:
    from teamlore.enrichment.results import EnrichResult
    from teamlore.snapshots.service import Snapshots


class Admin:
    """Manages a store that this process can open. Agents, roles and rewards are the configured workspace's.

    It refuses a process that is configured as an agent, so that an agent's shell cannot promote it by
    mistake. That is a courtesy and no barrier: whoever can open the store's file can do anything to it.
    """

    def __init__(
        self,
        *,
        workspace: str | None = None,
        home: StrPath | None = None,
        database_url: str | None = None,
        clock: Clock = system_clock,
    ) -> None:
        self._settings = load_settings(workspace=workspace, home=home, database_url=database_url)
        require_owner(self._settings, "manage workspaces, agents and people", ", or use the server's console")
        self._installation = Installation(self._settings, clock)
        self._database = self._installation.database

    def create_workspace(self, name: str) -> Workspace:
        """Make an empty workspace."""
        with self._installation.changing() as change:
            return workspaces.create_workspace(change.connection, name, change.origin_id, change.now)

    def workspaces(self) -> list[Workspace]:
        """Every workspace, by name."""
        with self._database.read() as connection:
            return workspaces.list_workspaces(connection)

    def workspace(self, workspace: str) -> Workspace:
        """The workspace with this name or id."""
        with self._database.read() as connection:
            found = workspaces.find_workspace(connection, workspace_name(workspace))
        if found is None:
            raise no_such_workspace()
        return found

    def rename_workspace(self, workspace: str, name: str) -> Workspace:
        """Give a workspace another name. Keys and running servers keep working."""
        return self._manage(workspace).rename_workspace(name)

    def delete_workspace(self, workspace: str) -> Workspace:
        """Erase a workspace with its records, agents and log. It cannot be undone."""
        return self._manage(workspace).delete_workspace()

    def create_agent(self, name: str, *, role: Role = "subagent", grants: Sequence[Grant] = ()) -> Agent:
        """Make an agent. The result has its key, which is never shown again."""
        return self._manage_new().create_agent(name, role, grants)

    def agents(self) -> list[Agent]:
        """Every agent, revoked ones too, oldest first."""
        return self._manage().agents()

    def set_agent(
        self, name: str, *, role: Role | None = None, grants: Sequence[Grant] | None = None
    ) -> Agent:
        """Change an agent's role or grants, from its next call on."""
        return self._manage().set_agent(name, role, grants)

    def rotate_key(self, name: str) -> Agent:
        """Replace an agent's key. The result has the new one."""
        return self._manage().rotate_key(name)

    def revoke_agent(self, name: str) -> Agent:
        """End an agent's access for good, from its next call on. Its records stay."""
        return self._manage().revoke_agent(name)

    def create_person(
        self, email: str, *, role: PersonRole = "admin", operator: bool = False, password: str | None = None
    ) -> Person:
        """Let a person sign in to the workspace. Without `password`, the result has a link that sets one."""
        email, password_hash = email_address(email), None
        if password is not None:
            password_hash = hash_password(password, email)
        people.checked_role(role)
        with self._database.read() as connection:
            people.refuse_known(connection, email, role, self._settings.workspace or DEFAULT_WORKSPACE)
        workspace = self._manage_new().workspace()
        with self._changing() as change:
            people.refuse_known(change.connection, email, role, workspace.name)
            people.create_account(change, email, password_hash)
            people.set_role(change, workspace.workspace_id, email, role)
            people.set_operator(change, email, operator)
            return self._person(change, email, link=password is None)

    def people(self) -> list[Person]:
        """Every account, by address, with its workspaces."""
        with self._database.read() as connection:
            return people.list_people(connection)

    def set_person(
        self, email: str, *, role: PersonRole | Literal["none"] | None = None, operator: bool | None = None
    ) -> Person:
        """Change a person's role in the workspace (`none` takes them out), or their being an operator."""
        workspace_id = self._manage().workspace().workspace_id if role else None
        with self._changing() as change:
            email = people.known_person(change.connection, email).email
            if operator is not None:
                people.set_operator(change, email, operator)
            if role and workspace_id:
                people.set_role(
                    change, workspace_id, email, None if role == "none" else people.checked_role(role)
                )
            return self._person(change, email, link=False)

    def reset_password(self, email: str, *, password: str | None = None) -> Person:
        """Void a person's password and sessions. Without `password`, the result has a link that sets one."""
        password_hash = None if password is None else hash_password(password, email)
        with self._changing() as change:
            person = people.known_person(change.connection, email)
            people.take_back(change, person, password_hash)
            return self._person(change, person.email, link=password is None)

    def remove_person(self, email: str) -> Person:
        """End an account, in every workspace and browser. What they wrote and decided stays."""
        with self._changing() as change:
            person = people.known_person(change.connection, email)
            removed = people.person_view(change.connection, person)
            people.remove_account(change, person)
        return removed

    def rewards(self) -> WorkspaceRewards:
        """What the workspace has earned, and where that goes."""
        return Rewards(self._installation, self._identity()).summary()

    def enrol(self, enrolled: bool = True) -> WorkspaceRewards:
        """Let the workspace earn, or stop that. What it has earned is still paid."""
        identity = self._identity_made() if enrolled else self._identity()
        return Rewards(self._installation, identity).enrol(enrolled)

    def set_payout_address(self, address: str) -> WorkspaceRewards:
        """Pay the workspace there from the open period on. What was settled to another address stays."""
        return Rewards(self._installation, self._identity()).set_payout_address(address)

    def set_provider_key(self, provider: str, key: str) -> ProviderKey:
        """Store the key that confirms its spend, sealed under TEAMLORE_SECRET_KEY. Nothing gives it back."""
        return Spend(self._installation, self._identity()).set_key(provider, key)

    def remove_provider_key(self, provider: str) -> bool:
        """False if there was none. Pending reports wait for another."""
        return Spend(self._installation, self._identity()).remove_key(provider)

    def spend_counts(self) -> SpendCounts:
        """How many usage reports are pending, confirmed and rejected, and what holds the pending ones up."""
        return Spend(self._installation, self._identity()).counts()

    def spend_reports(
        self, status: str | None = None, *, cursor: str | None = None, max_items: int = 50
    ) -> SpendReports:
        """A page of usage reports, the latest first, each with the reason why it has not earned."""
        return Spend(self._installation, self._identity()).reports(status, cursor=cursor, max_items=max_items)

    def enrich(
        self, topic: str | None = None, *, dry_run: bool = False, progress: Progress | None = None
    ) -> "EnrichResult":
        """Send the shared records that it has not seen to the language model, and keep its suggestions.

        No record changes. A model's failure is in the result, and is not raised. `dry_run` sends nothing.
        """
        from teamlore.enrichment.enriching import enrich

        topic = InspectRequest.parse({"topic": topic}).topic
        progress = progress or no_progress
        return enrich(self._installation, self._identity(), topic, dry_run=dry_run, progress=progress)

    def snapshots(self) -> "Snapshots":
        """The workspace's encrypted snapshots. The workspace is made if need be, so a restore can fill it."""
        from teamlore.snapshots.service import Snapshots

        return Snapshots(self._installation, self._identity_made())

    def close(self) -> None:
        """Release the store."""
        self._installation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _manage(self, workspace: str | None = None) -> Management:
        return Management(self._installation, self._identity(workspace))

    def _identity(self, workspace: str | None = None) -> Identity:
        """Of a workspace that exists, so that a mistyped name leaves nothing behind."""
        if workspace is None and self._settings.workspace in (None, DEFAULT_WORKSPACE):
            return self._identity_made()
        found = self.workspace(self._settings.workspace or "" if workspace is None else workspace)
        return workspaces.administrator_of(found.workspace_id)

    def _identity_made(self) -> Identity:
        """Of the configured workspace, which a new agent, a new person or enrolment makes if need be."""
        return local_identity(self._database, self._settings, self._installation.clock)

    def _manage_new(self) -> Management:
        return Management(self._installation, self._identity_made())

    def _changing(self) -> AbstractContextManager[Change]:
        return self._installation.changing(member_id("person", ADMINISTRATOR))

    def _person(self, change: Change, email: str, *, link: bool) -> Person:
        connection = change.connection
        person = people.person_view(connection, people.known_person(connection, email))
        if link:
            site = self._settings.site
            person.link = invitations.issue(
                connection, invitations.PASSWORD, site, change.now, email=email
            ).link
        return person
