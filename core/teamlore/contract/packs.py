"""What a context pack is asked with, and what it is."""

from teamlore.contract.base import Arguments, Result
from teamlore.contract.fields import Name, Ordinal, Value

READER = "context"
"""The agent that reads for the administrator, whose own pack would pass on everybody's private records."""


class PackRequest(Arguments):
    """With no query, the pack is a briefing."""

    query: Value | None = None
    project: Name | None = None
    model: Name | None = None
    max_tokens: Ordinal | None = None


class ContextPack(Result):
    """`text` is Markdown, and is empty when nothing matched or nothing fitted.

    `tokens` is a high estimate, and never over `max_tokens`. `incomplete` means that something was left out.
    """

    text: str
    tokens: int
    max_tokens: int
    incomplete: bool
