"""`python dying.py FILE ARGUMENTS...` is `teamlore ARGUMENTS...`, but kills itself after the step in FILE.

The file is read at each step, so one process can recover from a crash and then have the next.
"""

import os
import signal
import sys
from pathlib import Path

from teamlore.confirmations import Confirmations
from teamlore.treasury import Treasury
from teamlore_cli.main import main
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Chain
from teamlore_publisher.standing import Standing

# A step is done when its method returns a result that passes the test.
STEPS = {
    "confirmed": (Confirmations, "record", lambda status, _: status == "confirmed"),
    "settled": (Treasury, "settle", lambda periods, _: periods > 0),
    "built": (Treasury, "build", lambda built, _: built is not None),
    "archived": (Archive, "put", lambda *_: True),
    "journalled": (Treasury, "journal", lambda taken, _: taken),
    "sent": (Chain, "broadcast", lambda *_: True),
    "mined": (Chain, "receipt", lambda receipt, _: receipt is not None),
    "matured": (Standing, "to_serve", lambda found, standing: found.root != standing._served_root),
}


def die_after(step, orders):
    kind, name, is_done = STEPS[step]
    original = getattr(kind, name)

    def wrapped(self, *arguments, **options):
        result = original(self, *arguments, **options)
        if orders.read_text() == step and is_done(result, self):
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(kind, name, wrapped)


if __name__ == "__main__":
    file = Path(sys.argv.pop(1))
    for each in STEPS:
        die_after(each, file)
    main()
