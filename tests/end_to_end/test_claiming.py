"""From an agent's recall to tokens in a wallet, under Celery, with the commands that the manual gives."""

import json

from eth_account import Account

import teamlore
from teamlore_publisher.chain import Distributor, deploy_test_token
from tests.chains import ROLES, TOKEN, private_key, signer_of
from tests.end_to_end.operating import Public, Team
from tests.ledger.earning import ALICE, BOB
from tests.serving import HttpMcp

CENT = TOKEN // 100


def test_earn_claim_earn_again_and_claim_the_difference(
    site, anvil, openrouter, processes, elsewhere, cli, tmp_path
):
    def holding(role):
        keystore = tmp_path / f"{role}.json"
        keystore.write_text(json.dumps(Account.encrypt(private_key(role), role, kdf="pbkdf2", iterations=2)))
        return {**anvil.env, "TEAMLORE_KEYSTORE": str(keystore), "TEAMLORE_KEYSTORE_PASSWORD": role}

    def claim(address):
        """From a machine that knows only the server and the chain, and with somebody else's gas money."""
        outside = {**elsewhere("wallet"), **holding("stranger"), "TEAMLORE_API_URL": site.url}
        return int(cli("rewards", "claim", address, "--json", env=outside).json["claimed"])

    owner, publisher, guardian, stranger = signers = [signer_of(role) for role in ROLES]
    for signer in signers:
        anvil.give_gas(signer.address)
    token = deploy_test_token(anvil.chain, owner)

    # 1. The operator enrols two of three workspaces, deploys and funds.
    cli("rewards", "enrol")
    cli("rewards", "payout-address", ALICE)
    cli("rewards", "provider-key", "openrouter", stdin=openrouter.key)
    with teamlore.Admin() as admin:
        admin.create_workspace("lab")
        admin.create_workspace("unenrolled")
        scout = admin.create_agent("scout").key
    with teamlore.Admin(workspace="lab") as admin:
        admin.enrol()
        admin.set_payout_address(BOB)
        admin.set_provider_key("openrouter", openrouter.key)
    roles = ("--publisher", publisher.address, "--guardian", guardian.address)
    made = cli("rewards", "deploy", "--token", token.address, *roles, "--json", env=holding("owner")).json
    cli("rewards", "fund", 1000, env=holding("owner"))
    contract = Distributor(anvil.chain, made["contract"]["address"].lower())
    public = Public(site, anvil, contract)

    # 2. Beat is doubled, and two workers take its ticks, so rounds overlap throughout.
    beats = [processes.start("publisher", "beat") for _ in range(2)]
    workers = [processes.start("publisher", "worker", env=holding("publisher")) for _ in range(2)]
    processes.until(lambda: all("Nothing is settled" in processes.log(worker) for worker in workers))

    # 3. Agents work. Only the provider's figure counts, and a call that it never made earns nothing.
    shop, lab, unenrolled = (Team(site, name) for name in ("default", "lab", "unenrolled"))
    question, call = shop.share(), openrouter.generate("0.25")
    shop.share(), lab.share(), unenrolled.share()
    shop.report(call, "gen-invented", reportedCostMicros=9_000_000)
    lab.report(openrouter.generate("1.5"))

    # 4. Nothing pays during the delay, and all of it does afterwards.
    processes.until(lambda: contract.state_now().pending)
    assert claim(ALICE) == 0
    processes.until(lambda: public.matures_to({ALICE: 225 * CENT, BOB: 250 * CENT}))
    assert claim(ALICE) == token.balance(ALICE) == 225 * CENT

    # 5. A record and a call that have earned do not earn again, whoever asks or reports. New ones do.
    lab.report(call)
    with HttpMcp(f"{site.url}/mcp", scout) as agent:
        assert agent.call("memory_recall", query=question)["items"]
        reports = [{"generationId": id} for id in (call, openrouter.generate("0.07"))]
        assert agent.call("usage_report", reports=reports)["duplicates"] == [call]
    shop.share()
    with teamlore.Admin(workspace="lab") as admin:
        processes.until(lambda: admin.spend_counts().rejected == 1)
    processes.until(lambda: public.matures_to({ALICE: 332 * CENT, BOB: 250 * CENT}))
    assert claim(ALICE) == 107 * CENT
    anvil.chain.send(public.claim(BOB), stranger)

    # 6. The chain's own account of it.
    for process in (*beats, *workers):
        processes.stop(process)
    holders = (ALICE, BOB, stranger.address, contract.address)
    assert [*map(token.balance, holders)] == [332 * CENT, 250 * CENT, 0, 1000 * TOKEN - 582 * CENT]
    totals = [root.total for root in contract.roots()]
    assert (totals, totals[-1]) == (sorted(set(totals)), 582 * CENT)
    assert anvil.chain.nonce(publisher.address, "pending") == len(totals)
    outsider = {**elsewhere("outsider"), **anvil.env, **made["settings"]}
    checked = cli("rewards", "verify", "--from", site.url, "--json", env=outsider).json
    assert [root["finding"] for root in checked["roots"]] == ["true"] * len(totals)
    assert not [worker for worker in workers if "failed" in processes.log(worker)]
