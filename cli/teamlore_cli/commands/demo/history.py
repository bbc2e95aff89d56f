"""Four weeks of a small team's work on a shop, written through the real operations.

Its rewards are earned and settled for real. Only the provider's answers are invented, and there is no chain.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

from teamlore import AddResult, Memory
from teamlore.access.callers import Identity, Key, SignedIn
from teamlore.access.workspaces import administrator_of
from teamlore.accounts import Accounts
from teamlore.confirmations import Confirmations
from teamlore.installation import Installation
from teamlore.ledger.providers import OPENROUTER, Answer, Generation, NotYet
from teamlore.local import LocalStore
from teamlore.management import Management
from teamlore.rewards import Rewards
from teamlore.sdk import memory_over
from teamlore.settings import DEFAULT_WORKSPACE, Settings
from teamlore.spend import Spend
from teamlore.times import system_clock, to_micros
from teamlore.treasury import Treasury

ADMINISTRATOR = "admin@example.com"

_DAYS = 27
_WORKSPACE = "storefront"
_PAYOUT_ADDRESS = "0x" + "de30" * 10
_ROLES = {
    "lead": "lead",
    "researcher": "subagent",
    "developer": "subagent",
    "tester": "subagent",
    "reviewer": "subagent",
    "docs-writer": "reader",
    "migration-bot": "subagent",
}

# Days ago, author, topic, type, text.
_NOTES: Sequence[tuple[int, str, str, str, str]] = (
    (27, "lead", "planning", "decision", "The new checkout ships before the catalogue redesign."),
    (27, "lead", "planning", "decision", "Gift cards are out of scope for the first release."),
    (26, "researcher", "checkout", "fact", "Two in three orders are placed on a phone."),
    (26, "migration-bot", "legacy shop", "result", "Copied 48,210 orders from the old shop."),
    (26, "migration-bot", "legacy shop", "fact", "The old shop stored prices as floating-point numbers."),
    (25, "migration-bot", "legacy shop", "result", "Skipped 37 old accounts that had no address."),
    (25, "migration-bot", "legacy shop", "fact", "Old product links redirect by their numeric id."),
    (24, "migration-bot", "legacy shop", "result", "The old shop's totals match ours to the cent."),
    (24, "developer", "database", "decision", "Money is stored as whole cents, with its currency."),
    (23, "developer", "database", "fact", "Migrations run before a deploy, and only ever add columns."),
    (22, "researcher", "auth", "decision", "Guests can check out without an account."),
    (20, "reviewer", "auth", "fact", "Password reset links work once, and expire after an hour."),
    (20, "developer", "deploys", "fact", "A deploy is rolled back by promoting the previous image."),
    (19, "researcher", "catalogue", "hypothesis", "Shoppers leave when a product page has no size guide."),
    (18, "developer", "catalogue", "result", "Product search now tolerates one typing slip in a word."),
    (17, "tester", "testing", "fact", "Browser tests pay with the provider's test cards, never real ones."),
    (17, "researcher", "translations", "fact", "German button labels run a third longer than English."),
    (16, "researcher", "translations", "decision", "Prices are formatted by the shopper's locale."),
    (13, "tester", "testing", "result", "The flaky basket test depended on the time zone, and is fixed."),
    (13, "reviewer", "database", "result", "An index on orders by customer cut the history page to 40 ms."),
    (
        12,
        "developer",
        "checkout",
        "decision",
        "Each payment carries an idempotency key, so retries are safe.",
    ),
    (12, "researcher", "translations", "hypothesis", "A right-to-left layout will need mirrored icons."),
    (11, "lead", "deploys", "decision", "Nothing is deployed after noon on a Friday."),
    (10, "reviewer", "checkout", "fact", "Webhooks from the payment provider can arrive twice."),
    (9, "developer", "catalogue", "fact", "Product images are resized on upload, to three widths."),
    (6, "tester", "checkout", "result", "Checkout passes with a screen reader and by keyboard alone."),
    (6, "reviewer", "auth", "result", "Signing out now ends the session on the server too."),
    (5, "developer", "deploys", "result", "Caching the dependencies cut the build from 11 minutes to 4."),
    (5, "researcher", "emails", "decision", "Receipts are sent as plain text as well as HTML."),
    (4, "tester", "testing", "result", "The load test held 300 orders a minute without an error."),
    (3, "developer", "database", "fact", "Backups are restored to staging every night, as a test."),
    (2, "lead", "planning", "decision", "The release waits until refunds pass on staging."),
    (1, "reviewer", "checkout", "hypothesis", "The address form loses shoppers at the postcode check."),
    (0, "developer", "checkout", "result", "Partial refunds work on staging."),
)
# Who asks, in which topic, and what.
_QUESTIONS = (
    ("lead", "checkout", "What is the state of the card form and refunds?"),
    ("lead", "testing", "Which tests are flaky?"),
    ("developer", "checkout", "How long do we wait for the payment provider?"),
    ("developer", "planning", "What is in scope for the release?"),
    ("developer", "auth", "Can guests check out without an account?"),
    ("tester", "deploys", "How is a deploy rolled back?"),
    ("tester", "checkout", "Which payment provider do we use?"),
    ("reviewer", "database", "How is money stored?"),
    ("researcher", "catalogue", "How does product search work?"),
    ("docs-writer", "auth", "How do password reset links work?"),
)
# Days ago, agent, the cents that it reports, and the provider's: None if it knows no such call.
_CALLS = (
    (24, "researcher", 184, 184),
    (19, "developer", 412, 412),
    (18, "tester", 250, None),
    (12, "developer", 900, 637),
    (9, "reviewer", 76, 76),
    (5, "tester", 203, 203),
    (2, "researcher", 128, 128),
    (0, "reviewer", 54, None),
    (0, "developer", 4630, 4630),
)


def write_history(settings: Settings, password: str) -> None:
    """Fill an empty store, whose operator is then `ADMINISTRATOR` with this password."""
    clock = _Clock()
    with closing(Installation(settings, clock)) as installation:
        team = _Team(installation, password)
        # Seeded, so that every demo looks the same.
        chance, story = random.Random(7), _story(team)
        next_day = next(story)
        for days_ago in range(_DAYS, -1, -1):
            clock.go_to(days_ago)
            for _, author, topic, kind, text in (note for note in _NOTES if note[0] == days_ago):
                clock.wait(chance.randint(10, 40))
                team.add(author, topic, text, type=kind)
            while next_day == days_ago:
                clock.wait(chance.randint(10, 30))
                next_day = next(story, -1)
            for _ in range(
                chance.randint(1, 3) if days_ago % 7 < 2 else chance.randint(5, 14 - days_ago // 4)
            ):
                asker, topic, question = chance.choice(_QUESTIONS)
                team[asker].recall(question, topic=topic)
            # With no timer, credits are written only by this, after which the log goes on.
            installation.uses.close()
            for _, agent, reported, charged in (call for call in _CALLS if call[0] == days_ago):
                team.spend(agent, f"gen-{chance.getrandbits(64):016x}", reported, charged)
            team.confirm()
            clock.wait(10)
            Treasury(installation).settle()


class _Clock:
    """Today's work begins two hours ago and takes less, so that none of it lies in the future."""

    def __init__(self) -> None:
        self._today = system_clock() - timedelta(hours=2)
        self._now = self._today - timedelta(days=_DAYS, hours=1)

    def __call__(self) -> datetime:
        self._now += timedelta(milliseconds=1)
        return self._now

    def go_to(self, days_ago: int) -> None:
        self._now = self._today - timedelta(days=days_ago)

    def wait(self, minutes: int) -> None:
        self._now += timedelta(minutes=minutes)


