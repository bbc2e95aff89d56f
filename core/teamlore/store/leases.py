"""Leases, so that only one process at a time does a background job. They save work and guard nothing."""

from sqlalchemy import Connection, delete, text

from teamlore.store.tables import leases

# One statement, so that of two who ask at once only one gets it. A lease that ends further away than any
# holder asks for was taken before the clock went back.
_TAKE = text(
    "INSERT INTO leases (name, holder, expires_at) VALUES (:name, :holder, :until) "
    "ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at "
    "WHERE :force OR leases.holder = excluded.holder OR leases.expires_at NOT BETWEEN :soonest AND :latest"
)


def take_lease(connection: Connection, name: str, holder: str, now: int, span: int, *, force: bool) -> bool:
    """Take or renew a lease for `span` microseconds. False if another holder still has it."""
    values = {"name": name, "holder": holder, "until": now + span, "force": force}
    return connection.execute(_TAKE, {**values, "soonest": now + 1, "latest": now + 2 * span}).rowcount == 1


def release_lease(connection: Connection, name: str, holder: str) -> None:
    """Give a lease up, if `holder` has it."""
    connection.execute(delete(leases).where(leases.c.name == name, leases.c.holder == holder))
