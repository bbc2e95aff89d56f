"""A real anvil on loopback, and a funded rewards contract on it or on the embedded chain.

with Anvil() as anvil:
    deployed = deploy_rewards(anvil)
    deployed.send(deployed.contract.pause(), "guardian")
    cli("rewards", "status", env=deployed.env("owner"))

web3 takes a second to import, so nothing here imports it until it is used.
"""

import hashlib
import signal
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx2

from tests.services import ServiceMissingError, _Service

CONTRACTS = Path(__file__).parent.parent / "contracts"
TOKEN = 10**18
DAY = 86_400
ROLES = ("owner", "publisher", "guardian", "stranger")


def foundry(name):
    """The native forge or anvil. npm's launcher exits with 0 whatever happened."""
    for path in CONTRACTS.glob(f"node_modules/@foundry-rs/{name}-*/bin/{name}*"):
        return path
    raise ServiceMissingError(f"{name} (run `npm ci --ignore-scripts` in contracts/)")


def private_key(name):
    """A key that anyone can derive, in hex."""
    return "0x" + hashlib.sha256(f"teamlore test key {name}".encode()).hexdigest()


def signer_of(name):
    from teamlore_publisher.chain import Signer

    return Signer(bytes.fromhex(private_key(name)[2:]))


class Anvil(_Service):
    """Mines each transaction at once, unless told not to. `options` are more of anvil's flags."""

    _AT_ONCE = signal.SIGKILL

    def __init__(self, *options, chain_id=31337):
        self._program = foundry("anvil")
        self._options = [*map(str, options), "--chain-id", str(chain_id)]
        self._http = httpx2.Client(timeout=60, trust_env=False, verify=False)
        self._stopped_at = None
        self.chain_id = chain_id
        super().__init__({})

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def env(self):
        return {"TEAMLORE_RPC_URL": self.url, "TEAMLORE_CHAIN_ID": str(self.chain_id)}

    @cached_property
    def chain(self):
        """The product's client, connected."""
        from teamlore.settings import Settings
        from teamlore_publisher.chain import connect

        return connect(Settings(home=self.folder, rpc_url=self.url, chain_id=self.chain_id))

    def _command(self):
        files = ["--state", "state.json", "--preserve-historical-states", "--cache-path", "cache"]
        address = ["--host", "127.0.0.1", "--port", str(self.port)]
        return [self._program, *address, *files, "--accounts", "1", "--threads", "1", *self._options]

    def _ready(self):
        try:
            return bool(self.rpc("eth_chainId"))
        except httpx2.TransportError:
            return False

    def rpc(self, method, *params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self._http.post(self.url, json=request).json()
        assert "error" not in reply, reply
        return reply["result"]

    def give_gas(self, address, wei=1000 * TOKEN):
        self.rpc("anvil_setBalance", address, hex(wei))

    def mine(self, blocks=1):
        self.rpc("anvil_mine", blocks)

    def advance(self, seconds, *, mine=True):
        """Move the chain's clock. Without `mine`, the latest block keeps its time, as on an idle chain."""
        self.rpc("evm_increaseTime", seconds)
        if mine:
            self.mine()

    def mining(self, on):
        """While it is off, transactions wait until `mine`."""
        self.rpc("evm_setAutomine", on)

    def waiting(self):
        """The hashes of the transactions that wait to be mined."""
        senders = self.rpc("txpool_content")["pending"].values()
        return [bytes.fromhex(each["hash"][2:]) for sender in senders for each in sender.values()]

    def catch_up(self):
        """Even when it mines at once, anvil takes a transaction before it has mined it."""
        deadline = time.monotonic() + 60
        while self.rpc("anvil_getAutomine") and self.waiting():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def drop(self, transaction):
        self.rpc("anvil_dropTransaction", "0x" + transaction.hex())

    def reorg(self, depth):
        """Replace the last blocks with empty ones. Their transactions are forgotten."""
        now = self._now()
        self.rpc("anvil_reorg", depth, [])
        self._resume(now)

    def _now(self):
        return int(self.rpc("eth_getBlockByNumber", "pending", False)["timestamp"], 16)

    def _resume(self, time):
        """After a reorg or a restart, anvil forgets how far its clock was moved."""
        self.rpc("evm_setTime", max(time, self._now()))

    def stop(self):
        """An outage. `start` brings back its blocks and clock, with mining on and nothing waiting."""
        self._stopped_at = self._now()
        self._end(signal.SIGTERM)

    def start(self):
        super().start()
        if self._stopped_at:
            self._resume(self._stopped_at)

    def close(self):
        if "chain" in vars(self):
            self.chain.close()
        self._http.close()
        super().close()


@dataclass
class Deployed:
    """A contract and its people. The owner holds the rest of the token; the stranger has only gas money."""

    node: object
    chain: object
    contract: object
    token: object
    owner: object
    publisher: object
    guardian: object
    stranger: object

    def send(self, call, role="owner"):
        return self.chain.send(call, getattr(self, role))

    def advance(self, seconds):
        self.node.advance(seconds)

    def env(self, role=None):
        """The TEAMLORE_* variables of that role, or with no key. Only on anvil."""
        key = {"TEAMLORE_PRIVATE_KEY": private_key(role)} if role else {}
        return {**self.node.env, "TEAMLORE_CONTRACT_ADDRESS": self.contract.address, **key}


def deploy_rewards(node, *, funds=1_000_000 * TOKEN, emission_per_day=24_000 * TOKEN, **options):
    """`node` is an Anvil or `embedded()`. Options are `deploy`'s: an hour's delay, a start 30 days ago."""
    from teamlore_publisher.chain import deploy, deploy_test_token

    if isinstance(node, Anvil):
        chain, signers = node.chain, [signer_of(role) for role in ROLES]
        for signer in signers:
            node.give_gas(signer.address)
    else:
        chain, signers = node, node.signers[: len(ROLES)]
    owner, publisher, guardian, _ = signers
    token = deploy_test_token(chain, owner)
    usual = {"publisher": publisher.address, "guardian": guardian.address, "start": chain.now() - 30 * DAY}
    contract = deploy(chain, owner, token=token.address, emission_per_day=emission_per_day, **usual | options)
    if funds:
        chain.send(contract.fund(funds), owner)
    return Deployed(node, chain, contract, token, *signers)
