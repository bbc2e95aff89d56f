"""What false roots have paid. The contract cannot tell, since it sees no leaves."""

from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain import Distributor
from teamlore_publisher.verifying.sources import Library
from teamlore_publisher.verifying.verifier import Verifier
from teamlore_rewards.addresses import hash_text


def falsely_paid(contract: Distributor, library: Library) -> int:
    """All that counts as claimed, less what accounts have claimed within their true totals.

    It takes a request for each true account, and none for the thief's, so it needs no logs.
    """
    state, verifier = contract.state_now(), Verifier(contract, library)
    for verdict in verifier.check(state):
        if verdict.finding != "true":
            raise TeamloreError(
                ErrorCode.VALIDATION,
                f"Nothing was written off, because the root {hash_text(verdict.root.root)} did not pass. "
                f"{verdict.reason} Withdraw a false root first, or name the right inputs with --from.",
            )
    honest = sum(
        min(contract.claimed(account, state.block_number), total)
        for account, total in verifier.totals.items()
    )
    return max(state.total_claimed - honest, 0)
