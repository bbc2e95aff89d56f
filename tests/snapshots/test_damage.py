"""A history that storage has changed is refused whole, and the shard is named."""

import bz2
import random
import shutil
import tracemalloc
import zlib

import pytest

from teamlore import ErrorCode
from teamlore.snapshots import keys as keys_module
from teamlore.snapshots.keys import unlock
from teamlore.snapshots.packing import MAX_UNPACKED, pieces, unpacked
from teamlore.snapshots.shards import BadShardError, Head, seal, verified
from teamlore.snapshots.signing import Signer
from tests.snapshots.machines import MARKER, PASSPHRASE, noise, sync


@pytest.fixture
def files(laptop, shard_files):
    """The keys, the first full snapshot, and three deltas of one record each."""
    for number in range(3):
        laptop().add(f"Note {number}")
        laptop.snapshots.push()
    return shard_files()


@pytest.fixture
def refused(new_machine, laptop, folder, refusal):
    """Each call is the error of a restore, which must have left its store as it was."""
    machine = new_machine()

    def restore(**options):
        error = refusal(machine.snapshots.restore, str(folder), laptop.address, **options)
        assert machine.export()["records"] == []
        assert machine.snapshots.status().address is None
        return error

    return restore


def append(laptop, files, packed, **header):
    """Publish a shard that is properly signed, whatever it holds."""
    last = verified(files[-1].read_bytes(), laptop.address)
    keys = unlock([verified(files[0].read_bytes(), laptop.address)], PASSPHRASE)
    header = {"kind": "delta", "part": 1, "parts": 1, "at": 1, "key": keys.current, **header}
    shard = seal(packed, keys.signer, keys.by_id[keys.current], last.header.chain, last.head, **header)
    files[0].with_name(f"{shard.name}.shard").write_bytes(shard.data)
    return shard


def gigabytes():
    """A bzip2 stream of 4 GB of zeros: one block of 40 MB, a hundred times."""
    whole = bz2.compress(bytes(40_000_000))
    bits = f"{int.from_bytes(whole):0{len(whole) * 8}b}"
    end = f"{0x177245385090:048b}"
    block, checksum = bits[32 : bits.rindex(end)], 0
    for _ in range(100):
        checksum = (checksum << 1 | checksum >> 31) & 0xFFFFFFFF ^ int(block[48:80], 2)
    bits = bits[:32] + block * 100 + end + f"{checksum:032b}"
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def test_every_byte_of_a_shard_is_covered(laptop, files):
    data = files[2].read_bytes()
    pick = random.Random(5)
    for index in range(len(data)):
        changed = data[:index] + bytes([data[index] ^ 1 << pick.randrange(8)]) + data[index + 1 :]
        with pytest.raises(BadShardError) as raised:
            verified(changed, laptop.address)
        assert not raised.value.foreign


def test_any_changed_byte_stops_a_restore_and_is_named(files, refused):
    pick = random.Random(7)
    for _ in range(60):
        file = pick.choice(files)
        data = file.read_bytes()
        index = pick.randrange(len(data))
        middle = pick.choice(
            [b"", bytes([data[index] ^ pick.randrange(1, 256)]), data[index : index + 1] * 2]
        )
        file.write_bytes(data[:index] + middle + data[index + 1 :])
        assert refused().details["shard"] == file.stem
        file.write_bytes(data)


@pytest.mark.parametrize("index", [0, 1, 2, 3])
def test_a_missing_shard_is_named(index, files, refused):
    files[index].unlink()
    error = refused()
    assert files[index].name.startswith(error.details["shard"])
    assert "is missing" in error.message


def test_reordered_shards_are_named(files, refused):
    one, other = files[2].read_bytes(), files[3].read_bytes()
    files[2].write_bytes(other)
    files[3].write_bytes(one)
    assert f"{files[2].stem} is out of order" in refused().message


def test_a_pull_takes_nothing_from_a_damaged_history(laptop, desktop, files, refusal):
    whole = files[3].read_bytes()
    files[3].write_bytes(whole[:-1])
    assert refusal(desktop.snapshots.pull).details["shard"] == files[3].stem
    assert desktop.export()["records"] == []
    files[3].write_bytes(whole)
    assert desktop.snapshots.pull().records == 3


