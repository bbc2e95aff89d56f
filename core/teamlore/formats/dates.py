"""Dates and times in the spellings that people and spreadsheets use."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from dateutil import parser

from teamlore.formats.refusals import invalid, quoted
from teamlore.formats.rows import DateOrder
from teamlore.formats.source import Source
from teamlore.times import EPOCH

_YEAR_LAST = re.compile(
    r"(?<![\d:./-])(?P<first>\d\d?) ?(?P<mark>[./ -]) ?(?P<second>\d\d?) ?(?P=mark) ?"
    r"(?P<year>\d{4}|\d\d)(?![\d:])"
)
_YEAR_FIRST = re.compile(r"(?<![\d./-])(\d{4}) ?[./年년 -] ?(\d\d?) ?[./月월 -] ?(\d\d?)(?!\d)[日일]?\.?")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_SHORT_YEAR = re.compile(
    r"^((?:[A-Za-z]{3,9},? )?\d\d?[ ./-][A-Za-z]{3,9}[ ./-]|[A-Za-z]{3,9}(?:\.? \d\d?, |[/-]\d\d?[/-]))"
    r"(\d\d)(?![\d:])(?!.* \d{4}\b)"
)
# Digits that spell a date and hour. As Unix time these all lie after 2030, so few real ones are caught.
_MONTH_DAY_HOUR = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])"
_RUN_TOGETHER = re.compile(
    rf"(19[7-9]|20\d)\d{_MONTH_DAY_HOUR}(([0-5]\d){{2}}\d\d)?|[23]\d{_MONTH_DAY_HOUR}[0-5]\d"
)
_DOTTED_TIME = re.compile(r"^\d\d?\.\d\d(\.\d\d)?(?!\d)")
_NUMBER = re.compile(r"(\d+)(?:[.,](\d+))?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# CST, IST and BST each name several zones, so they are missing on purpose.
_ZONE_HOURS = {"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_LONGEST = 100


class _UnclearError(Exception):
    """A date that could mean several moments. The argument says why, and the fix."""


class Dates:
    """Reads the dates of one file. `every_date` goes through it again, only if some date needs that."""

    def __init__(self, source: Source, every_date: Callable[[], Iterable[Any]]) -> None:
        self._source = source
        self._every_date = every_date

    def iso(self, value: Any, column: str, place: str) -> Any:
        """`value` in ISO 8601. What is no date at all is returned unchanged, for the contract to refuse."""
        text = _tidy(value)
        try:
            return self._moment(text).isoformat() if text else value
        except _UnclearError as error:
            raise invalid(place, f"{quoted(value)} in {quoted(column)} {error}") from None
        except (ValueError, ArithmeticError):
            return value

    def _moment(self, text: str) -> datetime:
        if number := _NUMBER.fullmatch(text):
            return self._from_number(number[1], number[2] or "0")
        try:
            return datetime.fromisoformat(text.upper())
        except ValueError:
            pass
        if _MONTH_NAME.search(text):
            return self._from_words(text)
        if found := _YEAR_FIRST.search(text):
            year, month, day = map(int, found.groups())
        elif found := _year_last(text):
            year = self._year(found["year"])
            day, month = int(found["first"]), int(found["second"])
            if self._order(found) == "mdy":
                day, month = month, day
        else:
            raise ValueError(text)
        date = datetime(year, month, day, tzinfo=UTC)
        rest = f"{text[: found.start()]} {text[found.end() :].removeprefix('T')}".strip(" ,")
        rest = _DOTTED_TIME.sub(lambda time: time[0].replace(".", ":"), rest)
        moment = _parsed(rest, date) if rest else date
        if moment.date() != date.date():
            raise ValueError(text)
        return moment

    def _from_number(self, whole: str, fraction: str) -> datetime:
        if len(whole) in (8, 14) and fraction == "0":
            return datetime.fromisoformat(f"{whole[:8]}T{whole[8:] or '00'}")
        number = float(f"{whole}.{fraction}")
        if len(whole) == 5 and 20_000 < number < 80_000:
            self._source.warn("five-digit dates were read as a spreadsheet's count of days from 1900")
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        if not int(fraction) and _RUN_TOGETHER.fullmatch(whole):
            raise _UnclearError(
                "could be Unix time, or a date and time without separators. Write it as in 2026-03-14T15:00"
            )
        # Seconds, or their thousandths, millionths or billionths, from 2001 on.
        if len(whole) in (10, 13, 16, 19):
            return EPOCH + timedelta(seconds=number / 10 ** (len(whole) - 10))
        raise ValueError(whole)

    def _from_words(self, text: str) -> datetime:
        text = _SHORT_YEAR.sub(lambda found: f"{found[1]}{self._year(found[2])}", text)
        # dateutil fills a missing part from its default, so two defaults show whether one was missing.
        one, other = (_parsed(text, datetime(*day, tzinfo=UTC)) for day in ((2000, 1, 1), (2004, 3, 9)))
        if one != other or str(one.year) not in text:
            raise _UnclearError("is not a whole date. Write its year, month and day, such as 2026-03-01")
        return one

    def _year(self, digits: str) -> int:
        if len(digits) == 4:
            return int(digits)
        self._source.warn("dates with a two-digit year were read with the year last, from 1970 to 2069")
        return int(digits) + (2000 if int(digits) < 70 else 1900)

    def _order(self, date: re.Match[str]) -> DateOrder:
        own, chosen = _order_shown(date), self._source.reading.date_order
        if chosen and own and own != chosen:
            raise _UnclearError(f"does not fit --date-order {chosen}. Correct the date or the option")
        if order := chosen or own:
            return order
        if int(date["first"]) == int(date["second"]) or int(date["first"]) > 12:
            return "dmy"
        if len(self._orders_shown) == 1:
            return next(iter(self._orders_shown))
        if self._orders_shown:
            raise _UnclearError(
                f"could have the day or the month first, and the file has both {self._orders_shown['dmy']} "
                f"and {self._orders_shown['mdy']}. Write its dates one way, such as 2026-03-01"
            )
        if date["mark"] == ".":
            self._source.warn("dates with dots were read day first; if they are not, use --date-order mdy")
            return "dmy"
        raise _UnclearError(
            "could have the day or the month first, and no other date in the file settles it. "
            "Use --date-order dmy or --date-order mdy"
        )

    @cached_property
    def _orders_shown(self) -> dict[DateOrder, str]:
        """Each order that some date of the file must have, with that date."""
        shown: dict[DateOrder, str] = {}
        for value in self._every_date():
            if (date := _year_last(_tidy(value))) and (order := _order_shown(date)):
                shown.setdefault(order, quoted(value))
        return shown


def _tidy(value: Any) -> str:
    if not isinstance(value, str | int) or len(str(value)) > _LONGEST:
        return ""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).replace("−", "-").split())
    # dateutil reads GMT+2 as POSIX does, two hours behind; people and JavaScript mean ahead.
    return re.sub(r"(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \(.*\))?", r"\1", text, flags=re.IGNORECASE)


def _year_last(text: str) -> re.Match[str] | None:
    return None if _MONTH_NAME.search(text) or _YEAR_FIRST.search(text) else _YEAR_LAST.search(text)


def _order_shown(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date["first"]), int(date["second"])
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


def _parsed(text: str, default: datetime) -> datetime:
    moment = parser.parse(text, default=default, tzinfos=_offset)
    # An offset of a day or more fails only when it is used.
    moment.utcoffset()
    return moment


def _offset(zone: str | None, seconds: int | None) -> int:
    """Never the machine's own zone, which dateutil would use for a name that it shares."""
    if seconds is not None or zone is None:
        return seconds or 0
    if zone not in _ZONE_HOURS:
        raise _UnclearError(f"has the time zone {zone}, which is unclear. Write an offset, such as +05:30")
    return _ZONE_HOURS[zone] * 3600
