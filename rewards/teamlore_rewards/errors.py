"""The one exception that this package raises on purpose."""


class RewardsError(ValueError):
    """A value breaks a rule of the ledger. The message says which."""
