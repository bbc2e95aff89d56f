"""Two workspaces that earn, a provider's stand-in, and a funded contract on anvil."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime

from faults import programs
from faults.checks import payments
from faults.clients import Sdk
from faults.findings import Json, StuckError
from faults.processes import until
from faults.stores import Store
from faults.trial import Trial, succeeded
from faults.workload import mark_of, text, word
from tests.chains import TOKEN, Anvil, deploy_rewards
from tests.openrouter import OpenRouter

_DELAY = 3600
_BALANCE_OF = "0x70a08231"
# A period is a second, and its cap is far above anything that is earned here.
_POLICY = {"PERIOD_SECONDS": "1", "MEMORY_DAILY": "864000000", "SPEND_DAILY": "864000000"}


@dataclass
class _Earner:
    workspace: str
    address: str
    questions: list[str] = field(default_factory=list)
    recalled: set[str] = field(default_factory=set)
    calls: dict[str, int] = field(default_factory=dict)


class Economy:
    """It keeps its own count of what has been earned, from what the agents did and were told."""

    def __init__(self, trial: Trial, store: Store) -> None:
        self._trial, self._store = trial, store
        self.anvil = trial.enter_context(Anvil())
        self.provider = trial.enter_context(closing(OpenRouter()))
        self._deployed = deploy_rewards(self.anvil, emission_per_day=10**9 * TOKEN, delay=_DELAY)
        policy = {f"TEAMLORE_REWARD_{name}": value for name, value in _POLICY.items()}
        store.settings |= {**policy, **self.provider.environment, **self._deployed.env("publisher")}
        self._earners = [_Earner(name, f"0x{digit * 40}") for name, digit in (("north", "1"), ("south", "2"))]
        for earner in self._earners:
            trial.prepare(store, programs.enrol, earner.workspace, earner.address, self.provider.key)

    def earn(self, now: datetime | None = None) -> None:
        """One more credit and one more call, beside a question and a report that have earned already."""
        trial, earner = self._trial, self._trial.chance.choice(self._earners)
        writer, reader = (
            Sdk(trial, self._store, TEAMLORE_AGENT=name, TEAMLORE_WORKSPACE=earner.workspace)
            for name in ("writer", "reader")
        )
        succeeded(writer.call("add", {"text": (said := text(trial.chance, 4))}))
        earner.questions.append(mark_of(said))
        for question in (earner.questions[-1], trial.chance.choice(earner.questions)):
            items = succeeded(reader.call("recall", {"query": question}))["items"]
            earner.recalled.update(ref["recordId"] for item in items for ref in item["refs"])
        micros = trial.chance.randrange(1, 10**6)
        call = self.provider.generate(f"0.{micros:06}", id=f"gen-{word(trial.chance)}", at=now)
        earner.calls[call] = micros
        for id in (call, trial.chance.choice(list(earner.calls))):
            succeeded(reader.call("usage", {"reports": [{"generationId": id}]}))
        # Credits are written when the reader closes, at the latest.
        for client in (writer, reader):
            client.process.stop()
        trial.count("credits and calls earned", 2)

    def earned(self) -> dict[str, int]:
        total = Counter[str]()
        for earner in self._earners:
            total[earner.address] += len(earner.recalled) * payments.CREDIT
            total[earner.address] += sum(earner.calls.values()) * payments.MICRO_DOLLAR
        return dict(+total)

    def round(self) -> Json:
        return self._trial.run(self._store, "publisher", "run", "--once")

    def mature(self) -> None:
        """Let a pending root's delay pass."""
        self.anvil.catch_up()
        self.anvil.advance(_DELAY)

    def roots(self) -> list[int]:
        self.anvil.catch_up()
        return [root.total for root in self._deployed.contract.roots()]

    def claim(self) -> None:
        """Claim for everyone, whether or not anything is due."""
        for earner in self._earners:
            command = ("rewards", "claim", "--workspace", earner.workspace)
            reply = self._trial.attempt(self._store, *command, env=self._deployed.env("stranger"))
            self._trial.count("claims tried")
            self._trial.expect(reply.get("error", {}).get("code", "NOT_FOUND") == "NOT_FOUND", f"{reply}")

    def is_published(self) -> bool:
        """Whether the ledger serves a root of all that was earned. If not, a pending root matures."""
        served = self._store.rows("SELECT d.total FROM distributions d JOIN ledger ON served_root = d.root")
        if served and int(served[0][0]) >= sum(self.earned().values()):
            return True
        self.mature()
        return False

    def pay_out(self, *, by_hand: bool = True) -> None:
        """See all that was earned claimed, twice. Unless `by_hand`, a running publisher does the rounds."""

        def is_done() -> bool:
            if by_hand:
                self.round()
            return self.is_published()

        try:
            until(is_done, "all that was earned was published", 0.3)
        except StuckError as error:
            report = self._store.rows("SELECT report FROM ledger")
            waiting = self._store.rows("SELECT status, reason FROM usage_reports WHERE status <> 'confirmed'")
            settled = payments.settled(self._store)
            raise StuckError(f"{error} {settled} of {self.earned()} is settled. {report} {waiting}") from None
        self.claim()
        self.claim()
        self.check(finished=True)
        verdicts = self._trial.run(self._store, "rewards", "verify")["roots"]
        self._trial.expect({root["finding"] for root in verdicts} == {"true"}, f"verify found {verdicts}")

    def check(self, *, finished: bool = False) -> None:
        """Nothing may be publishing meanwhile, unless it is `finished`."""
        roots, deployed = self.roots(), self._deployed
        sent = int(self.anvil.rpc("eth_getTransactionCount", deployed.publisher.address, "pending"), 16)
        balances = {earner.address: self._balance(earner.address) for earner in self._earners}
        chain = payments.OnChain(balances, roots, sent)
        self._trial.note(payments.check(self.earned(), self._store, chain, finished=finished))
        self._trial.count("ledgers checked")

    def _balance(self, address: str) -> int:
        call = {"to": self._deployed.token.address, "data": _BALANCE_OF + address[2:].zfill(64)}
        return int(self.anvil.rpc("eth_call", call, "latest"), 16)
