"""The format holds still, and its page is enough for a reader that shares no code with ours."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from teamlore.times import to_datetime
from tests.compatibility.stored import within
from tests.snapshots.machines import PASSPHRASE, noise, state

SCRIPT = Path(__file__).parents[2] / "examples" / "restore_snapshot.py"
FIXTURE = Path(__file__).parent / "fixtures" / "v1"
"""`write_history` made it, at the real cost of Argon2id. Users have such shards: never make it again."""
ADDRESS = "2-xVMdAR5v6w9z4GpazOa3pbb3jtwpkcDGh7ef0l5zI"
ROTATED = "harbour quince velvet tundra école piston marigold saddle"
FORGOTTEN = ["The spare key is under the blue flowerpot", "Marmalade", "Zeppelin"]
WITHOUT_US = """
import runpy, sys
from importlib.metadata import packages_distributions
allowed = {"cryptography", "cffi", "_cffi_backend"}
ours = {"teamlore", *(f"teamlore_{name}" for name in ("api", "cli", "mcp", "publisher", "rewards"))}
sys.modules.update(dict.fromkeys(packages_distributions().keys() - allowed | ours))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def write_history(laptop, desktop, folder):
    """A little of everything, on two chains. Returns the address, which ROTATED opens."""
    first, second = {"passphrase": PASSPHRASE}, {"passphrase": ROTATED}
    address = laptop.snapshots.init(str(folder), **first).address
    planner, builder = laptop("planner"), desktop("builder")
    redis = state(planner, "Redis", topic="queue", tags=["infra"], confidence=0.75, source="ADR 4")
    port = planner.add("The API listens on 8080.", topic="api", type="decision", project="shop")
    day = planner.add("We release on Mondays.", topic="releases", occurred_at="2024-03-04")
    slip = planner.add(FORGOTTEN[0])
    planner.add("My own guess: the cache is too small.", type="hypothesis", scope="private", confidence=0)
    laptop().import_records([{"text": "From the wiki.", "externalId": "wiki-1", "claimedAuthor": "The wiki"}])
    laptop.snapshots.push(**first)
    desktop.snapshots.restore(str(folder), address, **first)

    def meet(options):
        for _ in range(2):
            for machine in (laptop, desktop):
                machine.snapshots.push(**options)
            for machine in (laptop, desktop):
                machine.snapshots.pull(**options)

    early, late = (state(builder, value, topic="queue") for value in FORGOTTEN[1:])
    settled = state(builder, "RabbitMQ", topic="queue").conflicts[0]
    builder.resolve(settled.id, outcome="both", rationale="Marmalade has its use.")
    desktop().resolve(settled.id, chosen_record_id=redis.record_id, rationale="It beats Zeppelin.")
    planner.add("The API listens on 8081.", corrects_record_id=port.record_id)
    desktop().add("The API listens on 9000.", corrects_record_id=port.record_id)
    meet(first)
    [edit] = laptop.open_conflicts()
    laptop().resolve(edit.id, chosen_version_id=edit.sides[0].version_id, rationale="The proxy expects it.")
    laptop().forget(early.record_id)
    laptop.snapshots.rotate(new_passphrase=ROTATED, **first)
    meet(second)
    laptop.snapshots.compact(**second)

    link = {"kind": "relates", "recordId": redis.record_id, "note": "Același broker"}
    builder.add("Đà Nẵng → 東京 🚀\u2028one line\nand another", links=[link], expires_at="2999-01-01")
    # Long enough for its shard to be packed with bzip2.
    builder.add(" ".join(f"Build {number} took {number * 37 % 101} s." for number in range(500)))
    builder.add("The freeze is over.", expires_at="2001-01-01", occurred_at="2000-12-01")
    desktop().forget(slip.record_id, reason="Not for the record")
    builder.forget(late.record_id)
    state(planner, "Lisbon", key="deploy.region", fact_context="staging")
    state(builder, "Oslo", key="deploy.region", fact_context="staging")
    planner.add("We release on Tuesdays.", corrects_record_id=day.record_id)
    desktop().add("We release on Fridays.", corrects_record_id=day.record_id)
    meet(second)
    [disputed] = [conflict for conflict in laptop.open_conflicts() if conflict.kind == "fact"]
    builder.resolve(disputed.id, outcome="neither", rationale="Staging is moving.")
    meet(second)
    return address


def run_script(folder, address=ADDRESS, passphrase=ROTATED, typed=""):
    """In a session of its own, so that a prompt reads `typed` and not the developer's terminal."""
    return subprocess.run(
        [sys.executable, "-I", "-c", WITHOUT_US, SCRIPT, folder, address],
        env=os.environ | {"TEAMLORE_PASSPHRASE": passphrase},
        input=typed,
        capture_output=True,
        encoding="utf-8",
        start_new_session=True,
    )


def expected_export():
    return json.loads((FIXTURE / "export.json").read_text(encoding="utf-8"))


