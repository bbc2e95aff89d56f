"""What a search needs from the rows of entries. It reads each row once."""

import numpy as np

from teamlore.search.arrays import Ints, distinct
from teamlore.search.pool import locate
from teamlore.search.postgres.scope import Scope
from teamlore.search.postgres.session import CONFIDENCE, Columns, merged
from teamlore.search.terms import TRAITS

_TRAITS = " + ".join(f"(strpos(traits, '{trait}') > 0)::int * {1 << bit}" for bit, trait in enumerate(TRAITS))


class Details:
    """Of one scope's entries."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._wanted = {name: name for name in ("key", "record", "thread", "length", "occurred_at")} | {
            "group": scope.group,
            "confidence": CONFIDENCE,
            "traits": _TRAITS,
            "admitted": f"({scope.admitted})::int",
        }
        self._read = dict.fromkeys(self._wanted, np.zeros(0, np.int64))
        self._expected = np.zeros(0, np.int64)

    def expect(self, keys: Ints) -> None:
        """Let the next statement bring these too."""
        self._expected = keys

    def of(self, keys: Ints) -> Columns:
        """A row for each key, in their order."""
        wanted = distinct(np.concatenate([keys, self._expected]))
        unread = np.delete(wanted, locate(self._read["key"], wanted)[0])
        if len(unread):
            rows = self._scope.among(unread, "true")
            self._read = merged([self._read, self._scope.session.columns(self._wanted, rows)])
        places = self._read["key"].searchsorted(keys)
        return {name: column[places] for name, column in self._read.items()}
