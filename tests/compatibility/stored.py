"""What the fixtures of every release have in common: where they are, their secrets, and how they are read.

The secrets are made up, and guard nothing but these files.
"""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from teamlore import Admin, Memory
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore.treasury import Treasury

RELEASES = Path(__file__).with_name("releases")
WRITTEN_BY = datetime(2026, 3, 1, 12, tzinfo=UTC)
"""On their own clock, all of them were written in the hours before this."""
PERSON, PASSWORD = "keeper@example.com", "a lighthouse needs tending"
PASSPHRASE = "kestrel harbour quilt ember saffron tundra violin"
SECRET_KEY = "a secret for the fixtures alone"
PROVIDER_KEY = "sk-or-v1-made-up-for-the-fixtures"
RETRIED = {"text": "Tickets are printed at the pier.", "topic": "tickets", "idempotency_key": "pier-1"}


def described(clock):
    """All that the configured store shows of itself."""
    with Admin(clock=clock) as admin, closing(Installation(load_settings(), clock)) as installation:
        workspaces = admin.workspaces()
        snapshots = admin.snapshots().status(offline=True)
        return {
            "workspaces": [workspace.to_dict() for workspace in workspaces],
            "memory": {workspace.name: _memory(workspace.name, clock) for workspace in workspaces},
            "agents": [agent.to_dict() for agent in admin.agents()],
            "people": [person.to_dict() for person in admin.people()],
            "rewards": admin.rewards().to_dict(),
            "spend": admin.spend_reports().to_dict(),
            "ledger": Treasury(installation).status().to_dict(),
            "snapshots": {"address": snapshots.address, "chains": [c.to_dict() for c in snapshots.chains]},
        }


def _memory(workspace, clock):
    with Memory(workspace=workspace, clock=clock, background=False) as memory:
        page = memory.inspect(types=["fact", "decision", "result", "hypothesis", "message"], max_items=100)
        assert not page.has_more
        # An export has neither of these.
        beside = {
            record.record_id: [record.used_in_blocks, [one.to_dict() for one in record.suggestions or ()]]
            for record in page.records
        }
        return {"export": memory.export().to_dict(), "blocksAndSuggestions": beside}


def within(found, expected):
    """What was found, without the fields that a later release has added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: within(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(within, found, expected))
    return found