def assert_agrees(ran, export):
    """The script's output says all that the export does of versions, links, tombstones and conflicts."""
    assert ran.returncode == 0, ran.stderr
    workspace = json.loads(ran.stdout)
    names = {author["id"]: author["name"] for author in workspace["authors"]}
    versions, links = {}, []
    for record in workspace["records"]:
        for version in record["versions"]:
            row = version.get("content", {"text": ""}) | {
                "recordId": record["id"],
                "version": version["number"],
                "parents": version.get("parents", []),
                "isCurrent": version is record["versions"][-1],
                "scope": "private" if version.get("private") else "workspace",
                "agentName": names[version["author"]],
                "createdAt": version["storedAt"],
            }
            if stone := record.get("tombstone"):
                row |= {"deletedAt": stone["at"], "deletedBy": names[stone["by"]]}
                row |= {"deleteReason": stone["reason"]} if "reason" in stone else {}
            links += [[version["id"], *link] for link in row.pop("links", [])]
            times = {key: to_datetime(value) for key, value in row.items() if key.endswith("At")}
            versions[version["id"]] = {"tags": []} | row | times
    derived = ("versionId", "agentId", "authorKind", "deletedByKind", "status")
    known = {key for row in expected_export()["records"] for key in row} - set(derived)
    assert versions == {
        row["versionId"]: {
            key: datetime.fromisoformat(row[key]) if key.endswith("At") else row[key]
            for key in known & row.keys()
        }
        for row in export["records"]
    }
    assert links == [[k["fromVersionId"], k["kind"], k["toRecordId"], k.get("note")] for k in export["links"]]
    assert {
        conflict["id"]: (
            [conflict[key] for key in ("kind", "status", "revision")],
            {(side["version"], side.get("overruled", False), "leftAt" in side) for side in conflict["sides"]},
            {(r["id"], r["binding"], r["outcome"], r["rationale"]) for r in conflict["rulings"]},
        )
        for conflict in workspace["conflicts"]
    } == {
        conflict["id"]: (
            [conflict[key] for key in ("kind", "status", "revision")],
            {(side["versionId"], side["overruled"], "leftAt" in side) for side in conflict["sides"]},
            {
                (r["id"], r is conflict.get("resolution"), r["outcome"], r["rationale"])
                for r in filter(None, [*conflict["proposals"], conflict.get("resolution")])
            },
        )
        for conflict in export["conflicts"]
    }
    assert not [words for words in FORGOTTEN if words in ran.stdout]


@pytest.fixture
def kept(folder):
    """A copy of the fixture's files, by `<place>-<kind>`. The laptop's chain is A, and the desktop's B."""
    files = sorted(shutil.copytree(FIXTURE / ADDRESS, folder / ADDRESS).iterdir())
    laptop = next(file.name[:16] for file in files if "-keys-" in file.name)
    parts = ((file, *file.name.split("-")) for file in files)
    return {
        f"{'A' if chain == laptop else 'B'}{int(seq)}-{kind}": file for file, chain, seq, kind, _ in parts
    }


def test_the_first_format_still_restores(new_machine, folder, kept):
    machine = new_machine()
    assert machine.snapshots.verify(str(folder), ADDRESS, passphrase=ROTATED).shards == len(kept)
    machine.snapshots.restore(str(folder), ADDRESS, passphrase=ROTATED)
    assert within(machine.export(), expected_export()) == expected_export()


def test_the_script_reads_the_fixture_with_a_typed_passphrase():
    typed = "  " + ROTATED.replace("é", "e\u0301").replace(" ", " \t") + "\n"
    assert_agrees(run_script(FIXTURE, passphrase="", typed=typed), expected_export())


def test_the_script_needs_nothing_that_a_full_snapshot_covers(folder, kept):
    kept["B1-delta"].unlink()
    kept["A2-full"].write_bytes(b"Damaged")
    assert_agrees(run_script(folder), expected_export())


def test_the_script_reads_what_this_release_writes(new_machine, folder):
    laptop, desktop = new_machine(), new_machine()
    address = write_history(laptop, desktop, folder)
    for seed in range(4):
        desktop("builder").add(noise(seed, 15_000, wide=True))
    assert desktop.snapshots.push(passphrase=ROTATED).shards > 1
    assert_agrees(run_script(folder, address), desktop.export())

    last = max((folder / address).iterdir(), key=lambda file: (file.stat().st_size > 10_000, file.name))
    last.unlink()
    ran = run_script(folder, address)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "is missing" in ran.stderr


def test_the_script_asks_for_both_passphrases_of_crossed_rotations(laptop, desktop, folder):
    others = {laptop: ROTATED, desktop: "walnut ember cobalt thistle anchor meadow syrup"}
    for machine, passphrase in others.items():
        machine("planner").add(f"Written under {len(passphrase)} letters.")
        machine.snapshots.rotate(new_passphrase=passphrase)
    apart = shutil.copytree(folder, folder.with_name("apart"))
    desktop.snapshots.push(passphrase=others[desktop])
    folder.rename(pushed := folder.with_name("pushed"))
    apart.rename(folder)
    laptop.snapshots.push(passphrase=ROTATED)
    shutil.copytree(pushed, folder, dirs_exist_ok=True)

    assert run_script(folder, laptop.address).returncode == 1
    ran = run_script(folder, laptop.address, typed=others[desktop] + "\n")
    assert len(json.loads(ran.stdout)["records"]) == 2


@pytest.mark.parametrize(
    ("shard", "harm", "said"),
    [
        ("B6-delta", "changed", "was changed"),
        ("B4-delta", "lost", "missing"),
        ("A9-delta", "lost", "missing"),
    ],
    ids=["the last is changed", "a chain has a gap", "what another chain saw is lost"],
)
def test_the_script_refuses_a_damaged_history(folder, kept, shard, harm, said):
    data = bytearray(kept[shard].read_bytes())
    data[-1] ^= 1
    kept[shard].write_bytes(data) if harm == "changed" else kept[shard].unlink()
    ran = run_script(folder)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert said in ran.stderr


@pytest.mark.parametrize("passphrase", [ROTATED + "s", PASSPHRASE], ids=["mistyped", "replaced"])
def test_the_script_refuses_a_wrong_passphrase(passphrase):
    ran = run_script(FIXTURE, passphrase=passphrase)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "passphrase is wrong" in ran.stderr
