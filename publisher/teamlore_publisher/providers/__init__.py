"""Those who can say what one model call cost."""

from collections.abc import Callable
from typing import Protocol

from teamlore.ledger.providers import OPENROUTER, Answer
from teamlore.settings import Settings
from teamlore_publisher.providers.openrouter import OpenRouter


class Provider(Protocol):
    """Threads may share it."""

    def look_up(self, key: str, generation_id: str) -> Answer:
        """Ask once. A failure is an answer too, and no answer quotes the key or the provider's words."""

    def close(self) -> None:
        """Release the connections."""


PROVIDERS: dict[str, Callable[[Settings, float], Provider]] = {OPENROUTER: OpenRouter}
"""Each is made from the settings and the seconds that one request may take."""
