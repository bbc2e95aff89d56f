"""Three agents and a person work at random, and every reply is held against `model.py`."""

from dataclasses import replace
from datetime import timedelta
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from teamlore import Memory
from tests.memory.model import PERSON, Model, Record, Version
from tests.memory.replies import answer, compact, import_export, import_pages, joined, pages

EXAMPLES, STEPS = 7, 30
AGENTS = ("planner", "builder", "tester")
CALLERS = (*AGENTS, PERSON)

callers = st.sampled_from(CALLERS)
picks = st.integers(0, 99)
keys = st.sampled_from(["queue.backend", "queue.backend", "queue.backend", "db.engine", None])
values = st.sampled_from(["red", "green", "blue"])
seldom = st.sampled_from([False, False, False, False, True])


def pick(choices, number):
    return choices[number % len(choices)]


def code_of(reply):
    return reply["error"]["code"] if "error" in reply else None


class Team(RuleBasedStateMachine):
    def __init__(self, new_store, clock):
        super().__init__()
        self.new_store, self.clock = new_store, clock
        url = new_store()
        self.memory = {caller: Memory(agent=caller, database_url=url, clock=clock) for caller in CALLERS}
        self.model = Model()
        self.serial = count()
        self.keyed = []
        self.moments = []
        self.turn = count()

    def ask(self, caller, operation, **arguments):
        reply = answer(self.memory[caller], operation, **arguments)
        shown = compact(reply)
        for record in self.model.records:
            for version in record.versions:
                if record.forgotten or not record.shows(version, caller):
                    assert version.text not in shown
            if not record.is_seen_by(caller) and record.id not in compact(arguments):
                assert record.id not in shown
        return reply

    def new_text(self):
        return f"note marker{next(self.serial):03}x"

    def pick_target(self, caller, number, besides=None):
        seen = [r for r in self.model.records if r.is_seen_by(caller) and not r.forgotten]
        seen = [record for record in seen if record is not besides]
        own = [record for record in seen if record.author == caller]
        return pick(seen + own * 3, number).id if seen else None

    @initialize()
    def start_with_a_disagreement(self):
        for caller, value in (("planner", "red"), ("builder", "green")):
            self.add(caller, "queue.backend", value, "ops", False, False, False, 0)

    @rule(
        caller=callers,
        key=keys,
        value=values,
        topic=st.sampled_from(["ops", "design"]),
        private=seldom,
        expires=seldom,
        links=seldom,
        number=picks,
    )
    def add(self, caller, key, value, topic, private, expires, links, number):
        version = Version(1, self.new_text(), caller, topic, private, key, key and value)
        if expires:
            version = replace(version, expires_at=self.clock.now + timedelta(hours=1))
        if links:
            version = replace(version, updates=self.pick_target(caller, number))
        arguments = {
            "text": version.text,
            "topic": topic,
            "scope": "private" if private else None,
            "factKey": key,
            "factValue": version.value,
            "expiresAt": version.expires_at and version.expires_at.isoformat(),
            "links": version.updates and [{"kind": "updates", "recordId": version.updates}],
            "idempotencyKey": f"key-{len(self.keyed)}",
        }
        reply = self.ask(caller, "add", **arguments)
        assert (reply["version"], reply["replayed"]) == (1, False)
        self.model.records.append(Record(reply["recordId"], caller, [version]))
        self.keyed.append((caller, arguments, self.model.records[-1], 1))

    @rule(number=picks)
    def retry(self, number):
        caller, arguments, record, version = pick(self.keyed, number)
        reply = self.ask(caller, "add", **arguments)
        assert (reply["recordId"], reply["version"], reply["replayed"]) == (record.id, version, True)
        assert reply.get("forgotten", False) == record.forgotten

    @rule(
        number=picks,
        by=st.sampled_from(["author", "author", "author", *CALLERS]),
        change=st.sampled_from(["value", "value", "value", "text", "scope", "key", "link", "link", "unlink"]),
        value=values,
        key=keys,
        other=picks,
    )
    def correct(self, number, by, change, value, key, other):
        record = pick(self.model.records, number)
        caller = record.author if by == "author" else by
        head = record.head
        new = replace(head, number=head.number + 1, text=self.new_text(), author=caller)
        arguments = {"correctsRecordId": record.id, "text": new.text, "expectedVersion": head.number}
        arguments["idempotencyKey"] = f"key-{len(self.keyed)}"
        if change == "value" and head.key:
            new, arguments["factValue"] = replace(new, value=value), value
        elif change == "scope":
            new = replace(new, private=not head.private)
            arguments["scope"] = "private" if new.private else "workspace"
        elif change == "key":
            new = replace(new, key=key, value=key and value)
            arguments |= {"factKey": key, "factValue": value} if key else {"clear": ["factKey"]}
        elif change == "link" and (updated := self.pick_target(caller, other, besides=record)):
            new = replace(new, updates=updated)
            arguments["links"] = [{"kind": "updates", "recordId": updated}]
        elif change == "unlink":
            new, arguments["clear"] = replace(new, updates=None, expires_at=None), ["links", "expiresAt"]
        reply = self.ask(caller, "add", **arguments)
        if record.forgotten or not record.is_seen_by(caller):
            assert code_of(reply) == "NOT_FOUND"
        elif caller not in (PERSON, record.author):
            assert code_of(reply) == "ACCESS_DENIED"
        else:
            assert (reply["version"], reply["replayed"]) == (new.number, False)
            record.versions.append(new)
            self.keyed.append((caller, arguments, record, new.number))

    @rule(number=picks, value=values, other=picks, change=st.sampled_from(["value", "value", "link"]))
    def correct_a_side(self, number, value, other, change):
        """Corrections at random seldom meet a settled conflict, where the rules are hardest."""
        latest = self.model.conflicts[-1]
        record = pick([*latest.sides, *latest.winners], number)
        self.correct(self.model.records.index(record), "author", change, value, None, other)

    @precondition(lambda self: any(conflict.status == "open" for conflict in self.model.conflicts))
    @rule(
        number=picks,
        caller=st.sampled_from([PERSON, PERSON, PERSON, *AGENTS]),
        outcome=st.sampled_from(["chosen", "chosen", "chosen", "both", "neither"]),
        side=picks,
    )
    def resolve(self, number, caller, outcome, side):
        conflict = pick([conflict for conflict in self.model.conflicts if conflict.status == "open"], number)
        chosen = pick(list(conflict.sides), side) if outcome == "chosen" else None
        choice = {"chosenRecordId": chosen.id} if chosen else {"outcome": outcome}
        reply = self.ask(caller, "resolve", conflictId=conflict.id, rationale="Measured.", **choice)
        if not all(record.is_seen_by(caller) for record in conflict.sides):
            assert code_of(reply) == "NOT_FOUND"
            return
        assert reply["proposed"] == (caller is not PERSON)
        if caller is PERSON:
            self.model.resolve(conflict, outcome, chosen)

    @precondition(lambda self: any(conflict.status == "open" for conflict in self.model.conflicts))
    @rule(side=picks, value=values)
    def choose_a_side_that_then_changes(self, side, value):
        conflict = next(conflict for conflict in self.model.conflicts if conflict.status == "open")
        self.resolve(0, PERSON, "chosen", side)
        self.agrees_with_the_model()
        winner = self.model.records.index(pick(list(conflict.sides), side))
        self.correct(winner, "author", "value", value, None, 0)

    @rule(number=picks, by=st.sampled_from(["author", *CALLERS]))
    def forget(self, number, by):
        record = pick(self.model.records, number)
        caller = record.author if by == "author" else by
        reply = self.ask(
            caller, "forget", recordId=record.id, reason=f"Wrong: {record.head.text}" * (not record.forgotten)
        )
        if caller in (PERSON, record.author):
            assert (reply["deletedRecordIds"], reply["replayed"]) == ([record.id], record.forgotten)
            record.forgotten = True
        else:
            assert code_of(reply) == ("ACCESS_DENIED" if record.is_seen_by(caller) else "NOT_FOUND")

    @rule()
    def wait(self):
        self.clock.advance(minutes=45)

    @rule(caller=callers)
    def merge(self, caller):
        blocks = self.ask(caller, "merge")["blocks"]
        found = {
            item["text"]: (block["topic"], block["scope"] == "private", item["status"])
            for block in blocks
            for item in block["items"]
        }
        assert found == {
            record.head.text: (record.head.topic, record.head.private, status)
            for record, status in self.statuses(caller).items()
        }

    @precondition(lambda self: self.moments)
    @rule(caller=callers, number=picks)
    def look_back(self, caller, number):
        moment, then = pick(self.moments, number)
        reply = self.ask(caller, "recall", query="note", asOf=moment.isoformat(), maxItems=200)
        shown = [(r, v, status) for r, v, status in then if r.shows(v, caller) and not r.forgotten]
        found = {item["text"]: item["status"] for item in reply["items"]}
        assert found.keys() == {version.text for _, version, _ in shown}
        for _, version, status in shown:
            # A forgotten or hidden successor takes its link along, so only rulings are compared.
            assert {status, found[version.text]} <= {"current", "superseded"} or found[version.text] == status

    def statuses(self, caller):
        now = self.clock.now
        live = [record for record in self.model.records if record.is_live(now) and record.is_seen_by(caller)]
        return {record: self.model.status_for(caller, record, now) for record in live}

    @invariant()
    def agrees_with_the_model(self):
        self.model.judge(self.clock.now)
        self.check_conflicts()
        caller = pick(CALLERS, next(self.turn))
        self.check_recall(caller)
        self.check_records(caller)
        then = [(record, record.head, status) for record, status in self.statuses(PERSON).items()]
        self.moments.append((self.clock.now, then))

    def check_conflicts(self):
        found = [
            c
            for page in pages(self.memory[PERSON], "inspect", conflictStatus="all")
            for c in page["conflicts"]
        ]
        assert len(found) == len(self.model.conflicts)
        for expected in self.model.conflicts:
            sides = {(record.id, side.number) for record, side in expected.sides.items()}
            previous = expected.previous and expected.previous.id
            [same] = [
                conflict
                for conflict in found
                if {(side["recordId"], side["version"]) for side in conflict["sides"]} == sides
                and conflict.get("previousConflictId") == previous
            ]
            expected.id = expected.id or same["id"]
            assert (same["id"], same["status"]) == (expected.id, expected.status)

    def check_recall(self, caller):
        reply = self.ask(caller, "recall", query="note", maxItems=200, maxCharacters=60_000)
        statuses = self.statuses(caller)
        assert {item["text"]: item["status"] for item in reply["items"]} == {
            record.head.text: status for record, status in statuses.items()
        }
        assert reply["matched"] == len(statuses)
        assert {conflict["id"] for conflict in reply["conflicts"]} == {
            c.id for c in self.model.conflicts if c.status == "open" and c.sides.keys() <= statuses.keys()
        }

    def check_records(self, caller):
        reply = self.ask(caller, "inspect", includeDeleted=True, maxItems=500)
        seen = {record.id: record for record in self.model.records if record.is_seen_by(caller)}
        assert (reply["total"], reply["overview"]["records"]) == (len(seen), len(self.statuses(caller)))
        for found in reply["records"]:
            record = seen[found["recordId"]]
            assert found["status"] == self.model.status_for(caller, record, self.clock.now)
            history = [
                (v.number, "" if record.forgotten else v.text)
                for v in record.versions
                if record.shows(v, caller)
            ]
            assert found["versionCount"] == len(history)
            assert [(v["version"], v["text"]) for v in found["versions"]] == history[
                -len(found["versions"]) :
            ]

    def teardown(self):
        try:
            self.check_exports()
        finally:
            for memory in self.memory.values():
                memory.close()

    def check_exports(self):
        for agent in AGENTS:
            self.ask(agent, "export")
        whole = self.memory[PERSON].export().to_dict()
        paged = pages(self.memory[PERSON], "export")
        assert joined(paged) == whole
        for parts in ([whole], paged):
            with Memory(database_url=self.new_store(), clock=self.clock) as copy:
                import_pages(copy, parts)
                assert copy.export().to_dict() == whole
                assert import_export(copy, whole)["imported"] == 0
                assert copy.export().to_dict() == whole


def test_the_invariants_hold_together(new_store, clock, monkeypatch):
    # Pages of one or two entries, so that a page ends at every place where one can.
    monkeypatch.setattr("teamlore.memory.export.ROOM", 1_000)
    run_state_machine_as_test(
        lambda: Team(new_store, clock), settings=settings(max_examples=EXAMPLES, stateful_step_count=STEPS)
    )
