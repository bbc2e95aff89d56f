"""Rate limits. Replicas share their counts through Redis, and count alone while it is away."""

import hashlib
import logging
import math
import time
from typing import Literal

from limits import RateLimitItem, parse_many
from limits.errors import StorageError
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter

from teamlore import ErrorCode, TeamloreError
from teamlore.settings import Settings

Kind = Literal["sign_in", "address", "writes", "bulk", "public"]

_LIMITS: dict[Kind, tuple[str, str]] = {
    "sign_in": ("10/minute", "attempts at this account's password"),
    "address": ("60/minute", "attempts to sign in from your address"),
    "writes": ("6000/minute", "writes"),
    "bulk": ("600/minute", "imports, exports, merges and forgets"),
    "public": ("600/minute", "requests for proofs and inputs from your address"),
}
_REDIS_PATIENCE = 0.5
_REDIS_AGAIN_AFTER = 5.0

_log = logging.getLogger(__name__)


class Rates:
    """Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._limits = {kind: _limit(kind, settings) for kind in _LIMITS}
        self._own = FixedWindowRateLimiter(MemoryStorage())
        self._shared = FixedWindowRateLimiter(_redis(settings.redis_url)) if settings.redis_url else None
        self._redis_again_at = 0.0

    def spend(self, kind: Kind, who: str) -> None:
        """Count one call, or refuse it with RATE_LIMITED."""
        if (limit := self._limits[kind]) is None:
            return
        if (free_at := self._hit(limit, kind, hashlib.sha256(who.encode()).hexdigest()[:32])) is not None:
            seconds = max(1, math.ceil(free_at - time.time()))
            raise TeamloreError(
                ErrorCode.RATE_LIMITED,
                f"Too many {_LIMITS[kind][1]}: the limit is {limit}. Try again in {seconds} s.",
                {"retryAfter": seconds},
            )

    def _hit(self, limit: RateLimitItem, *key: str) -> float | None:
        if self._shared is not None and time.monotonic() >= self._redis_again_at:
            try:
                return _free_at(self._shared, limit, key)
            except StorageError:
                self._redis_again_at = time.monotonic() + _REDIS_AGAIN_AFTER
                _log.warning("Redis does not answer, so this replica counts rate limits by itself for now.")
        return _free_at(self._own, limit, key)


def _free_at(limiter: FixedWindowRateLimiter, limit: RateLimitItem, key: tuple[str, ...]) -> float | None:
    if limiter.hit(limit, *key):
        return None
    free_at = limiter.get_window_stats(limit, *key).reset_time
    if free_at <= time.time() + limit.get_expiry() + 1:
        return free_at
    # A window that ends later than a new one would began before the clock went back.
    limiter.clear(limit, *key)
    return _free_at(limiter, limit, key)


def _limit(kind: Kind, settings: Settings) -> RateLimitItem | None:
    text: str = getattr(settings, f"rate_limit_{kind}") or _LIMITS[kind][0]
    if text.lower() == "none":
        return None
    try:
        [limit] = parse_many(text)
        if limit.amount > 0 and limit.multiples > 0:
            return limit
    except ValueError:
        pass
    raise TeamloreError(
        ErrorCode.VALIDATION,
        f"TEAMLORE_RATE_LIMIT_{kind.upper()} must be one rate, such as {_LIMITS[kind][0]}, or none.",
    )


def _redis(url: str) -> RedisStorage:
    from redis import ConnectionPool
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    try:
        pool = ConnectionPool.from_url(
            url,
            socket_timeout=_REDIS_PATIENCE,
            socket_connect_timeout=_REDIS_PATIENCE,
            # Once, for a connection that a restart has closed.
            retry=Retry(NoBackoff(), 1),
        )
    except ValueError:
        raise TeamloreError(
            ErrorCode.VALIDATION, "TEAMLORE_REDIS_URL must be a URL, such as redis://localhost:6379/0."
        ) from None
    return RedisStorage("redis://", connection_pool=pool, key_prefix="teamlore:rates", wrap_exceptions=True)
