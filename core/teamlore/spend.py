"""What people do about one workspace's model spend."""

from teamlore.access.callers import Identity
from teamlore.contract.spend import ProviderKey, SpendCounts, SpendReports
from teamlore.installation import Installation
from teamlore.ledger import provider_keys
from teamlore.ledger.providers import provider_named
from teamlore.ledger.reports import count_reports, list_reports


class Spend:
    """The caller's workspace. A viewer may look; only an administrator changes anything."""

    def __init__(self, installation: Installation, identity: Identity) -> None:
        self._installation = installation
        self._identity = identity

    def set_key(self, provider: str, key: str) -> ProviderKey:
        """Store the key that confirms its reports, in place of any earlier one. Nothing gives it back."""
        secret = self._installation.settings.secret_key
        with self._installation.writing(self._identity, "manage") as context:
            return provider_keys.set_key(context, secret, provider_named(provider), key)

    def remove_key(self, provider: str) -> bool:
        """False if there was none. Pending reports wait for another."""
        with self._installation.writing(self._identity, "manage") as context:
            return provider_keys.remove_key(context, provider_named(provider))

    def keys(self) -> list[ProviderKey]:
        """Which keys are set, and whether they work."""
        with self._installation.reading(self._identity, "oversee") as context:
            return provider_keys.list_keys(context)

    def counts(self) -> SpendCounts:
        """How many reports are pending, confirmed and rejected."""
        with self._installation.reading(self._identity, "oversee") as context:
            return count_reports(context)

    def reports(
        self, status: str | None = None, *, cursor: str | None = None, max_items: int = 50
    ) -> SpendReports:
        """Its reports, the latest first. `cursor` is the `next_cursor` of the page before."""
        with self._installation.reading(self._identity, "oversee") as context:
            return list_reports(context, status, cursor, max_items)
