"""Cuts Markdown at its headings, and a long section between its blocks or list items."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from teamlore.formats.pieces import PIECE, pieces
from teamlore.formats.refusals import oversize

_COMFORTABLE = 1_500
"""Several sections of this size fit one recall."""
_MOST_PARTS = 1_000_000
"""Lines, and the parser's tokens. Each takes a hundred times the few bytes that can make one."""
_LISTS = ("bullet_list_open", "ordered_list_open")
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->\s*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Section:
    """Text under its headings, outermost first. A heading with nothing under it has no text."""

    line: int
    headings: tuple[str, ...]
    text: str


@dataclass(frozen=True, slots=True)
class _Block:
    line: int
    text: str
    level: int = 0
    """Of a heading."""
    fence: str = ""
    """The marks of fenced code."""


class _Tokens(list[Token]):
    """Stops the parser at the limit."""

    def __init__(self, name: str) -> None:
        self._name = name

    def append(self, token: Token) -> None:
        _within_limit(self._name, len(self) + 1, "pieces of Markdown")
        super().append(token)


def _within_limit(name: str, count: int, what: str) -> None:
    if count > _MOST_PARTS:
        raise oversize(name, f"it has more than {_MOST_PARTS:,} {what}. Split it", count, _MOST_PARTS)


def sections(text: str, name: str) -> Iterator[Section]:
    """In the file's order. `name` is the file's, for a refusal."""
    above: list[_Block] = []
    body: list[_Block] = []
    for block in [*_blocks(text, name), _Block(0, "", level=1)]:
        if not block.level:
            body.append(block)
            continue
        headings = tuple(heading.text for heading in above if heading.text)
        if not body and above and above[-1].text and block.level <= above[-1].level:
            yield Section(above[-1].line, headings, "")
        for line, part in _parts(body):
            yield Section(line, headings, part)
        above, body = [*(heading for heading in above if heading.level < block.level), block], []


def _blocks(text: str, name: str) -> Iterator[_Block]:
    """Each runs to the start of the next, so that what has no token, such as a link's definition, is kept."""
    _within_limit(name, text.count("\n"), "lines")
    lines = text.split("\n")
    state = StateCore(text, MarkdownIt("commonmark").enable("table").disable("inline"), {})
    tokens = state.tokens = _Tokens(name)
    state.md.core.process(state)
    starts = [
        (token.map[0], token.map[1], index)
        for index, token in enumerate(tokens)
        if token.map and token.level == (token.type == "list_item_open") and token.type not in _LISTS
    ]
    bounds = [start for start, _, _ in starts] + [len(lines)]
    if before := "\n".join(lines[: bounds[0]]).strip():
        yield _Block(1, before + "\n")
    for (start, end, index), following in zip(starts, bounds[1:], strict=True):
        token = tokens[index]
        if token.type == "heading_open":
            yield _Block(start + 1, tokens[index + 1].content, level=int(token.tag[1]))
        if token.type in ("heading_open", "hr") or (
            token.type == "html_block" and _COMMENT.fullmatch(token.content)
        ):
            start = end
        if (source := "\n".join(lines[start:following])).strip():
            yield _Block(start + 1, source, fence=token.markup if token.type == "fence" else "")


def _parts(body: list[_Block]) -> Iterator[tuple[int, str]]:
    line, held = 0, ""
    for block in body:
        size = len(held) + len(block.text)
        # Code stays with the sentence that introduces it, and so does what follows a colon.
        belongs = block.fence or held.rstrip().endswith(":")
        if held and size > (PIECE if belongs else _COMFORTABLE):
            yield line, held.strip("\n").rstrip()
            held = ""
        if len(block.text) > PIECE:
            yield from ((block.line, piece) for piece in _cut(block))
        else:
            line, held = line if held else block.line, f"{held}{block.text}\n"
    if held:
        yield line, held.strip("\n").rstrip()


def _cut(block: _Block) -> Iterator[str]:
    """Each piece of code that is too long for one record gets the fence again."""
    opening, _, code = block.text.strip().partition("\n")
    if not block.fence or len(opening) > _COMFORTABLE // 10:
        return pieces(block.text)
    return (f"{opening}\n{piece}\n{block.fence}" for piece in pieces(code.removesuffix(block.fence)))