class _Team:
    def __init__(self, installation: Installation, password: str) -> None:
        self._installation, self._password = installation, password
        self._accounts = Accounts(installation)
        self._accounts.accept(_token(self._accounts.setup_link("")), password, ADMINISTRATOR)
        self._person = SignedIn(self._accounts.sign_in(ADMINISTRATOR, password), DEFAULT_WORKSPACE)
        self._workspace_id = self.management.rename_workspace(_WORKSPACE).workspace_id
        self._person = SignedIn(self._person.token, self._workspace_id)
        self._keys = {name: self.management.create_agent(name, role, ()).key for name, role in _ROLES.items()}
        Rewards(installation, self._person).enrol()
        Spend(installation, self._person).set_key(OPENROUTER, "sk-or-invented")
        self._confirmations = Confirmations(installation)
        self._charged: dict[str, Answer] = {}

    def __getitem__(self, agent: str) -> Memory:
        return self._memory(Key(self._keys[agent] or ""))

    @property
    def person(self) -> Memory:
        return self._memory(self._person)

    @property
    def management(self) -> Management:
        return Management(self._installation, self._person)

    def sign_in_again(self) -> None:
        """A session is shorter than the story."""
        self._person = SignedIn(self._accounts.sign_in(ADMINISTRATOR, self._password), self._workspace_id)

    def join(self, email: str, role: str) -> None:
        self._accounts.accept(_token(self.management.invite(email, role, "").link), self._password)

    def add(self, author: str, topic: str, text: str, **fields: Any) -> AddResult:
        return self[author].add(text, topic=topic, **fields)

    def state(self, author: str, topic: str, fact: str, text: str, **fields: Any) -> AddResult:
        key, _, value = fact.partition("=")
        return self.add(author, topic, text, fact_key=key, fact_value=value, **fields)

    def back(self, agent: str, conflict_of: AddResult, side: AddResult, rationale: str) -> None:
        self[agent].resolve(conflict_of.conflicts[0].id, chosen_record_id=side.record_id, rationale=rationale)

    def set_payout_address(self) -> None:
        Rewards(self._installation, administrator_of(self._workspace_id)).set_payout_address(_PAYOUT_ADDRESS)

    def spend(self, agent: str, id: str, reported_cents: int, charged_cents: int | None) -> None:
        report = {
            "generation_id": id,
            "model": "example/large",
            "reported_cost_micros": reported_cents * 10_000,
        }
        self[agent].report_usage([report])
        if charged_cents is not None:
            self._charged[id] = Generation(id, to_micros(self._installation.clock()), charged_cents * 10_000)

    def confirm(self) -> None:
        """As the publisher does, but it asks no provider."""
        self._confirmations.expire(self._workspace_id)
        while question := self._confirmations.question(self._workspace_id, OPENROUTER):
            unknown = NotYet("OpenRouter has no record of this call.")
            self._confirmations.record(question, self._charged.get(question.generation_id, unknown))

    def _memory(self, identity: Identity) -> Memory:
        return memory_over(LocalStore(self._installation, identity))


