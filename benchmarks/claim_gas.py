"""The gas of a claim among 2^17 leaves, as a whole transaction on anvil."""

import random

from teamlore_publisher.chain import Call
from teamlore_rewards import TOKEN, root_of
from tests.chains import DAY, Anvil, deploy_rewards

DEPTH = 17


def claim_gas(depth: int = DEPTH) -> dict[str, int]:
    """Gas by case. A claim sees only its own proof, so the other leaves are stood in for by random hashes."""
    generator = random.Random(depth)

    def dearest(size: int) -> bytes:
        """A zero byte would be cheaper to send."""
        return bytes(generator.randint(1, 255) for _ in range(size))

    with Anvil() as anvil:
        deployed = deploy_rewards(anvil)
        contract, account = deployed.contract, deployed.stranger.address
        total = 0

        def propose(account: str = account) -> Call:
            nonlocal total
            total += 1000 * TOKEN + int.from_bytes(dearest(7))
            proof = [dearest(32) for _ in range(depth)]
            deployed.send(
                contract.propose(root_of(account, total, proof), 2 * total, dearest(32)), "publisher"
            )
            return contract.claim(account, total, proof)

        def publish(account: str = account) -> Call:
            claim = propose(account)
            anvil.advance(DAY, mine=False)
            return claim

        def gas(claim: Call) -> int:
            return deployed.send(claim, "stranger").gas_used

        figures = {"The contract's first": gas(publish(account=deployed.guardian.address))}
        figures["An account's first"] = gas(publish())
        # Each repeat is also the first claim since a root matured.
        figures["Repeat"] = gas(publish())
        previous, current = publish(), publish()
        figures["Repeat, under the previous root"] = gas(previous)
        pending = propose()
        figures["Repeat, with a root pending"] = gas(current)
        anvil.advance(DAY)
        publish()
        newest = propose()
        figures["Repeat, under the previous root with one pending"] = gas(pending)
        anvil.advance(DAY)
        # Any ERC-20 pays 17,100 more to write a balance that was zero.
        deployed.send(deployed.token.transfer(contract.address, deployed.token.balance(account)), "stranger")
        figures["Into a wallet that was emptied"] = gas(newest)
    return figures
