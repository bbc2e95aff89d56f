"""What each role may do."""

from typing import TYPE_CHECKING

from teamlore.errors import ErrorCode, TeamloreError

if TYPE_CHECKING:
    from teamlore.access.callers import Caller

ADMIN = "admin"
"""The role of a person who administers the workspace. No agent has it."""
VIEWER = "viewer"
"""The role of a person who reads what the workspace shares."""
LEAD = "lead"

_RANKS = {VIEWER: 0, "reader": 0, "subagent": 1, LEAD: 2, ADMIN: 3}
_LEAST_ROLE = {
    "recall": "reader",
    "inspect": "reader",
    "add": "subagent",
    "merge": "subagent",
    "forget": "subagent",
    "resolve": "subagent",
    "usage": "subagent",
    "import": LEAD,
    "export": LEAD,
    "oversee": VIEWER,
    "manage": ADMIN,
}
_FOR_PEOPLE = (VIEWER, ADMIN)


def allows(caller: "Caller", operation: str) -> bool:
    """Whether the operation is within the caller's role."""
    least = _LEAST_ROLE[operation]
    if caller.kind == "agent" and least in _FOR_PEOPLE:
        return False
    return _RANKS.get(caller.role, -1) >= _RANKS[least] or (operation == "resolve" and may_settle(caller))


def require(caller: "Caller", operation: str) -> None:
    """Refuse an operation that is above the caller's role."""
    if allows(caller, operation):
        return
    least = _LEAST_ROLE[operation]
    if caller.kind != "agent":
        least, why = ADMIN, "A viewer only reads. Ask an administrator of this workspace."
    elif least in _FOR_PEOPLE:
        why = "Only people see and manage a workspace's agents and members. Sign in to the console."
    else:
        why = (
            f"The agent {caller.name} is a {caller.role}, and {operation} needs the role {least}. "
            f"An administrator can change that: teamlore agent set {caller.name} --role {least}"
        )
    raise TeamloreError(ErrorCode.ACCESS_DENIED, why, {"role": caller.role, "needs": least})


def may_settle(caller: "Caller") -> bool:
    """Whether the caller's resolution closes a conflict, and is not just a proposal."""
    return caller.role == ADMIN or "resolve" in caller.grants


def may_change(caller: "Caller", author_id: str) -> bool:
    """Whether the caller may correct or forget a record by this author."""
    return caller.role == ADMIN or caller.id == author_id
