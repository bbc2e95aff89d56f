"""What the snapshot commands say."""

from typing import TYPE_CHECKING

from teamlore.settings import DEFAULT_WORKSPACE
from teamlore.wording import counted, when
from teamlore_cli.options import Common
from teamlore_cli.output import quoted, show, show_json, show_notes
from teamlore_cli.rendering import facts

if TYPE_CHECKING:
    from teamlore import RecoverySheet, SnapshotCheck, SnapshotPull, SnapshotPush, SnapshotStatus
    from teamlore.contract.snapshots import ShardCount

_NAMED = 10
_NO_CREDENTIALS = (
    "Agents' keys and people's accounts did not travel. Make them again, under the same names, with "
    "teamlore agent create NAME and teamlore person create EMAIL."
)
_BY_WORDS = (
    "Recall works by words now. Embeddings follow when a server runs, or at once with: teamlore reindex"
)
_PERMANENT = (
    "What is written here from now on is pushed to Arweave too, for good. "
    "To prevent that: teamlore snapshot stop"
)


def restore_command(where: "RecoverySheet | SnapshotStatus") -> str:
    place = quoted(where.destination or "")
    return f"teamlore snapshot restore --from {place} --address {where.address}{_naming(where.workspace)}"


def pushed_lines(result: "SnapshotPush") -> list[str]:
    what = "a full snapshot: " if result.full else ""
    sent = f"Pushed {what}{_shards(result)}." if result.shards else "Nothing new to push."
    return [sent, *([f"Head: {result.head}"] if result.head else [])]


def show_push(common: Common, result: "SnapshotPush") -> None:
    if common.as_json:
        return show_json(result.to_dict())
    show(*pushed_lines(result))
    return show_notes(result.notes)


def show_pull(common: Common, result: "SnapshotPull") -> None:
    _show_taken(common, result, f"Pulled {_news(result)}." if result.shards else "Nothing new to pull.")


def show_restore(common: Common, result: "SnapshotPull", status: "SnapshotStatus") -> None:
    from teamlore.snapshots.backends.destinations import ARWEAVE

    result.notes += [_NO_CREDENTIALS, _BY_WORDS]
    if status.destination == ARWEAVE and not status.ended:
        result.notes.append(_PERMANENT)
    _show_taken(common, result, f"Restored the workspace {result.workspace} from {_news(result)}.")


def show_check(common: Common, check: "SnapshotCheck") -> None:
    if common.as_json:
        return show_json(check.to_dict())
    show(f"The history at {check.address} is whole: {_shards(check)}, all signed and readable.")
    show(*(f"  Chain {c.chain}: {counted(c.shards, 'shard')}, head {c.head}" for c in check.chains))
    return show_notes(check.notes)


def show_status(common: Common, status: "SnapshotStatus") -> None:
    from teamlore.snapshots.backends.destinations import ARWEAVE

    if common.as_json:
        return show_json(status.to_dict())
    if status.address is None:
        begin = f"teamlore snapshot init --to FOLDER{_naming(status.workspace)}"
        return show(f"The workspace {status.workspace} has no snapshots. Start them with: {begin}")
    known = {
        "Address": status.address,
        "Destination": status.destination,
        "Wallet": status.wallet if status.destination == ARWEAVE else None,
        "Messages": "included" if status.messages else "left out",
        "Head": status.head or "none: this store has not pushed",
        "Machines": f"{len(status.chains):,} that pushed",
        "Waiting": counted(status.waiting, "change"),
        "Queued": _shards(status.queued),
        "Accepted": _shards(status.accepted),
        "Final": _shards(status.final),
        "Allowance": _allowance(status),
        "Last push": when(status.pushed_at) if status.pushed_at else "never",
        "Last pull": when(status.pulled_at) if status.pulled_at else "never",
        "Rotated": when(status.rotated_at) if status.rotated_at else None,
    }
    show(
        f"Snapshots of the workspace {status.workspace}{' have ended' if status.ended else ''}", *facts(known)
    )
    return show_notes([status.problem] if status.problem else [], "Last problem")


def _show_taken(common: Common, result: "SnapshotPull", headline: str) -> None:
    if common.as_json:
        return show_json(result.to_dict())
    show(headline)
    if ids := result.open_conflicts:
        more = f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
        see = f"teamlore conflicts{_naming(result.workspace)}"
        show(f"Open conflicts: {', '.join(ids[:_NAMED])}{more}. See them with: {see}")
    return show_notes(result.notes)


def _news(result: "SnapshotPull") -> str:
    new = {"record": result.records, "version": result.versions, "forget": result.forgotten}
    return f"{counted(result.shards, 'shard')}: {', '.join(counted(n, noun) for noun, n in new.items())}"


def _allowance(status: "SnapshotStatus") -> str | None:
    if not (allowance := status.allowance):
        return None
    by = "Turbo's count" if allowance.counted_by == "service" else "this store's uploads; Turbo gave no count"
    return f"{_size(allowance.used)} used of {_size(allowance.total)} free ({by})"


def _shards(some: "ShardCount | SnapshotPush | SnapshotCheck") -> str:
    return f"{counted(some.shards, 'shard')} ({_size(some.size)})" if some.shards else "0 shards"


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size / 2**10:,.1f} KiB"


def _naming(workspace: str) -> str:
    return "" if workspace == DEFAULT_WORKSPACE else f" --workspace {quoted(workspace)}"
