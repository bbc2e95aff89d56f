"""The client of the rewards contract. It needs the `chain` extra.

Amounts are integers of base units, and times are seconds since the epoch. Addresses are taken in any case
and given in lower case. Roots and hashes are 32 bytes.
"""

from teamlore.extras import needs_chain_extra

with needs_chain_extra("Working with a chain"):
    from teamlore_publisher.chain.connection import Chain, connect
    from teamlore_publisher.chain.deployment import deploy, deploy_test_token
    from teamlore_publisher.chain.distributor import Distributor, distributor
    from teamlore_publisher.chain.in_process import EmbeddedChain, embedded
    from teamlore_publisher.chain.keys import Signer, signer
    from teamlore_publisher.chain.refusals import RejectedError, Rejection, RevertError
    from teamlore_publisher.chain.state import Root, State
    from teamlore_publisher.chain.tokens import Token
    from teamlore_publisher.chain.transactions import Block, Call, Fees, Receipt, Signed

__all__ = [
    "Block",
    "Call",
    "Chain",
    "Distributor",
    "EmbeddedChain",
    "Fees",
    "Receipt",
    "RejectedError",
    "Rejection",
    "RevertError",
    "Root",
    "Signed",
    "Signer",
    "State",
    "Token",
    "connect",
    "deploy",
    "deploy_test_token",
    "distributor",
    "embedded",
    "signer",
]
