"""The deployment's own commands and settings, run without containers.

Only addresses are changed: each service's name and port become a free port of the loopback interface.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest
import redis
from eth_account import Account

from tests.chains import TOKEN, deploy_rewards, private_key
from tests.ledger.earning import ALICE
from tests.services import free_port

ROOT = Path(__file__).parents[2]
PERSON = {"email": "ana@example.com", "password": "correct horse battery"}
CLAIMED = "203.0.113.9"
EARNING = """
import sys, teamlore
address, key, generation = sys.argv[1:]
with teamlore.Admin() as admin, teamlore.Memory(agent="planner") as planner:
    admin.enrol()
    admin.set_payout_address(address)
    admin.set_provider_key("openrouter", key)
    planner.call("usage", {"reports": [{"generationId": generation}]})
"""


def eventually(check):
    deadline = time.monotonic() + 240
    while True:
        with suppress(httpx2.TransportError, FileNotFoundError):
            if result := check():
                return result
        assert time.monotonic() < deadline
        time.sleep(0.1)


def succeeds(command, environment):
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0


@pytest.fixture
def start(tmp_path):
    """`start(name, command, environment)` is the process, and the file that has its standard output."""
    with ExitStack() as stack:

        def started(name, command, environment):
            out, log = (stack.enter_context((tmp_path / f"{name}.{end}").open("w")) for end in ("out", "log"))
            process = subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=out, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process, Path(out.name)

        yield started


@pytest.fixture
def installed(stages, tmp_path):
    """The wheel that the build stage's files give, unpacked."""
    source, site = tmp_path / "source", tmp_path / "site"
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    for *paths, target in (
        arguments.split() for instruction, arguments in stages[0] if instruction == "COPY"
    ):
        assert set(paths) <= let_in
        (source / target).mkdir(parents=True, exist_ok=True)
        for path in (ROOT / path for path in paths):
            if path.is_dir():
                shutil.copytree(path, source / target, dirs_exist_ok=True)
            else:
                shutil.copy(path, source / target)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(site)
    return site


