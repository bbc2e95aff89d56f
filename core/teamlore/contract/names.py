"""The names that people give to agents and workspaces, and their own addresses."""

import unicodedata

import regex

from teamlore.errors import ErrorCode, TeamloreError

NAME_LENGTH = 64
_NAME = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@+-]*")
_EMAIL = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}._+-]*@[\p{L}\p{N}][\p{L}\p{M}\p{N}.-]*")
_NOT_IN_A_NAME = regex.compile(r"[^\p{L}\p{M}\p{N} ._@+-]+")


def agent_name(text: str) -> str:
    """Return the name as it is stored, or refuse it."""
    return _checked(text, "An agent's")


def workspace_name(text: str) -> str:
    """Return the name as it is stored, or refuse it."""
    return _checked(text, "A workspace's")


def email_address(text: str) -> str:
    """Return the address as it is stored, or refuse it. It is also the person's name as an author."""
    email = unicodedata.normalize("NFC", text.strip())
    if len(email) > NAME_LENGTH or not _EMAIL.fullmatch(email):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"An email address looks like ana@example.com, with at most {NAME_LENGTH} letters, digits "
            "and . _ + - around the @. Correct it.",
        )
    return email


def nearest_name(text: str, fallback: str) -> str:
    """Make a valid name of one that somebody else chose, such as an MCP client's."""
    name = _NOT_IN_A_NAME.sub("-", unicodedata.normalize("NFC", text)).strip(" ._@+-")[:NAME_LENGTH].strip()
    return name if _NAME.fullmatch(name) else fallback


def _checked(text: str, whose: str) -> str:
    name = unicodedata.normalize("NFC", text.strip())
    if len(name) > NAME_LENGTH or not _NAME.fullmatch(name):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"{whose} name must start with a letter or digit and hold at most {NAME_LENGTH} letters, digits, "
            f"spaces and . _ @ + -, which {name[:80]!r} does not. Choose another.",
        )
    return name
