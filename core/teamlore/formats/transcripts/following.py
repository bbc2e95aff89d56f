"""Reading a transcript piece by piece, while its client is still writing it."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from teamlore.formats.messages import Message
from teamlore.formats.rows import Reading
from teamlore.formats.source import Source
from teamlore.formats.transcripts.detection import PARSERS, format_of
from teamlore.formats.transcripts.lines import Line, lines_of, opened
from teamlore.formats.transcripts.parsing import TOO_LONG, JsonParser, State

_TAIL = 4_096


@dataclass(slots=True)
class Bookmark:
    """How far a file has been read. `Bookmark()` is its start. It holds no message's text."""

    offset: int = 0
    """In bytes, once unpacked."""
    line: int = 0
    format: str | None = None
    tail: tuple[int, int] = (0, 0)
    """The length and checksum of the bytes just before `offset`, by which a rewrite is noticed."""
    state: State = field(default_factory=State)

    def to_dict(self) -> dict[str, Any]:
        """Its JSON form."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: object) -> "Bookmark":
        """The bookmark with this JSON form. A damaged one is the start: reading again adds nothing twice."""
        try:
            bookmark = _JSON_FORM.validate_python(data)
        except ValidationError:
            return cls()
        is_sound = bookmark.format in PARSERS and 0 <= bookmark.tail[0] <= min(bookmark.offset, _TAIL)
        return bookmark if is_sound else cls()


_JSON_FORM = TypeAdapter(Bookmark)


def read_from(
    path: Path, bookmark: Bookmark, reading: Reading, *, finished: bool = False
) -> Iterator[Message]:
    """The messages past the bookmark, which moves on as each is yielded: save it once they are stored.

    An unfinished line, and a turn that may still grow, are left for next time. Say that the file is
    `finished` when it has been idle for a while, to get that turn too. If it grows after all, it comes again
    under the same id. A file that was rewritten is read from its start, and one that is not yet
    recognisable gives nothing. Raises OSError, and TeamloreError for a damaged compressed file.
    """
    if not _still_fits(path, bookmark):
        bookmark.offset, bookmark.line, bookmark.tail = 0, 0, (0, 0)
        bookmark.format, bookmark.state = None, State()
    if bookmark.format is None:
        with opened(path) as file:
            bookmark.format = format_of(lines_of(file.readline))
    if bookmark.format is not None:
        with opened(path, bookmark.offset) as file:
            yield from messages_in(
                lines_of(file.readline), Source(path, reading), bookmark, finished=finished
            )


def messages_in(
    lines: Iterable[Line], source: Source, bookmark: Bookmark, *, finished: bool
) -> Iterator[Message]:
    """The messages in the lines that follow the bookmark, whose format is known."""
    assert bookmark.format is not None
    if bookmark.format == "cursor-text" and (newer := _newer_form(source.path)):
        source.warn(f"left out, because {newer} beside it holds the same conversation. Import that")
        return
    parser = PARSERS[bookmark.format](source.path, _copy(bookmark.state))
    parser.line, offset, tail = bookmark.line, bookmark.offset, b""

    def release(messages: list[Message], lines_ended: int) -> Iterator[Message]:
        yield from messages[:-1]
        if not parser.is_holding:
            bookmark.offset, bookmark.line, bookmark.state = offset, lines_ended, _copy(parser.state)
            bookmark.tail = len(tail), zlib.crc32(tail)
        yield from messages[-1:]

    for line in lines:
        parser.line += 1
        text = None if line.data is None else line.data.decode(errors="replace").removeprefix("\ufeff")
        # JSON shows by itself that it is whole. Plain text may always go on.
        is_final = line.ended or (text is not None and isinstance(parser, JsonParser))
        if not (line.ended or text is None or parser.is_whole(text)):
            if finished:
                source.warn(
                    f"line {parser.line:,}, the last, was left out: the file is cut short or still being "
                    "written. Importing it again adds what is missing"
                )
            break
        if not (is_final or finished):
            break
        messages = []
        if text is None or line.data is None:
            parser.left_out.fault(TOO_LONG, parser.line)
        else:
            if "\ufffd" in text and "\ufffd".encode() not in line.data:
                source.warn("some bytes are not UTF-8, and were replaced with \ufffd")
            if earlier := parser.ended_by(text):
                yield from release(earlier, parser.line - 1)
            messages = parser.feed(text)
        if is_final:
            offset += line.size
            tail = (tail + line.data[-_TAIL:])[-_TAIL:] if line.data else b"\n"
            yield from release(messages, parser.line if line.ended else parser.line - 1)
        else:
            yield from messages
    if finished:
        yield from parser.finish()
    parser.left_out.report(source)


def _still_fits(path: Path, bookmark: Bookmark) -> bool:
    length, checksum = bookmark.tail
    if not bookmark.offset:
        return False
    with opened(path, bookmark.offset - length) as file:
        return zlib.crc32(file.read(length)) == checksum


def _copy(state: State) -> State:
    return replace(state, recent=dict(state.recent))


def _newer_form(path: Path) -> str | None:
    """Cursor can keep a conversation in both forms, which divide a reply differently."""
    name = f"{path.stem}.jsonl"
    if path.parent.name == "agent-transcripts" and path.name != name:
        for newer in (name, f"{path.stem}/{name}"):
            if (path.parent / newer).is_file():
                return newer
    return None