def _token(link: str | None) -> str:
    return (link or "").rpartition("/")[2]


def _story(team: _Team) -> Iterator[int]:
    """What depends on earlier steps. Before each step it yields how many days ago that happens."""
    yield 25
    why = "We take payments through Stripe, because it covers all six of our markets."
    provider = team.state("researcher", "checkout", "payment.provider=Stripe", why, type="decision")
    yield 23
    why = "Orders go in MySQL, as they did in the old shop."
    team.state("migration-bot", "database", "db.engine=MySQL", why, source="legacy/config.ini")
    why = "Orders go in PostgreSQL, whose row locks the stock count relies on."
    engine = team.state("developer", "database", "db.engine=PostgreSQL", why, source="docs/stock.md")
    yield 22
    why = "MySQL was the old shop's database. Nothing new is built on it."
    team.person.resolve(engine.conflicts[0].id, chosen_record_id=engine.record_id, rationale=why)
    team.management.revoke_agent("migration-bot")
    team.join("product-owner@example.com", "viewer")
    yield 19
    progress = team.add(
        "developer",
        "checkout",
        "The card form is built and takes test payments. Refunds are next, then saved cards.",
        type="result",
        tags=["payments"],
        links=[{"kind": "relates", "record_id": provider.record_id, "note": "Built on its hosted fields"}],
    )
    yield 16
    why = "We wait 3 seconds for the payment provider."
    short = team.state("developer", "checkout", "payment.timeout=3s", why, type="decision")
    yield 13
    team.sign_in_again()
    team.set_payout_address()
    team.join("tech-lead@example.com", "admin")
    team["developer"].add(
        "The card form is built and takes test payments. Full refunds are built; saved cards are next.",
        corrects_record_id=progress.record_id,
        source="src/checkout/refunds.py",
    )
    yield 11
    old = team.state("developer", "deploys", "node.version=20", "The build runs on Node 20.")
    team.state("reviewer", "deploys", "node.version=22", "The image has Node 22.", source="Dockerfile")
    yield 10
    team["developer"].add("The build runs on Node 22.", corrects_record_id=old.record_id, fact_value="22")
    yield 9
    team["developer"].add(
        "We wait 5 seconds for the payment provider, to keep the page quick. Most answers take under 2.",
        corrects_record_id=short.record_id,
        fact_value="5s",
        source="src/checkout/gateway.py",
    )
    slip = team.add("tester", "testing", "A test order was placed with a shopper's real address.")
    yield 6
    team.person.forget(slip.record_id, reason="It pointed to a shopper's personal data.")
    team["lead"].merge(topic="checkout")
    yield 3
    why = "We must wait 30 seconds for the payment provider: bank checks took up to 21 in 400 test payments."
    source = "tests/test_bank_checks.py"
    long = team.state("tester", "checkout", "payment.timeout=30s", why, type="result", source=source)
    yield 3
    team.back(
        "reviewer", long, long, "At 5s we give up on one payment in twelve that the bank goes on to take."
    )
    yield 2
    team.back("lead", long, short, "Keep the page quick, and let the webhook finish slow payments.")
    yield 2
    why = "Shoppers stay signed in for 30 days, as most return within a month."
    team.state("researcher", "auth", "session.lifetime=30 days", why, source="https://example.com/retention")
    why = "Sessions last 12 hours, because an account can hold a saved card."
    strict = team.state("reviewer", "auth", "session.lifetime=12 hours", why, type="decision", confidence=0.8)
    team["lead"].resolve(
        strict.conflicts[0].id, outcome="both", rationale="30 days for browsing, 12 hours for paying."
    )
    yield 1
    team["developer"].add(
        "The card form is built and takes live payments. Full refunds and saved cards are built.",
        corrects_record_id=progress.record_id,
        tags=["payments", "release"],
    )
    team.add("lead", "planning", "Ask for a second review of the refund limits.", scope="private")
    team.management.invite("support@example.com", "viewer", "")
    yield 0
    for author, region, why, source in (
        (
            "developer",
            "eu-west-1",
            "Staging runs in eu-west-1, beside the build machines.",
            "infra/staging.tf",
        ),
        ("tester", "eu-central-1", "Staging answers from eu-central-1.", "load-test report"),
        ("reviewer", "eu-central-1", "Staging moved to eu-central-1 with its database.", "infra/README.md"),
    ):
        team.state(author, "deploys", f"deploy.region={region}", why, source=source, fact_context="staging")
