"""A workspace with one of every kind of caller, for the table of routes."""

import itertools
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from teamlore.access import invitations, people, sessions, workspaces
from teamlore.access.callers import Key, SignedIn
from teamlore.access.passwords import hash_password
from teamlore.local import LocalStore
from teamlore.management import Management
from teamlore.rewards import Rewards
from teamlore.sdk import memory_over
from teamlore.store import ledger_tables, tables
from teamlore.treasury import Treasury
from teamlore_api.cookies import csrf_token
from tests.ledger.earning import ALICE, BOB, books_of
from tests.serving import PASSWORD
from tests.wallets import address_of, signed

AGENTS = ("reader", "subagent", "lead")
PEOPLE = ("viewer", "admin", "operator")


class World:
    """`renew()` makes the workspace again, after a request has changed it."""

    def __init__(self, installation):
        self._installation = installation
        self._numbers = itertools.count()
        password_hash = hash_password(PASSWORD, "")
        with installation.changing() as change:
            for name in (*PEOPLE, "foreign admin", "target"):
                people.create_account(change, email(name), password_hash)
            people.set_operator(change, email("operator"), True)
        _, foreign = self._workspace({"foreign admin": "admin"})
        self.keys = {"foreign key": foreign.create_agent("lead", "lead", ["resolve"]).key}
        self.keys["unknown key"] = "teamlore_sk_" + "0" * 64
        self.root = self._claimable_root()
        self.renew()

    def _claimable_root(self):
        with books_of(lambda: datetime.now(UTC) - timedelta(hours=1)) as earlier:
            earlier.enrol("earning", ALICE), earlier.grant("earning", credits=1)
        treasury = Treasury(self._installation)
        treasury.settle(), treasury.bind(1, BOB)
        treasury.serve(treasury.build())
        return treasury.status().claimable_root

    def _workspace(self, roles):
        with self._installation.changing() as change:
            made = workspaces.create_workspace(change.connection, self.name(), change.origin_id, change.now)
            for name, role in roles.items():
                people.set_role(change, made.workspace_id, email(name), role)
        return made, Management(self._installation, workspaces.administrator_of(made.workspace_id))

    def renew(self):
        self.workspace, management = self._workspace(
            {"viewer": "viewer", "admin": "admin", "target": "viewer"}
        )
        self.keys |= {role: management.create_agent(role, role, []).key for role in AGENTS}
        self.keys["revoked key"] = management.create_agent("revoked", "lead", []).key
        management.revoke_agent("revoked")
        management.invite(email("invited"), "viewer", "")
        lead = memory_over(LocalStore(self._installation, Key(self.keys["lead"])))
        self.record = lead.add("It is a.", fact_key="k", fact_value="a").record_id
        self.conflict = lead.add("It is b.", fact_key="k", fact_value="b").conflicts[0].id

    def name(self):
        return f"name-{next(self._numbers)}"

    def link_token(self):
        with self._installation.changing() as change:
            place = {
                "workspace_id": self.workspace.workspace_id,
                "role": "viewer",
                "email": email(self.name()),
            }
            made = invitations.issue(change.connection, invitations.JOIN, "", change.now, **place)
        return made.link.rpartition("/")[2]

    def credentials(self, caller):
        """A caller's headers and its forms' CSRF token. Each time, a person has a new session."""
        self._administrator = None
        cookie = {"Cookie": "teamlore_form=any"}
        if caller in self.keys:
            return {"Authorization": f"Bearer {self.keys[caller]}", **cookie}, csrf_token("any")
        if caller == "nobody":
            return cookie, csrf_token("any")
        with self._installation.changing() as change:
            ended = caller == "ended session"
            token = sessions.start_session(change.connection, email("admin" if ended else caller), change.now)
            if ended:
                sessions.end_session(change.connection, token)
        self._administrator = token if caller in ("admin", "operator") else None
        return {"Cookie": f"teamlore_session={token}; teamlore_form={token}"}, csrf_token(token)

    def signed_challenge(self):
        """For the last session, if it may have one, and otherwise for an administrator's."""
        if self._administrator is None:
            self.credentials("admin")
        rewards = Rewards(self._installation, SignedIn(self._administrator, self.workspace.workspace_id))
        return signed(rewards.address_challenge(self.site, address_of("payee")).message)

    @contextmanager
    def watched(self):
        """Gives a list, which afterwards names the tables that changed."""
        changed, before = [], self._rows()
        yield changed
        changed += [table for table, rows in self._rows().items() if rows != before[table]]

    def _rows(self):
        with self._installation.database.read() as connection:
            # Every change to a workspace moves its counter, so the large tables need no look.
            watched = (tables.workspaces, tables.people, tables.invitations, ledger_tables.usage_reports)
            watched += (ledger_tables.earners, ledger_tables.provider_keys)
            return {table.name: set(connection.execute(select(table))) for table in watched}


def email(name):
    return f"{name.replace(' ', '-')}@example.com"
