"""Compiles the contracts into the artifacts that the wheel ships: `make contracts`."""

import json
import posixpath
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import solcx

HERE = Path(__file__).parent
ARTIFACTS = HERE.parent / "publisher" / "teamlore_publisher" / "chain" / "artifacts"
SHIPPED = {
    "TeamloreRewards": "src/TeamloreRewards.sol",
    "TestToken": "src/TestToken.sol",
    "ERC1967Proxy": "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol",
}


def sources(names):
    """Those files and all that they import, under names that are the same on every machine."""
    found, waiting = {}, list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = (HERE / ("node_modules" if name.startswith("@") else "") / name).read_text("utf-8")
            for path in re.findall(r'^import [^"]*"(.+)";', found[name], re.MULTILINE):
                waiting.append(posixpath.normpath(f"{name}/../{path}") if path.startswith(".") else path)
    return dict(sorted(found.items()))


def standard_input(texts, outputs):
    profile = tomllib.loads((HERE / "foundry.toml").read_text("utf-8"))["profile"]["default"]
    return {
        "language": "Solidity",
        "sources": {name: {"content": text} for name, text in texts.items()},
        "settings": {
            "evmVersion": profile["evm_version"],
            "optimizer": {"enabled": profile["optimizer"], "runs": profile["optimizer_runs"]},
            # Otherwise the bytecode would change with every comment.
            "metadata": {"bytecodeHash": "none"},
            "outputSelection": outputs,
        },
    }


def artifacts():
    """The text of each artifact, by its file's name."""
    outputs = {path: {name: ["abi", "evm.bytecode.object"]} for name, path in SHIPPED.items()}
    request = standard_input(sources(SHIPPED.values()), outputs)
    compiled = solcx.compile_standard(request, solc_binary=HERE / "solc.js")["contracts"]
    texts = {}
    for name, path in SHIPPED.items():
        contract = compiled[path][name]
        artifact = {"abi": contract["abi"], "bytecode": "0x" + contract["evm"]["bytecode"]["object"]}
        texts[f"{name}.json"] = json.dumps(artifact, indent=1, sort_keys=True) + "\n"
    return texts


def as_an_upgrade(texts):
    """The `layout` of these sources' storage, and their `problems` as an upgrade from the recorded layout."""
    request = standard_input(texts, {"*": {"": ["ast"], "*": ["storageLayout", "evm.bytecode"]}})
    request["settings"]["optimizer"] = {"enabled": False}
    command = ["node", HERE / "upgrades.js"]
    done = subprocess.run(command, input=json.dumps(request), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


if __name__ == "__main__":
    upgrade = as_an_upgrade(sources([SHIPPED["TeamloreRewards"]]))
    if upgrade["problems"]:
        sys.exit("\n".join(["A deployed contract could not be upgraded to this one:", *upgrade["problems"]]))
    (HERE / "storage-layout.json").write_text(json.dumps(upgrade["layout"], indent=1) + "\n", "utf-8")
    for file, text in artifacts().items():
        (ARTIFACTS / file).write_text(text, "utf-8")