def test_an_older_history_than_the_last_seen_or_the_given_head_is_refused(
    laptop, files, restored, refused, new_machine, folder, refusal
):
    desktop, head = restored(), laptop.snapshots.status().head
    assert restored(head=head[:16]).result.records == 3
    files[-1].unlink()
    beside = new_machine(home=desktop.home, workspace="second")
    for error in (
        refusal(desktop.snapshots.pull),
        refusal(laptop.snapshots.push),
        refusal(laptop.snapshots.verify),
        refusal(beside.snapshots.restore, str(folder), laptop.address),
        refused(head=head),
    ):
        assert (error.code, error.details["reason"]) == (ErrorCode.STALE, "rolledBack")


def test_an_old_head_is_found_behind_a_full_snapshot(laptop, files, restored):
    head = verified(files[2].read_bytes(), laptop.address).hash
    laptop.snapshots.compact()
    assert restored(head=head).result.shards == 2


def test_a_chain_cannot_be_hidden_once_another_machine_has_built_on_it(laptop, desktop, shard_files, refused):
    desktop().forget(record_id=desktop().add("Brief").record_id)
    head = desktop.snapshots.push().head
    laptop.snapshots.pull()
    laptop().add("Later")
    laptop.snapshots.push()
    (file,) = [file for file in shard_files() if file.stem.endswith(head[:16])]
    file.unlink()
    assert file.name.startswith(refused().details["shard"])


def test_strangers_items_are_ignored_whatever_they_claim(laptop, files, restored):
    chain, stranger = files[0].name[:16], Signer.new()
    for kind, after in (("full", 5), ("full", 900), ("delta", 2), ("end", 5)):
        header = {"kind": kind, "part": 1, "parts": 1, "at": 2**55, "key": "0" * 16}
        shard = seal(zlib.compress(b""), stranger, bytes(32), chain, Head(after, "0" * 64), **header)
        files[0].with_name(f"{shard.name}.shard").write_bytes(shard.data)
    files[0].with_name(f"{chain}-00000800-keys-{'0' * 16}.shard").write_text("Not a shard")
    files[0].with_name("notes.txt").write_text("Nor this")
    shutil.copy(files[2], files[2].with_name(f"{files[2].stem} (conflicted copy).shard"))
    laptop().add("One more")
    laptop.snapshots.push()
    again = restored()
    assert again.export() == laptop.export()
    assert "did not sign them: 5" in again.result.notes[0]


def test_an_unfinished_push_waits_and_salvage_takes_what_is_whole(
    laptop, files, restored, refused, shard_files
):
    desktop = restored()
    laptop().import_records([{"text": noise(seed, 20_000, wide=True)} for seed in range(3)])
    laptop.snapshots.push()
    last = shard_files()[-1]
    late = last.rename(last.with_suffix(".late"))

    pulled = desktop.snapshots.pull()
    assert (pulled.records, "has not finished" in pulled.notes[0]) == (0, True)
    assert "--salvage" in refused().message
    salvaged = restored(salvage=True)
    assert len(salvaged.export()["records"]) == 3
    assert last.name[:25] in salvaged.result.notes[0]
    assert salvaged.snapshots.status().address is None

    late.rename(last)
    assert desktop.snapshots.pull().records == 3


def test_a_salvage_clears_the_files_of_what_it_forgets(laptop, folder, restored, shard_files):
    record = laptop().add(f"The code is {MARKER}.")
    laptop.snapshots.push()
    desktop = restored()
    laptop().forget(record.record_id)
    laptop.snapshots.push()
    laptop().import_records([{"text": noise(seed, 20_000, wide=True)} for seed in range(3)])
    laptop.snapshots.push()
    shard_files()[-1].unlink()

    result = desktop.snapshots.restore(str(folder), laptop.address, salvage=True)

    assert (result.forgotten, result.notes[0][:9]) == (1, "Left out:")
    assert MARKER.encode() not in b"".join(file.read_bytes() for file in desktop.home.glob("teamlore.db*"))


def test_compacting_mends_a_folder_that_lost_everything(laptop, desktop, files, restored, folder):
    desktop().add("From the desktop")
    sync(laptop, desktop)
    shutil.rmtree(folder)
    laptop.snapshots.compact()
    desktop().add("Afterwards")
    desktop.snapshots.pull()
    sync(laptop, desktop)
    assert len(laptop.export()["records"]) == 5
    assert restored().export() == laptop.export() == desktop.export()


