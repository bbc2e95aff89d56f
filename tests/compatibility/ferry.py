"""A made-up team that runs a ferry, and uses all that Teamlore stores. Only outsiders are stand-ins."""

from contextlib import ExitStack, closing
from unittest.mock import patch

from teamlore import Admin, Memory
from teamlore.accounts import Accounts
from teamlore.confirmations import Confirmations
from teamlore.installation import Installation
from teamlore.ledger.providers import Generation, Worthless
from teamlore.ledger.terms import policy_of
from teamlore.settings import load_settings
from teamlore.times import to_micros
from teamlore.treasury import Treasury
from teamlore_publisher import chain as chains
from teamlore_publisher.provision import default_emission, emission_start
from teamlore_publisher.rounds import run_round
from teamlore_rewards import TOKEN
from tests.compatibility.stored import PASSPHRASE, PASSWORD, PERSON, PROVIDER_KEY, RETRIED
from tests.stand_ins.language_model import LanguageModel

PAYOUT_ADDRESS = "0x" + "fe44" * 10
_SEGMENT = 8


def live(clock, snapshots):
    """Fill the configured store, with snapshots in that folder. Returns what only its users were given."""
    with Admin(clock=clock) as admin:
        given = _found(admin, clock)
        with ExitStack() as opened:
            callers = ({"api_key": given["key"]}, {"agent": "mechanic"}, {}, {"workspace": "Smábátahöfn"})
            team = [opened.enter_context(Memory(clock=clock, background=False, **who)) for who in callers]
            given["forgotten"] = _work(*team)
            given["address"] = (
                admin.snapshots().init(str(snapshots), passphrase=PASSPHRASE, messages=True).address
            )
            admin.snapshots().push(passphrase=PASSPHRASE)
            _go_on(*team[:3], given["forgotten"])
        admin.snapshots().push(passphrase=PASSPHRASE)
    _enrich(clock)
    _index(clock)
    _pay(clock)
    return given


def _found(admin, clock):
    key = admin.create_agent("skipper", role="lead", grants=["resolve"]).key
    admin.create_agent("deckhand", role="reader")
    admin.revoke_agent("deckhand")
    admin.create_person(PERSON, password=PASSWORD, operator=True)
    link = admin.create_person("guest@example.com", role="viewer").link
    admin.create_workspace("Smábátahöfn")
    admin.enrol()
    admin.set_payout_address(PAYOUT_ADDRESS)
    admin.set_provider_key("openrouter", PROVIDER_KEY)
    with closing(Installation(load_settings(), clock)) as installation:
        session = Accounts(installation).sign_in(PERSON, PASSWORD)
    return {"key": key, "link": link.rpartition("/")[2], "session": session}


def _work(skipper, mechanic, person, neighbour):
    def claim(memory, key, value, **fields):
        return memory.add(
            f"The {key} is {value}.", topic="crossing", fact_key=key, fact_value=value, **fields
        )

    early = claim(skipper, "first sailing", "06:40", type="decision", source="timetable.pdf", confidence=0.75)
    late = claim(mechanic, "first sailing", "07:10", tags=["winter", "Ís"]).conflicts[0]
    mechanic.resolve(late.id, outcome="both", rationale="It depends on the season.")
    person.resolve(late.id, chosen_record_id=early.record_id, rationale="The school bus meets it.")
    claim(skipper, "fuel", "diesel", fact_context="reserve boat", project="fleet")
    fuel = claim(mechanic, "fuel", "methanol", fact_context="reserve boat", project="fleet").conflicts[0]
    mechanic.resolve(fuel.id, outcome="neither", rationale="It is being refitted.")
    claim(skipper, "capacity", "120")
    slip = claim(mechanic, "capacity", "102")
    mechanic.add("The capacity is 120.", corrects_record_id=slip.record_id, fact_value="120")

    leak = mechanic.add("The port bilge pump leaks at the seal.", topic="engine", type="result")
    link = {"kind": "updates", "record_id": leak.record_id, "note": "Replaced at the quay"}
    mechanic.add("The port bilge pump has a new seal, and is dry.", topic="engine", links=[link])
    mechanic.add("My guess: the starboard shaft is bent.", type="hypothesis", scope="private")
    skipper.add("Dogs ride free → 犬は無料 🐕", topic="tickets", expires_at="2999-01-01")
    skipper.add("The slipway is closed.", occurred_at="2025-11-03", expires_at="2025-12-01")
    skipper.add("Is the 06:40 running in this wind?", type="message", topic="radio")
    skipper.add(**RETRIED)
    person.import_records(
        [{"text": "The pier was built in 1931.", "externalId": "w1", "claimedAuthor": "Archive"}]
    )
    neighbour.add("Berth 14 is let until June.")
    return skipper.add("The boathouse key is under the third oar.", topic="boathouse").record_id


def _go_on(skipper, mechanic, person, forgotten):
    person.forget(forgotten, reason="Not for everyone")
    skipper.merge("engine")
    skipper.report_usage([{"generation_id": f"gen-{fate}"} for fate in ("paid", "free")])
    assert skipper.recall("does the bilge pump leak?").items
    assert mechanic.recall("when is the first sailing?").items


def _enrich(clock):
    with closing(LanguageModel()) as model:
        model.about = lambda data: {"tags": ["pump"] if "pump" in data["text"] else []}
        settings = {"TEAMLORE_LLM": "ollama:stand-in", "TEAMLORE_LLM_URL": model.url}
        with patch.dict("os.environ", settings), Admin(clock=clock) as admin:
            assert admin.enrich("engine").suggested


def _index(clock):
    """With segments so small that these few records fill some."""
    with (
        patch("teamlore.search.kept.SEGMENT", _SEGMENT),
        patch("teamlore.search.service.SEGMENT", _SEGMENT),
        Memory(clock=clock, background=False) as memory,
    ):
        assert memory.reindex().model, "The fixtures need the embedding model"
        assert memory.recall("pump").items


def _pay(clock):
    """Confirm spend, publish a root on the embedded chain, and settle a period that no root has yet."""
    with closing(Installation(load_settings(), clock)) as installation, chains.embedded() as chain:
        confirmations, treasury = Confirmations(installation), Treasury(installation)
        answers = {
            "gen-paid": Generation("gen-paid", to_micros(clock()), 2_500_000, "example/model"),
            "gen-free": Worthless("The provider charged nothing."),
        }
        [key] = confirmations.keys()
        while question := confirmations.question(*key):
            confirmations.record(question, answers[question.generation_id])

        owner, publisher = chain.signers[:2]
        policy = policy_of(installation.settings)
        contract = chains.deploy(
            chain,
            owner,
            token=chains.deploy_test_token(chain, owner).address,
            emission_per_day=default_emission(policy),
            publisher=publisher.address,
            delay=0,
            start=emission_start(treasury, policy, chain.now()),
        )
        chain.send(contract.fund(1000 * TOKEN), owner)
        clock.advance(minutes=10)
        run_round(installation, contract, publisher)
        assert treasury.status().claimable_root

        # After the round, which would ask the provider about a pending report.
        with Memory(agent="mechanic", clock=clock, background=False) as mechanic:
            mechanic.report_usage([{"generation_id": "gen-pending"}])
            assert mechanic.recall("do dogs ride free?").items
        clock.advance(minutes=10)
        assert treasury.settle()
