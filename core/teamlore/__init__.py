"""Shared memory for teams of AI agents. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from teamlore.errors import ErrorCode, TeamloreError

if TYPE_CHECKING:
    from teamlore.admin import Admin
    from teamlore.contract.packs import ContextPack
    from teamlore.contract.results import (
        AddResult,
        ExportResult,
        ForgetResult,
        ImportResult,
        InspectResult,
        MergeResult,
        RecallResult,
        ReindexResult,
        ResolveResult,
        UsageResult,
    )
    from teamlore.contract.rewards import WorkspaceRewards
    from teamlore.contract.snapshots import (
        RecoverySheet,
        SnapshotCheck,
        SnapshotPull,
        SnapshotPush,
        SnapshotStatus,
    )
    from teamlore.contract.spend import ProviderKey, SpendCounts, SpendReports
    from teamlore.contract.views import Agent, Conflict, Item, Person, Record, Workspace
    from teamlore.enrichment.results import EnrichResult
    from teamlore.sdk import Memory
    from teamlore.snapshots.service import Snapshots

__version__ = "0.1.0"

__all__ = [
    "AddResult",
    "Admin",
    "Agent",
    "Conflict",
    "ContextPack",
    "EnrichResult",
    "ErrorCode",
    "ExportResult",
    "ForgetResult",
    "ImportResult",
    "InspectResult",
    "Item",
    "Memory",
    "MergeResult",
    "Person",
    "ProviderKey",
    "RecallResult",
    "Record",
    "RecoverySheet",
    "ReindexResult",
    "ResolveResult",
    "SnapshotCheck",
    "SnapshotPull",
    "SnapshotPush",
    "SnapshotStatus",
    "Snapshots",
    "SpendCounts",
    "SpendReports",
    "TeamloreError",
    "UsageResult",
    "Workspace",
    "WorkspaceRewards",
]

_NAMES_IN = {
    "admin": ("Admin",),
    "contract.packs": ("ContextPack",),
    "contract.rewards": ("WorkspaceRewards",),
    "contract.snapshots": (
        "RecoverySheet",
        "SnapshotCheck",
        "SnapshotPull",
        "SnapshotPush",
        "SnapshotStatus",
    ),
    "contract.spend": ("ProviderKey", "SpendCounts", "SpendReports"),
    "contract.views": ("Agent", "Conflict", "Item", "Person", "Record", "Workspace"),
    "enrichment.results": ("EnrichResult",),
    "sdk": ("Memory",),
    "snapshots.service": ("Snapshots",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Loads each name on first use, so that a short command pays only for what it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'teamlore' has no attribute {name!r}")
        module = next((module for module, names in _NAMES_IN.items() if name in names), "contract.results")
        return getattr(import_module(f"teamlore.{module}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