def test_two_machines_mend_what_only_each_had(laptop, desktop, restored, folder, refusal):
    for name, machine in (("laptop", laptop), ("desktop", desktop)):
        machine().add(f"From the {name}")
        machine.snapshots.push()
    shutil.rmtree(folder)
    laptop.snapshots.compact()
    assert "snapshot compact" in refusal(desktop.snapshots.pull).message
    desktop.snapshots.compact()
    assert restored().result.records == 2
    sync(laptop, desktop)
    assert laptop.export() == desktop.export()


def test_verify_reads_what_a_restore_skips(laptop, files, restored, refusal):
    laptop.snapshots.compact()
    files[2].write_bytes(b"")
    assert restored().result.records == 3
    error = refusal(laptop.snapshots.verify)
    assert error.details == {"reason": "damaged", "shard": files[2].stem, "restorable": True}


def test_a_fork_is_named_and_a_full_snapshot_mends_it(laptop, files, refused, restored):
    twin = append(laptop, files[:-1], zlib.compress(b'{"type":"push"}\n'))
    assert f"{twin.place} was published twice" in refused().message
    laptop.snapshots.compact()
    assert restored().export() == laptop.export()


@pytest.mark.parametrize(
    "packed", [lambda: zlib.compress(bytes(80 * 2**20), 9), gigabytes], ids=["zlib", "bzip2"]
)
def test_a_shard_that_unpacks_to_far_too_much_is_refused_without_unpacking_it(packed, laptop, files, refused):
    bomb = append(laptop, files, packed())
    tracemalloc.start()
    error = refused()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"{bomb.name} unpacks to more than" in error.message
    assert peak < 4 * MAX_UNPACKED


def test_an_entry_that_never_ends_is_refused(laptop, files, refused, shard_files):
    for part in range(1, 7):
        content = (b'{"type":"push"}\n' if part == 1 else b"").ljust(MAX_UNPACKED, b"x")
        append(laptop, shard_files(), zlib.compress(content), part=part, parts=6)
    assert "holds an entry of more than" in refused().message


@pytest.mark.parametrize(
    "line",
    [
        b'{"type":"agentKey","id":"x"}',
        b'{"type":"author","id":"x","kind":"agent","name":"x","role":"lead"}',
        b'{"type":"author","id":"x","kind":"agent","name":"\\u0000"}',
        b'{"type":"record","id":"r","author":"nobody","createdAt":1}',
        b'{"type":"version","record":"r","id":"v","number":1,"author":"a","storedAt":1,"event":["s",1,1,null]}',
        b"[" * 100_000,
    ],
    ids=lambda line: line[:60].decode(),
)
def test_an_entry_that_is_not_on_the_list_is_refused(line, laptop, files, refused):
    shard = append(laptop, files, zlib.compress(b'{"type":"push"}\n' + line + b"\n"))
    assert refused().details["shard"] == shard.name


def test_absurd_key_derivation_is_refused(laptop, files, refused, monkeypatch):
    first, last = (verified(file.read_bytes(), laptop.address) for file in (files[0], files[-1]))
    keys = unlock([first], PASSPHRASE).rotated()
    with monkeypatch.context() as patch:
        patch.setattr(keys_module, "_COST", {"memory_kib": 2**31, "passes": 2**31, "lanes": 1})
        patch.setattr(keys_module, "_derived", lambda *_: bytes(32))
        shard, _ = keys.wrap(PASSPHRASE, last.header.chain, last.head, 1)
    files[0].with_name(f"{shard.name}.shard").write_bytes(shard.data)
    assert "more key-derivation work" in refused().message


@pytest.mark.parametrize("seed", range(8))
def test_pieces_fit_and_join_again(seed):
    pick = random.Random(seed)
    kinds = (pick.randbytes, bytes, lambda size: bytes(size * 400))
    lines = [pick.choice(kinds)(pick.choice([0, 1, 700, 9000])) for _ in range(pick.randrange(30))]
    packed = list(pieces(lines, 5000))
    assert max(map(len, packed)) <= 5000
    assert b"".join(map(unpacked, packed)) == b"".join(lines)
