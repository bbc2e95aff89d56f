"""Schemathesis against a real server, as an agent and as an administrator."""

import json
import os
import subprocess
import sys

import pytest

from teamlore import Admin
from tests.serving import PASSWORD, SECRET_KEY, UNLIMITED

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "12")
SEED = os.environ.get("FUZZ_SEED", "1")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize("caller", ["agent", "administrator"])
def test_no_request_that_the_document_suggests_gets_a_500(backend, caller, serve, key, tmp_path):
    with Admin() as admin:
        admin.create_person("owner@example.com", operator=True, password=PASSWORD)
        admin.create_person("target@example.com", role="viewer")
        admin.create_agent("target")
        workspace_id = admin.workspace("default").workspace_id
    api = serve(env={**UNLIMITED, "TEAMLORE_SECRET_KEY": SECRET_KEY})
    if caller == "agent":
        headers, selection = {"Authorization": f"Bearer {key}"}, ["--include-tag", "memory"]
    else:
        browser = api.sign_in("owner@example.com")
        cookie = f"teamlore_session={browser.cookies['teamlore_session']}"
        headers = {"Cookie": cookie, "X-CSRF-Token": browser.headers["X-CSRF-Token"]}
        # These two would end the run's own session or workspace. The table of routes tries them.
        selection = ["--exclude-operation-id", "sign_out", "--exclude-operation-id", "delete_workspace"]
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.workspace" = "{workspace_id}"\n'
        '"path.agent" = "target"\n"path.email" = "target@example.com"\n"path.provider" = "openrouter"\n'
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json", *selection]
    command += [
        "--checks",
        CHECKS,
        "--seed",
        SEED,
        "--max-examples",
        EXAMPLES,
        "--phases",
        "examples,fuzzing",
    ]
    command += ["--generation-database", "none", "--no-color", "--suppress-health-check", "all"]
    command += [word for name, value in headers.items() for word in ("--header", f"{name}: {value}")]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout[-6000:] + json.dumps(
        [e for e in api.log if "exceptions" in e][:2]
    )
    answered = [(line["route"], line["status"]) for line in api.log if line["message"] == "request"]
    reached = {route.rpartition("/")[2] for route, status in answered if status == 200}
    assert {"add", "import", "recall", "inspect", "export", "merge", "usage"} <= reached
    assert max(status for _, status in answered) < 500
