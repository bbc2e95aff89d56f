"""Most tests begin by making a SQLite store, and Alembic takes most of that time to compose its SQL."""

from sqlalchemy import event, inspect

from teamlore.store.schema import upgrade


class Rehearsed:
    """Stands in for `schema.upgrade`. A blank SQLite store gets the very statements that the first one got.

    Any other store, and every store that another process makes, goes through Alembic.
    """

    def __init__(self):
        self._statements = None

    def __call__(self, connection):
        if connection.dialect.name != "sqlite" or inspect(connection).get_table_names():
            upgrade(connection)
        elif self._statements is None:
            self._statements = _heard_in_upgrade(connection)
        else:
            for statement, parameters in self._statements:
                connection.exec_driver_sql(statement, parameters).close()


def _heard_in_upgrade(connection):
    heard = []

    def hear(_connection, _cursor, statement, parameters, _context, _many):
        heard.append((statement, parameters))

    event.listen(connection, "before_cursor_execute", hear)
    try:
        upgrade(connection)
    finally:
        event.remove(connection, "before_cursor_execute", hear)
    return heard
