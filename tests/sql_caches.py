"""Each test opens new stores, and composing the same SQL again for each would take a third of its time."""

from sqlalchemy import Dialect, Engine, event, inspect

from teamlore.store.schema import upgrade

_MOST_STATEMENTS = 5000


def compile_once():
    """From now on, engines of one kind share their compiled statements. SQLAlchemy keeps them for each."""
    cache = _Compiled()
    event.listen(Engine, "engine_connect", lambda one: one.execution_options(compiled_cache=cache))


class _Compiled(dict):
    def get(self, key):
        return super().get(_for_any_engine(*key))

    def __setitem__(self, key, compiled):
        if len(self) > _MOST_STATEMENTS:
            self.clear()
        super().__setitem__(_for_any_engine(*key), compiled)


def _for_any_engine(dialect, *statement):
    assert isinstance(dialect, Dialect)
    return type(dialect), dialect.dbapi, dialect.server_version_info, *statement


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
