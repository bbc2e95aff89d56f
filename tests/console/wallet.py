"""A browser wallet (EIP-1193) whose account, signatures and chain are a real anvil's."""

import httpx2

_PROVIDER = """{
  async request({ method, params }) {
    const { result, error } = await askWallet(method, params);
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  },
}"""
_ANNOUNCING = f"""addEventListener("eip6963:requestProvider", () => dispatchEvent(
  new CustomEvent("eip6963:announceProvider", {{ detail: {{ provider: {_PROVIDER} }} }})))"""


class Wallet:
    """`errors` has the code with which it answers a method. `before` has what happens first, once."""

    def __init__(self, anvil):
        self._anvil, self.chain_id = anvil, anvil.chain_id
        self.address = anvil.rpc("eth_accounts")[0]
        self.errors, self.before, self.asked = {}, {}, []

    def install(self, page, *, announcing=False):
        page.expose_function("askWallet", self._answer)
        page.add_init_script(_ANNOUNCING if announcing else f"window.ethereum = {_PROVIDER}")
        return page

    def _answer(self, method, params):
        self.asked.append(method)
        self.before.pop(method, lambda: None)()
        if method in self.errors:
            return {"error": {"code": self.errors[method], "message": "Refused"}}
        if method == "eth_requestAccounts":
            return {"result": [self.address]}
        if method == "eth_chainId":
            return {"result": hex(self.chain_id)}
        if method == "wallet_switchEthereumChain":
            self.chain_id = int(params[0]["chainId"], 16)
            return {"result": None}
        if method != "personal_sign" and self.chain_id != self._anvil.chain_id:
            return {"error": {"code": 4901, "message": "That chain is not here"}}
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return httpx2.post(self._anvil.url, json=request, trust_env=False, verify=False).json()
