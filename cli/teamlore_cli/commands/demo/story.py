"""The beginning of `teamlore demo`: agents work and disagree, and a person settles it."""

from contextlib import AsyncExitStack
from typing import Any

from rich.console import RenderableType
from rich.rule import Rule
from rich.table import Column, Table

from teamlore import AddResult, RecallResult, ResolveResult
from teamlore.contract.operations import RESOLVE
from teamlore.contract.requests import ResolveRequest
from teamlore.settings import Settings
from teamlore.times import system_clock
from teamlore_cli.output import plain, show
from teamlore_cli.rendering import conflict_panel, items_table

_TEAM = ("researcher", "developer", "tester", "lead")


class Story:
    """Only what the agents say is scripted. All that is shown of memory is what came back."""

    def __init__(self, settings: Settings, *, quiet: bool) -> None:
        self._settings = settings
        self._quiet = quiet
        self._clients: dict[str, Any] = {}
        self.steps: list[dict[str, Any]] = []

    async def play(self) -> None:
        from teamlore_cli.own_server import client_of

        async with AsyncExitStack() as servers:

            async def join(agent: str) -> None:
                client = client_of(agent, self._settings.to_environment())
                self._clients[agent] = await servers.enter_async_context(client)

            self.chapter("1. Three agents work on a checkout, each in its own process")
            for agent in _TEAM[:3]:
                await join(agent)
            conflict_id, testers_record = await self._work()

            self.chapter("2. A lead who saw none of it asks")
            await join("lead")
            await self._recall("lead", "What is the state of the checkout work?")

            self.chapter("3. A person settles the conflict")
            self._settle(conflict_id, testers_record)

            self.chapter("4. The developer asks again")
            await self._recall("developer", "How long do we wait for the payment provider?")

    async def _work(self) -> tuple[str, str]:
        await self._add(
            "researcher",
            "We take payments through Stripe, because it covers all six of our markets.",
            type="decision",
            factKey="payment.provider",
            factValue="Stripe",
        )
        progress = await self._add("developer", "The card form is built; refunds are next.", type="result")
        await self._add(
            "developer",
            "We wait 5 seconds for the payment provider, to keep the page quick.",
            type="decision",
            factKey="payment.timeout",
            factValue="5s",
        )
        await self._add(
            "developer", "The card form and refunds are built.", correctsRecordId=progress.record_id
        )
        objection = await self._add(
            "tester",
            "We must wait 30 seconds for the payment provider: bank checks took up to 21.",
            type="result",
            source="tests/test_bank_checks.py",
            factKey="payment.timeout",
            factValue="30s",
        )
        conflict_id = objection.conflicts[0].id
        proposal = {"chosenRecordId": objection.record_id, "rationale": "At 5s, slow banks' payments fail."}
        reply = ResolveResult.model_validate(
            await self._call("tester", "memory_resolve", conflictId=conflict_id, **proposal)
        )
        self.speak(
            "tester", f"Proposes 30s: {proposal['rationale']}", f"conflict still {reply.conflict.status}"
        )
        return conflict_id, objection.record_id

    def _settle(self, conflict_id: str, record_id: str) -> None:
        from teamlore.local import OwnStore

        rationale = "A slow page is better than a lost sale."
        arguments = {"conflictId": conflict_id, "chosenRecordId": record_id, "rationale": rationale}
        # Not `Memory`, which would add the user's own settings, such as a key or another database.
        store = OwnStore(self._settings, system_clock, background=False)
        try:
            result = store.call(RESOLVE, ResolveRequest.parse(arguments))
        finally:
            store.close()
        self.steps.append(
            {"by": "person", "call": "resolve", "arguments": arguments, "result": result.to_dict()}
        )
        command = f'$ teamlore resolve {conflict_id} --choose {record_id} --rationale "{rationale}"'
        self.say(command, conflict_panel(result.conflict))

    async def _add(self, agent: str, text: str, **fields: str) -> AddResult:
        reply = await self._call(agent, "memory_add", text=text, topic="checkout", **fields)
        result = AddResult.model_validate(reply)
        outcome = f"{result.record_id}, version {result.version}"
        self.speak(
            agent, text, "; ".join([outcome, *(f"conflict on {c.fact_key}" for c in result.conflicts)])
        )
        return result

    async def _recall(self, agent: str, query: str) -> None:
        result = RecallResult.model_validate(await self._call(agent, "memory_recall", query=query))
        self.speak(agent, query, f"{result.matched} matched")
        self.say("", items_table(result.items), *map(conflict_panel, result.conflicts))

    async def _call(self, agent: str, tool: str, **arguments: str) -> dict[str, Any]:
        from teamlore_cli.own_server import call

        result = await call(self._clients[agent], tool, **arguments)
        self.steps.append({"by": agent, "call": tool, "arguments": arguments, "result": result})
        return result

    def speak(self, agent: str, words: str, outcome: str) -> None:
        line = Table.grid(Column(width=11), Column())
        line.add_row(plain(agent, "bold blue"), plain(words))
        line.add_row("", plain(f"→ {outcome}", "dim"))
        self.say(line)

    def chapter(self, title: str) -> None:
        self.say("", Rule(plain(title, "bold"), align="left", style="dim"))

    def say(self, *parts: RenderableType) -> None:
        if not self._quiet:
            show(*parts)
