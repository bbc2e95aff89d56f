"""The wheel holds all that the product reads at run time."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

PROGRAM = """
import json, teamlore, teamlore_cli.main, teamlore_mcp.stdio
from teamlore_publisher import chain

node = chain.embedded()
token = chain.deploy_test_token(node, node.signers[0]).address
assert chain.deploy(node, node.signers[0], token=token, emission_per_day=1).state().token == token
with teamlore.Memory() as memory:
    memory.add("Packed in a wheel")
    files = [module.__file__ for module in (teamlore, teamlore_cli, chain)]
    print(json.dumps([memory.recall("wheel").matched, *files]))
"""


def test_the_built_wheel_migrates_a_store_ranks_and_deploys_the_contract(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, check=True)

    matched, *files = json.loads(done.stdout)
    assert matched == 1
    assert all(Path(file).is_relative_to(tmp_path / "site") for file in files)
    assert (tmp_path / "site" / "teamlore" / "py.typed").exists()
