"""A failure names its cause and a next step, and nothing prints a traceback."""

import re
from collections.abc import Iterator

from faults.findings import Finding, Json, Kind

_ORDERS = (
    "ask|bring|check|choose|correct|flatten|free|give|import|point|push|put|remove|repeat|restart|restore|run|send|set"
    "|shorten|sign|split|try|unpack|use|wait"
)
_NEXT_STEP = re.compile(rf"[.;:,] (?:so |then |or )?(?:{_ORDERS})\b", re.IGNORECASE)
_CRASH = re.compile(r'Traceback \(most recent call last\)|File ".*", line \d+|failed unexpectedly|"stack":')


def check_refusal(reply: Json | None, cause: str) -> Iterator[Finding]:
    """`cause` is a pattern, which is looked for in the code and the message."""
    if reply is None:
        yield Finding(Kind.UNCLEAR, f"there was no answer, where one about {cause!r} was due")
    elif "error" not in reply:
        yield Finding(Kind.WRONG, f"it was not refused for {cause!r}: {str(reply)[:200]}")
    else:
        yield from check_message(f"{reply['error']['code']}: {reply['error']['message']}", cause)


def check_message(message: str, cause: str) -> Iterator[Finding]:
    yield from check_warning(message, cause)
    if not _NEXT_STEP.search(message):
        yield Finding(Kind.UNCLEAR, f"there is no next step: {message}")


def check_warning(message: str, cause: str) -> Iterator[Finding]:
    """A warning need not ask for anything."""
    if _CRASH.search(message):
        yield Finding(Kind.UNCLEAR, f"a crash, not an explanation: {message}")
    elif not re.search(cause, message):
        yield Finding(Kind.UNCLEAR, f"the cause {cause!r} is not named: {message}")


def check_log(log: str) -> Iterator[Finding]:
    if crash := _CRASH.search(log):
        yield Finding(Kind.UNCLEAR, f"a crash: {log[max(crash.start() - 200, 0) :][:3000]}")
