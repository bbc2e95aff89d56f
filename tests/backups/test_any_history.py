"""Seeded runs of writes, forgets, backups and restores in any order."""

import random
from contextlib import suppress

import pytest

from teamlore import TeamloreError
from tests.backups.stores import assert_logs_are_whole, rows
from tests.memory.replies import state


@pytest.mark.parametrize("seed", range(2))
def test_no_order_of_restores_revives_a_record(backend, seed, memory_of, backed_up, restored, file):
    chance = random.Random(seed)
    person, agents = memory_of(), [memory_of(name) for name in "ab"]
    writes, forgotten, backups = [], set(), []

    def live():
        return {version.record_id for version in person.export().records if version.text}

    def write(step):
        agent, word = chance.choice(agents), f"word{step}x"
        own = [id for who, _, _, id in writes if who is agent]
        options = {"key": chance.choice("xy"), "idempotency_key": word}
        options["scope"] = chance.choice(["workspace"] * 4 + ["private"])
        if own and chance.random() < 0.4:
            options["corrects_record_id"] = chance.choice(own)
        with suppress(TeamloreError):
            writes.append((agent, word, options, state(agent, word, **options).record_id))

    def resolve(step):
        for conflict in person.inspect(conflict_status="open").conflicts[:1]:
            quoted = " and ".join(side.value for side in conflict.sides)
            person.resolve(conflict.id, outcome=chance.choice(["both", "neither"]), rationale=quoted)

    def forget(step):
        held = live()
        if ids := [id for *_, id in writes if id in held]:
            forgotten.update(person.forget(chance.choice(ids)).deleted_record_ids)

    def back_up(step):
        backups.append((file.with_name(str(step)), live()))
        backed_up(backups[-1][0])

    def restore(step):
        path, held = chance.choice(backups)
        retried = {receipt["key_digest"] for receipt in rows()["receipts"] if receipt["fingerprint"] is None}
        restored(path)
        assert live() == held - forgotten
        now = rows()
        assert [word for _, word, _, id in writes if id in forgotten and word in repr(now)] == []
        assert retried <= {receipt["key_digest"] for receipt in now["receipts"]}
        current = [version["record_pk"] for version in now["versions"] if version["replaced_at"] is None]
        assert sorted(current) == sorted(record["pk"] for record in now["records"])
        for conflict in person.inspect(conflict_status="open").conflicts:
            assert forgotten.isdisjoint(side.record_id for side in conflict.sides)
        assert_logs_are_whole()

    back_up("first")
    for step in range(40):
        chance.choices([write, resolve, forget, back_up, restore], [10, 3, 3, 2, 2])[0](step)
    restore("last")
    assert forgotten