@pytest.fixture
def environment_of(services, own_postgres, needed, start, installed):
    """`environment_of("api")` is that service's, with its database and Redis running and healthy."""
    database, cache, port = services["postgres"], services["redis"], str(free_port())
    given = database["environment"]
    own_postgres.sql(f"CREATE DATABASE {given['POSTGRES_DB']}")
    own_postgres.sql(f"ALTER ROLE {given['POSTGRES_USER']} PASSWORD '{given['POSTGRES_PASSWORD']}'")
    _, name, *arguments = database["healthcheck"]["test"]
    assert succeeds([needed(name), *arguments, "--port", str(own_postgres.port)], {})

    name, *arguments = cache["command"]
    start("redis", [needed(name), *arguments, "--bind", "127.0.0.1", "--port", port], {})
    _, name, *arguments = cache["healthcheck"]["test"]
    ping = [needed(name), "-h", "127.0.0.1", "-p", port]
    eventually(lambda: succeeds([*ping, *arguments], cache["environment"]))
    assert not succeeds([*ping, *arguments], {})

    def environment(service):
        found = {**os.environ, **services[service]["environment"], "PYTHONPATH": str(installed)}
        found["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{found['PATH']}"
        for variable, address, own_port in (
            ("TEAMLORE_DATABASE_URL", "@postgres:5432/", own_postgres.port),
            ("TEAMLORE_REDIS_URL", "@redis:6379/", port),
        ):
            if variable in found:
                assert address in found[variable]
                found[variable] = found[variable].replace(address, f"@127.0.0.1:{own_port}/")
        return found

    return environment


def on_port(command, port):
    """A command of the Dockerfile, for one replica."""
    assert "4000" in command
    return json.loads(command.replace("4000", str(port)).replace("0.0.0.0", "127.0.0.1"))


def behind_caddy(caddy, services, start, folder, upstream_port):
    """A client of the Caddyfile's site, whose certificate Caddy makes itself."""
    environment = {**services["proxy"]["environment"], "HOME": str(folder)}
    domain, port = environment["DOMAIN"], free_port()
    adapt = [caddy, "adapt", "--config", services["proxy"]["volumes"][0]["source"]]
    adapted = subprocess.run(adapt, env=environment, capture_output=True, text=True, check=True)
    assert '"warn"' not in adapted.stderr
    assert adapted.stdout.count('"name":"api","port":"4000"') == 1
    here = f'"name":"127.0.0.1","port":"{upstream_port}"'
    config = json.loads(adapted.stdout.replace('"name":"api","port":"4000"', here))
    assert config["admin"]["disabled"]
    [site] = config["apps"]["http"]["servers"].values()
    site |= {"listen": [f"127.0.0.1:{port}"], "automatic_https": {"disable_redirects": True}}
    config["apps"]["tls"] = {"automation": {"policies": [{"issuers": [{"module": "internal"}]}]}}
    config["apps"]["pki"] = {"certificate_authorities": {"local": {"install_trust": False}}}
    config["storage"] = {"module": "file_system", "root": str(folder / "caddy")}
    (folder / "caddy.json").write_text(json.dumps(config))
    start("caddy", [caddy, "run", "--config", "caddy.json"], environment)

    root = eventually((folder / "caddy/pki/authorities/local/root.crt").read_text)

    def name_the_site(request):
        request.extensions["sni_hostname"] = domain

    return httpx2.Client(
        base_url=f"https://127.0.0.1:{port}",
        headers={"Host": domain, "Origin": f"https://{domain}", "X-Forwarded-For": CLAIMED},
        verify=ssl.create_default_context(cadata=root),
        event_hooks={"request": [name_the_site]},
        trust_env=False,
        timeout=60,
    )


def test_two_replicas_serve_a_team_behind_the_proxy(
    stages, services, environment_of, start, needed, own_postgres, tmp_path
):
    image, environment = dict(stages[-1]), environment_of("api")
    ports = [free_port() for _ in range(services["api"]["deploy"]["replicas"])]
    replicas = [start(f"api-{port}", on_port(image["CMD"], port), environment) for port in ports]
    checks = [on_port(image["HEALTHCHECK"].partition(" CMD ")[2], port) for port in ports]
    site = re.escape(environment["TEAMLORE_PUBLIC_URL"])
    tokens = [
        eventually(lambda o=out: re.search(f"{site}/welcome/(\\S+)\n", o.read_text()))[1]
        for _, out in replicas
    ]
    assert [succeeds(check, environment) for check in checks] == [True, True]

    def run(*arguments):
        done = subprocess.run(["teamlore", *arguments, "--json"], env=environment, capture_output=True)
        assert done.returncode == 0, done.stdout
        return json.loads(done.stdout)

    proxied = behind_caddy(needed("caddy"), services, start, tmp_path, ports[0])
    with (
        proxied,
        httpx2.Client(base_url=f"http://127.0.0.1:{ports[1]}", trust_env=False, timeout=60) as second,
    ):
        eventually(lambda: proxied.get("/api/health").is_success)
        assert proxied.get(f"/welcome/{tokens[1]}").status_code == 200
        accepted = proxied.post("/api/auth/accept", json={"token": tokens[1], **PERSON})
        assert accepted.status_code == 200, accepted.text
        assert "secure" in accepted.headers["set-cookie"].lower()
        assert proxied.post("/api/auth/accept", json={"token": tokens[0], **PERSON}).status_code == 404

        key = {"Authorization": f"Bearer {run('agent', 'create', 'planner')['key']}"}
        memory = "/api/workspaces/default/memory"
        assert proxied.post(
            f"{memory}/add", json={"text": "Deploys are on Tuesdays."}, headers=key
        ).is_success
        assert (
            len(second.post(f"{memory}/recall", json={"query": "deploys"}, headers=key).json()["items"]) == 1
        )
        assert run("backup", str(tmp_path / "teamlore.backup"))["holds"]["records"] == 1

        assert second.get("/metrics").status_code == 200
        for path in ("/metrics", "/metrics/", "/%6detrics", "/metrics?x"):
            answer = proxied.get(path)
            assert (answer.status_code, answer.text) == (404, "")

    with redis.Redis.from_url(environment["TEAMLORE_REDIS_URL"]) as counts:
        assert counts.dbsize() > 0
    own_postgres.stop()
    assert not succeeds(checks[1], environment)
    for process, _ in replicas:
        process.terminate()
    assert [process.wait(60) for process, _ in replicas] == [0, 0]
    # The API believes that header, so the proxy must not pass a client's own on.
    logged = [json.loads(line) for line in (tmp_path / f"api-{ports[0]}.log").read_text().splitlines()]
    assert {line["client"] for line in logged if "client" in line} == {"127.0.0.1"}


@pytest.fixture
def contract(anvil, filled_in):
    """Its settings go into .env, so ask for it first."""
    deployed = deploy_rewards(anvil, delay=0)
    filled_in.update(deployed.env())
    return deployed.contract


def test_the_worker_and_beat_publish_what_the_server_took_in(
    contract, openrouter, services, environment_of, start, tmp_path
):
    api, worker, beat = map(environment_of, ("api", "worker", "beat"))
    password = worker["TEAMLORE_KEYSTORE_PASSWORD"]
    keystore = Account.encrypt(private_key("publisher"), password, kdf="pbkdf2", iterations=2)
    (tmp_path / "publisher.json").write_text(json.dumps(keystore))
    worker["TEAMLORE_KEYSTORE"] = worker["TEAMLORE_KEYSTORE"].replace("/keystore", str(tmp_path))
    worker["TEAMLORE_HOME"], beat["TEAMLORE_HOME"] = str(tmp_path / "archive"), str(tmp_path / "beat")

    earning = [sys.executable, "-c", EARNING, ALICE, openrouter.key, openrouter.generate("2")]
    subprocess.run(earning, env=api, check=True)
    processes = [
        start(name, services[name]["command"], environment)[0]
        for name, environment in (("worker", worker), ("beat", beat))
    ]

    root = eventually(lambda: contract.state_now().current)
    assert root.total == 2 * TOKEN
    assert (tmp_path / "archive" / "reward-inputs" / f"0x{root.root.hex()}.json").exists()
    for process in processes:
        process.terminate()
    assert [process.wait(60) for process in processes] == [0, 0]
