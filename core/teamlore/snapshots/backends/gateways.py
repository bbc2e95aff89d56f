"""Finding and downloading an owner's shards through Arweave gateways, any of which may lag or lie."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx2

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings
from teamlore.snapshots.backends import web
from teamlore.snapshots.backends.ans104 import ITEM_ID
from teamlore.snapshots.backends.base import MAX_SHARD, Listed
from teamlore.snapshots.backends.web import Service, ServiceError
from teamlore.threads import in_background

DEFAULT_GATEWAYS = "https://turbo-gateway.com,https://arweave.net,https://arweave-search.goldsky.com/graphql"
APP_TAG, APP, NAME_TAG = "App-Name", "Teamlore", "Shard"

_SETTING, _GRAPHQL = "TEAMLORE_ARWEAVE_GATEWAYS", "/graphql"
_QUERY = """query ($owners: [String!], $tags: [TagFilter!], $after: String) {
  transactions(owners: $owners, tags: $tags, first: 100, after: $after) {
    pageInfo { hasNextPage }
    edges { cursor node { id owner { address } tags { name value } } }
  }
}"""
_NAME = re.compile(r"[0-9a-z-]{1,100}")
_TIMEOUT, _PATIENCE, _WHOLE_LISTING = 15.0, 12.0, 120.0
_MOST_PAGES, _MOST_ITEMS, _LARGEST_PAGE, _LONGEST_CURSOR = 2_000, 100_000, 2**20, 2**12
_MOST_REDIRECTS = 3
_STRIKES, _REST = 3, 60.0
_HOLDS_NONE = (202, 400, 404, 410, 451)

_log = logging.getLogger(__name__)


@dataclass
class _Claims:
    """What one gateway listed, as names and ids. With a `failure`, that is not all that it knows."""

    made: set[tuple[str, str]] = field(default_factory=set)
    failure: ServiceError | None = None


@dataclass
class _Source:
    """A gateway that serves data, and how its latest downloads went. A race only costs a request."""

    service: Service
    failure: ServiceError | None = None
    strikes: int = 0
    resting_until: float = 0

    def give_up(self) -> None:
        """One failure may be the item's. After several in a row, it is the gateway's."""
        self.strikes += 1
        if self.strikes >= _STRIKES:
            self.resting_until = time.monotonic() + _REST

    def recover(self) -> None:
        self.failure, self.strikes, self.resting_until = None, 0, 0


class Gateways:
    """All are searched. One whose URL ends in `/graphql` is only an index, and is not asked for data."""

    def __init__(self, settings: Settings, owner: str) -> None:
        given = filter(None, map(str.strip, (settings.arweave_gateways or DEFAULT_GATEWAYS).split(",")))
        services = {
            service.url: service for service in (Service(url, f"Each of {_SETTING}") for url in given)
        }
        self._owner, self._services = owner, list(services.values())
        self._serving = [service for url, service in services.items() if not url.endswith(_GRAPHQL)]
        # Ids that a gateway did not list have a record of their own. It may search long for an invented
        # one, and a liar must not get it rested in that way.
        self._sources = {
            (service, denied): _Source(service) for service in self._serving for denied in (False, True)
        }
        self._listed: dict[Service, set[str]] = {}
        if not self._serving:
            raise TeamloreError(
                ErrorCode.VALIDATION,
                f"{_SETTING} needs a gateway that serves data, such as https://turbo-gateway.com. "
                f"A URL that ends in {_GRAPHQL} is only searched.",
            )

    def listing(self) -> list[Listed]:
        """See `Backend`. A gateway that broke off adds what it gave, and denies nothing."""
        asking = {service: in_background(partial(self._claims, service)) for service in self._services}
        answers = {service: claims.result() for service, claims in asking.items()}
        whole = {service: claims.made for service, claims in answers.items() if claims.failure is None}
        self._listed = {service: {id for _, id in made} for service, made in whole.items()}
        if not whole:
            failures = {service: claims.failure for service, claims in answers.items()}
            raise _unreachable("No gateway gave a whole list of the shards", failures)
        merged = set().union(*(claims.made for claims in answers.values()))
        return [
            Listed(*claim, vouched=all(claim in made for made in whole.values())) for claim in sorted(merged)
        ]

    def copies(self, listed: Listed) -> Iterator[bytes]:
        """See `Backend`. A busy gateway is asked again only after all the others."""
        if not ITEM_ID.fullmatch(listed.ref):
            return
        waiting = sources = self._sources_of(listed.ref)
        answered = False
        for pause in (*web.PAUSES, None):
            busy, longest = [], 0.0
            for source in waiting:
                if (began := time.monotonic()) < source.resting_until:
                    continue
                try:
                    copy = _download(source.service, listed.ref)
                except ServiceError as failure:
                    source.failure, wait = failure, failure.wait
                    if pause is None or wait is None or time.monotonic() - began + wait > _PATIENCE:
                        source.give_up()
                    else:
                        busy.append(source)
                        longest = max(longest, wait)
                    continue
                source.recover()
                answered = True
                if copy is not None:
                    yield copy
            if pause is None or not (waiting := busy):
                break
            web.back_off(pause, longest)
        if not answered:
            failures = {source.service: source.failure for source in sources}
            raise _unreachable(f"No gateway could be asked for shard {listed.name}", failures)

    def close(self) -> None:
        """Release the connections."""
        for service in self._services:
            service.close()

    def _sources_of(self, id: str) -> list[_Source]:
        """In the order of the setting, but those whose latest download failed come last."""
        denying = {service for service, ids in self._listed.items() if id not in ids}
        sources = [self._sources[service, service in denying] for service in self._serving]
        return sorted(sources, key=lambda source: source.failure is not None)

    def _claims(self, service: Service) -> _Claims:
        claims, after = _Claims(), None
        cursors: set[str] = set()
        deadline = time.monotonic() + _WHOLE_LISTING
        try:
            while True:
                made, after = web.retrying(partial(self._page, service, after), _PATIENCE)
                claims.made |= made
                if after is None:
                    return claims
                if after in cursors or len(cursors) >= _MOST_PAGES or len(claims.made) > _MOST_ITEMS:
                    # Each of its claims would cost a download.
                    claims.made.clear()
                    raise ServiceError("gave pages without end")
                if time.monotonic() > deadline:
                    raise ServiceError("took too long over its pages")
                cursors.add(after)
        except ServiceError as failure:
            _log.debug("%s %s", service.name, failure)
            claims.failure = failure
            return claims

    def _page(self, service: Service, after: str | None) -> tuple[set[tuple[str, str]], str | None]:
        """Its claims, and the cursor if there are more."""
        variables = {"owners": [self._owner], "tags": [{"name": APP_TAG, "values": [APP]}]}
        reply = service.ask(
            service.url.removesuffix(_GRAPHQL) + _GRAPHQL,
            body={"query": _QUERY, "variables": {**variables, **({"after": after} if after else {})}},
            most=_LARGEST_PAGE,
            timeout=_TIMEOUT,
        )
        if reply.status != 200:
            raise reply.unexpected()
        # Data may come with errors, and is then only a part.
        if (answer := reply.json()).get("errors"):
            raise ServiceError("could not answer the query", wait=0)
        try:
            page = answer["data"]["transactions"]
            edges, more = page["edges"], page["pageInfo"]["hasNextPage"]
            cursor = edges[-1]["cursor"] if more else None
            followable = isinstance(cursor, str) and 0 < len(cursor) <= _LONGEST_CURSOR and cursor.isascii()
            if isinstance(edges, list) and (more is False or followable):
                return {claim for edge in edges if (claim := self._claim(edge["node"]))}, cursor
        except (LookupError, TypeError):
            pass
        raise ServiceError("gave a list that cannot be read")

    def _claim(self, node: Any) -> tuple[str, str] | None:
        tags = {tag["name"]: tag["value"] for tag in node["tags"]}
        name, ours = tags.get(NAME_TAG, ""), node["owner"]["address"] == self._owner
        if ours and tags.get(APP_TAG) == APP and _NAME.fullmatch(name) and ITEM_ID.fullmatch(node["id"]):
            return name, node["id"]
        return None


def stays_within(gateway: httpx2.URL, source: httpx2.URL, target: httpx2.URL) -> bool:
    """Whether to follow a redirect: only to the gateway or its subdomains, and never from https to http."""
    own = target.raw_host == gateway.raw_host or target.raw_host.endswith(b"." + gateway.raw_host)
    same = (target.scheme, target.port) == (source.scheme, source.port)
    upgraded = (source.scheme, source.port, target.scheme, target.port) == ("http", None, "https", None)
    return own and (same or upgraded) and not target.userinfo


def _download(service: Service, id: str) -> bytes | None:
    """Not from `/raw`, which some gateways lack."""
    url = httpx2.URL(f"{service.url}/{id}")
    for _ in range(_MOST_REDIRECTS + 1):
        reply = service.ask(url, most=MAX_SHARD, timeout=_TIMEOUT)
        if reply.status == 200:
            return reply.body
        if reply.status in _HOLDS_NONE:
            return None
        if reply.status == 402:
            raise ServiceError("asks for payment (HTTP 402)")
        if reply.redirect is None:
            raise reply.unexpected()
        if not stays_within(service.origin, url, reply.redirect):
            raise ServiceError("redirects away from itself")
        url = reply.redirect
    raise ServiceError("redirects without end")


def _unreachable(what: str, failures: Mapping[Service, ServiceError | None]) -> TeamloreError:
    why = "; ".join(f"{service.name} {failure or 'did not answer'}" for service, failure in failures.items())
    return TeamloreError(
        ErrorCode.UNREACHABLE, f"{what}: {why}. Try again later, or name other gateways in {_SETTING}."
    )
