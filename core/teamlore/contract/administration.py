"""The requests and results of a server's routes beyond the nine operations."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from teamlore.contract.base import Arguments, Result
from teamlore.contract.fields import Grant, Name, Password, PersonRole, Role, Value, no_more_than
from teamlore.contract.requests import Many
from teamlore.contract.views import Agent, Invitation, Member, Person, Workspace

Grants = Annotated[list[Grant], no_more_than(10)]

OWN_WORKSPACE = "-"
"""In a route, stands for the key's workspace. No workspace can have this name."""
IMPORT_ROWS_ROUTE = "memory/import-rows"
EXPORT_ALL_ROUTE = "memory/export-all"


class SignIn(Arguments):
    """A person's credentials."""

    email: Name
    password: Password


class Acceptance(Arguments):
    """Follows a one-time link."""

    token: Name = Field(description="The last part of the link.")
    password: Password = Field(description="A new one or, to join with an existing account, its own.")
    email: Name | None = Field(None, description="Only for the link that makes the first administrator.")


class SignOut(Arguments):
    """Ends a session."""

    everywhere: bool = Field(False, description="End all of this person's sessions.")


class PasswordChange(Arguments):
    """Replaces one's own password."""

    current_password: Password
    new_password: Password


class WorkspaceName(Arguments):
    """A workspace's new name."""

    name: Name


class NewAgent(Arguments):
    """An agent to make."""

    name: Name
    role: Role = "subagent"
    grants: Grants = Field(default_factory=list)


class AgentChange(Arguments):
    """What is omitted stays as it is."""

    may_be_empty: ClassVar[frozenset[str]] = frozenset({"grants"})

    role: Role | None = None
    grants: Grants | None = None


class NewInvitation(Arguments):
    """A person to invite."""

    email: Name
    role: PersonRole = "viewer"


class RoleChange(Arguments):
    """A person's new role."""

    role: PersonRole


class ImportRow(Arguments):
    """One entry of a file."""

    place: Value = Field(description="How an error names it, such as: notes.csv, row 7.")
    section: Literal["records", "links", "conflicts"] = "records"
    data: dict[str, Any] = Field(description="An entry of that list in memory/import.")


class ImportRows(Arguments):
    """The rows of whole files, all or none. Only the size of a request limits their number."""

    rows: Many[ImportRow] = Field(default_factory=list)
    dry_run: bool = Field(False, description="Report what would happen, and store nothing.")


class Session(Result):
    """Send `csrf_token` as the header X-CSRF-Token with each request that is not a GET."""

    person: Person
    csrf_token: str


class WorkspaceList(Result):
    """By name."""

    workspaces: list[Workspace]


class AgentList(Result):
    """Oldest first, with revoked ones."""

    agents: list[Agent]


class PeopleList(Result):
    """A workspace's people, and the invitations that nobody has used yet."""

    people: list[Member]
    invitations: list[Invitation]


class Done(Result):
    """The change was made."""

    ok: bool = True


class Health(Result):
    """The store took a write."""

    status: str = "ok"
    version: str
