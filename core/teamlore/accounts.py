"""What people do with their own accounts: follow a link, sign in and out, change a password.

Passwords are hashed and checked outside transactions, because that is slow on purpose. Each write
therefore makes sure that the hash which was checked is still the account's.
"""

from typing import Any

from sqlalchemy import Row

from teamlore.access import invitations, people, sessions, workspaces
from teamlore.access.passwords import hash_password, is_password
from teamlore.access.people import Change
from teamlore.contract.names import email_address
from teamlore.contract.views import Invitation, Person, Workspace
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.installation import Installation
from teamlore.settings import DEFAULT_WORKSPACE
from teamlore.times import to_micros


class Accounts:
    """A `token` is a session's; a `link_token` is the last part of a one-time link."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._database = installation.database

    def needs_setup(self) -> bool:
        """Whether nobody has an account yet."""
        with self._database.read() as connection:
            return not invitations.anyone_has_an_account(connection)

    def setup_link(self, site: str) -> str | None:
        """A link that makes the first administrator, or None if there is an account already."""
        if not self.needs_setup():
            return None
        with self._installation.changing() as change:
            return invitations.issue(change.connection, invitations.SETUP, site, change.now).link

    def invitation(self, link_token: str) -> Invitation:
        """What a link offers. Looking does not use it up."""
        found = self._invitation(link_token)
        return invitations.view(found).model_copy(update={"has_account": bool(found.has_account)})

    def whose_link(self, link_token: str) -> str:
        """The address that attempts at this link count against or, if it has none, the token itself."""
        try:
            return self.invitation(link_token).email or link_token
        except TeamloreError as error:
            if error.code != ErrorCode.NOT_FOUND:
                raise
            return link_token

    def accept(self, link_token: str, password: str, email: str | None = None) -> str:
        """Follow a link, and return a session's token. Only a setup link needs `email`."""
        seen = self._invitation(link_token)
        email = seen.email or email_address(email or "")
        shows_password = seen.purpose == invitations.JOIN and seen.has_account
        if shows_password and not is_password(password, seen.password_hash):
            raise _not_the_password(f"{email} has an account here, and that is not its password.")
        password_hash = None if shows_password else hash_password(password, email)

        with self._installation.changing(joining=seen.workspace_id) as change:
            found = invitations.find(change.connection, link_token, change.now)
            if (found.has_account, found.password_hash) != (seen.has_account, seen.password_hash):
                raise TeamloreError(ErrorCode.STALE, "The account changed meanwhile. Open the link again.")
            invitations.use_up(change.connection, found)
            if not found.has_account:
                people.create_account(change, email, password_hash)
            if found.purpose == invitations.SETUP:
                _set_up(change, email)
            elif found.purpose == invitations.JOIN:
                people.set_role(change, found.workspace_id, email, found.role)
            else:
                people.set_password(change, email, password_hash)
            return sessions.start_session(change.connection, fold_name(email), change.now)

    def sign_in(self, email: str, password: str) -> str:
        """Returns a session's token. An unknown address and a wrong password get the same refusal."""
        with self._database.read() as connection:
            person = people.find_person(connection, email)
        if is_password(password, person.password_hash if person else None) and person:
            with self._installation.changing() as change:
                current = people.find_person(change.connection, email)
                if current and current.password_hash == person.password_hash:
                    return sessions.start_session(change.connection, person.email_key, change.now)
        raise _not_the_password("That email address and password do not match.")

    def person(self, token: str) -> Person:
        """Whose session it is."""
        with self._database.read() as connection:
            return people.person_view(connection, sessions.signed_in(connection, token, self._now()))

    def workspaces(self, token: str) -> list[Workspace]:
        """The person's workspaces, by name."""
        theirs = {place.workspace_id for place in self.person(token).workspaces}
        with self._database.read() as connection:
            return [found for found in workspaces.list_workspaces(connection) if found.workspace_id in theirs]

    def sign_out(self, token: str, *, everywhere: bool = False) -> None:
        """End this session, or all of the person's."""
        with self._installation.changing() as change:
            person = sessions.signed_in(change.connection, token, change.now)
            if everywhere:
                sessions.end_sessions(change.connection, person.email_key)
            sessions.end_session(change.connection, token)

    def change_password(self, token: str, current: str, new: str) -> None:
        """It ends the person's other sessions."""
        with self._database.read() as connection:
            person = sessions.signed_in(connection, token, self._now())
        if is_password(current, person.password_hash):
            password_hash = hash_password(new, person.email)
            with self._installation.changing() as change:
                still = sessions.signed_in(change.connection, token, change.now)
                if still.password_hash == person.password_hash:
                    people.set_password(change, person.email, password_hash, keeping=token)
                    return
        raise TeamloreError(ErrorCode.VALIDATION, "That is not your current password. Nothing was changed.")

    def create_workspace(self, token: str, name: str) -> Workspace:
        """Make an empty workspace, as an operator."""
        with self._installation.changing() as change:
            sessions.require_operator(change.connection, token, change.now, "make workspaces")
            return workspaces.create_workspace(change.connection, name, change.origin_id, change.now)

    def _invitation(self, link_token: str) -> Row[Any]:
        with self._database.read() as connection:
            return invitations.find(connection, link_token, self._now())

    def _now(self) -> int:
        return to_micros(self._installation.clock())


def _set_up(change: Change, email: str) -> None:
    if not workspaces.list_workspaces(change.connection):
        workspaces.create_workspace(change.connection, DEFAULT_WORKSPACE, change.origin_id, change.now)
    people.set_operator(change, email, True)


def _not_the_password(cause: str) -> TeamloreError:
    return TeamloreError(
        ErrorCode.UNAUTHENTICATED,
        f"{cause} Try again, or ask the server's operator to run: teamlore person reset-password",
    )
