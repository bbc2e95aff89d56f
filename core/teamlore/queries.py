"""Asking memory with text that was not written as a question, such as a prompt."""

from teamlore.contract import limits
from teamlore.contract.fields import UNSTORABLE


def as_query(text: str) -> str | None:
    """A query that recall accepts, or None if it is blank. A long text keeps its two ends."""
    text = UNSTORABLE.sub(" ", text).strip()
    if len(text) > limits.VALUE:
        half = (limits.VALUE - 1) // 2
        text = f"{text[:half]} {text[-half:]}"
    return text or None
