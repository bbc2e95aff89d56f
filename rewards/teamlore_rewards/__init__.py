"""The arithmetic of Teamlore's rewards: pure, and in integers. The names in `__all__` are the public API."""

from teamlore_rewards.amounts import TOKEN
from teamlore_rewards.errors import RewardsError
from teamlore_rewards.policy import Policy
from teamlore_rewards.replay import recompute
from teamlore_rewards.split import payouts
from teamlore_rewards.tree import MerkleTree, root_of

__all__ = ["TOKEN", "MerkleTree", "Policy", "RewardsError", "payouts", "recompute", "root_of"]
