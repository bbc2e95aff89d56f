"""Long-running commands, a team of agents, and what the public can read."""

import os
import secrets
import subprocess
import sys
import time

import teamlore
from tests import forking

_PATIENCE = 240


class Processes:
    """Commands that run until they are stopped. A failed test shows what each one logged."""

    def __init__(self, folder):
        self._folder, self._logs, self._watched = folder, {}, []

    def start(self, *arguments, env=None, program=("-m", "teamlore_cli")):
        log = self._folder / f"process-{len(self._logs)}.log"
        with log.open("w") as errors:
            process = forking.popen(
                [sys.executable, *program, *arguments],
                env={**os.environ, **(env or {})},
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        self._logs[process] = log
        self._watched.append(process)
        return process

    def log(self, process):
        return self._logs[process].read_text()

    def until(self, check):
        """What `check` returns, once that is true. It fails at once if a process ends meanwhile."""
        deadline = time.monotonic() + _PATIENCE
        while not (result := check()):
            assert [process.args for process in self._watched if process.poll() is not None] == []
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return result

    def expect_end(self, process):
        self._watched.remove(process)

    def stop(self, process):
        """Ask it to end, which it must do cleanly. Returns what it printed."""
        self.expect_end(process)
        process.terminate()
        printed, _ = process.communicate(timeout=_PATIENCE)
        assert process.returncode == 0
        return printed

    def close(self):
        for process in self._logs:
            process.kill()
            process.wait()
            process.stdout.close()
            print(*process.args[1:], f"\n{self.log(process)}")


class Team:
    """A workspace's two agents, who reach the server over HTTP."""

    def __init__(self, site, workspace="default"):
        self._path = f"/api/workspaces/{workspace}"
        with teamlore.Admin(workspace=workspace) as admin:
            self._planner, self._builder = (
                site.client(admin.create_agent(name).key) for name in ("planner", "builder")
            )

    def share(self):
        """One writes a record, and the other's question finds it. Returns the question."""
        word = f"w{secrets.token_hex(6)}"
        self._post(self._planner, "memory/add", text=f"{word} {word[::-1]}.")
        self.ask(word)
        return word

    def ask(self, question):
        assert len(self._post(self._builder, "memory/recall", query=question)["items"]) == 1

    def report(self, *generations, **claims):
        reports = [{"generationId": id, **claims} for id in generations]
        return self._post(self._builder, "usage", reports=reports)

    def _post(self, agent, route, **body):
        response = agent.post(f"{self._path}/{route}", json=body)
        assert response.status_code == 200, response.text
        return response.json()


class Public:
    """The server's proofs and the contract, as anyone sees them."""

    def __init__(self, site, anvil, contract):
        self._http, self._anvil, self._contract = site.client(), anvil, contract

    def proof(self, address):
        response = self._http.get(f"/api/rewards/proofs/{address}")
        assert response.status_code in (200, 404), response.text
        return response.json() if response.is_success else None

    def served(self, address):
        """The total of the proof that is given out, whose root must be claimable."""
        if (proof := self.proof(address)) is None:
            return 0
        state = self._contract.state_now()
        assert proof["root"] in [f"0x{root.root.hex()}" for root in (state.current, state.previous) if root]
        return int(proof["total"])

    def matures_to(self, totals):
        """Whether these totals are served. If not, the chain's clock passes any root's delay."""
        if all(self.served(address) == total for address, total in totals.items()):
            return True
        if (state := self._contract.state_now()).pending:
            self._anvil.advance(state.delay)
        return False

    def claim(self, address):
        """The call that the served proof gives."""
        proof = self.proof(address)
        return self._contract.claim(
            address, int(proof["total"]), [bytes.fromhex(p[2:]) for p in proof["proof"]]
        )
