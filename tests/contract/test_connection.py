"""A node that misbehaves gives a clear error, and the URL's secrets stay out of errors and logs."""

import base64
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from eth_abi import encode

from teamlore.settings import Settings
from teamlore_publisher.chain import Call, Fees, connect
from tests.chains import signer_of

SECRETS = ("user-name", "pass-word", "path-key-123", "query-key-456")
CALL = Call("0x" + "11" * 20, b"")


class Node(ThreadingHTTPServer):
    """Passes requests to `behind`, but for the methods in `answers`: (status, body), or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://user-name:pass-word@{self.host}/v2/path-key-123?key=query-key-456"
        self.answers = {"eth_chainId": result(hex(31337))}
        self.behind = None
        self.seen = []
        self.released = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(("GET", self.path, None))
        self.send_error(404)

    def do_POST(self):
        node, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = request["method"]
        node.seen.append((method, self.path, self.headers["Authorization"]))
        answer = (
            node.answers[method]
            if method in node.answers
            else result(node.behind(method, *request["params"]))
        )
        if answer == "stall":
            node.released.wait(30)
        elif answer:
            status, body = answer
            if isinstance(body, dict):
                body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **body})
            self.send_response(status)
            self.send_header("Location", f"http://{node.host}/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def result(value):
    return 200, {"result": value}


def error(message, status=200, **more):
    return status, {"error": {"code": -32000, "message": message, **more}}


@pytest.fixture
def node():
    with Node() as node:
        threading.Thread(target=node.serve_forever, args=[0.01]).start()
        yield node
        node.released.set()
        node.shutdown()


@pytest.fixture
def chain(node, home):
    with connect(Settings(home=home, rpc_url=node.url, chain_id=31337)) as chain:
        yield chain


def test_the_whole_url_reaches_the_node(node, chain):
    credentials = base64.b64encode(b"user-name:pass-word").decode()

    assert node.seen == [("eth_chainId", "/v2/path-key-123?key=query-key-456", f"Basic {credentials}")]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (None, "UNREACHABLE"),
        ((502, "<html>No route for /v2/path-key-123</html>"), "UNAVAILABLE"),
        ((429, ""), "UNAVAILABLE"),
        ((307, ""), "UNAVAILABLE"),
        ((200, "[]"), "UNAVAILABLE"),
        ((200, "[" * 5_000), "UNAVAILABLE"),
        ((200, {}), "UNAVAILABLE"),
        ((200, {"error": "path-key-123 is over its quota"}), "UNAVAILABLE"),
        (error("Bad key path-key-123, query-key-456 for user-name:pass-word", 401), "UNAVAILABLE"),
        (result("not a number"), "UNAVAILABLE"),
        (result(None), "UNAVAILABLE"),
    ],
)
def test_a_failure_names_the_host_alone_and_is_not_retried(node, chain, answer, code, refusal, caplog):
    node.answers["eth_getTransactionCount"] = answer
    caplog.set_level(logging.DEBUG)

    failure = refusal(chain.nonce, CALL.to)

    assert (failure.code, node.host in failure.message, failure.__context__) == (code, True, None)
    assert [secret for secret in SECRETS if secret in f"{failure!r} {vars(chain)} {caplog.text}"] == []
    assert len(node.seen) == 2


def test_a_silent_node_times_out(node, home, refusal):
    node.answers["eth_chainId"] = "stall"

    failure = refusal(connect, Settings(home=home, rpc_url=node.url, chain_id=31337), timeout=0.05)

    assert (failure.code, "Timeout" in failure.message) == ("UNREACHABLE", True)


def test_the_chain_must_be_named_and_be_that_one(node, home, refusal):
    def refused(**settings):
        return refusal(connect, Settings(home=home, **settings)).message

    assert "Set TEAMLORE_RPC_URL" in refused(chain_id=1)
    assert "Set TEAMLORE_CHAIN_ID" in refused(rpc_url=node.url)
    assert "has id 31337, but TEAMLORE_CHAIN_ID is 5" in refused(rpc_url=node.url, chain_id=5)
    for url in (node.url.replace("http", "ws"), "path-key-123", "http://", "http://127.0.0.1:path-key-123"):
        assert refused(rpc_url=url, chain_id=1) == "TEAMLORE_RPC_URL must be an http:// or https:// URL."


@pytest.mark.parametrize(
    "answer",
    [
        error("execution reverted", code=3, data="0xd93c0665"),
        error("VM execution error.", data="Reverted 0xd93c0665"),
        error("Error: reverted", data={"data": "0xd93c0665"}),
    ],
)
def test_a_revert_is_found_wherever_the_node_puts_it(node, chain, answer, refusal):
    node.answers["eth_call"] = answer

    assert refusal(chain.read, CALL).name == "EnforcedPause"


def test_a_url_that_a_contract_names_is_not_fetched(node, chain, refusal):
    kinds = ["address", "string[]", "bytes", "bytes4", "bytes"]
    lookup = encode(kinds, [CALL.to, [f"http://{node.host}/{{sender}}/{{data}}"], b"", b"back", b""])
    node.answers["eth_call"] = error("execution reverted", code=3, data=f"0x556f1830{lookup.hex()}")

    assert refusal(chain.read, CALL).name == "Unknown"
    assert [method for method, _, _ in node.seen] == ["eth_chainId", "eth_call"]


def test_a_send_whose_reply_is_lost_is_not_repeated(node, chain, anvil, refusal):
    node.behind, node.answers["eth_sendRawTransaction"] = anvil.rpc, None
    anvil.give_gas(signer_of("owner").address)

    failure = refusal(chain.send, CALL, signer_of("owner"))

    assert (failure.code, failure.details["transaction"] in failure.message) == ("UNREACHABLE", True)
    assert [method for method, _, _ in node.seen].count("eth_sendRawTransaction") == 1


def test_a_legacy_proof_of_authority_chain_is_read_and_sent_to(node, chain, anvil):
    def legacy(method, *params):
        if method != "eth_getBlockByNumber":
            return anvil.rpc(method, *params)
        if params[0] == "pending":
            return None
        block = anvil.rpc(method, *params) | {"extraData": "0x" + "ab" * 97}
        del block["baseFeePerGas"]
        return block

    node.behind = legacy
    anvil.give_gas(signer_of("owner").address)

    assert chain.fees() == Fees(int(anvil.rpc("eth_gasPrice"), 16))
    assert chain.now() == chain.block().time
    receipt = chain.send(CALL, signer_of("owner"))
    assert anvil.rpc("eth_getTransactionByHash", f"0x{receipt.hash.hex()}")["type"] == "0x0"
