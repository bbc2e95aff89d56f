"""npm's @openzeppelin/merkle-tree, for the tests and the benchmark to compare with."""

import json
import shutil
import subprocess

from tests.chains import CONTRACTS
from tests.services import ServiceMissingError

_SCRIPT = """
const { StandardMerkleTree } = require("@openzeppelin/merkle-tree");
const { trees, proofs } = JSON.parse(require("fs").readFileSync(0, "utf8"));
process.stdout.write(JSON.stringify(trees.map((values) => {
  const began = performance.now();
  const tree = StandardMerkleTree.of(values, ["address", "uint256"]);
  const seconds = (performance.now() - began) / 1000;
  return { root: tree.root, seconds, proofs: proofs ? values.map((_, index) => tree.getProof(index)) : [] };
})));
"""


def their_trees(all_totals, *, proofs=True):
    """For each mapping of totals: its root, each account's proof in order, and the seconds to build it."""
    node = shutil.which("node")
    if not (node and (CONTRACTS / "node_modules/@openzeppelin/merkle-tree").is_dir()):
        raise ServiceMissingError("@openzeppelin/merkle-tree (run `npm ci --ignore-scripts` in contracts/)")
    trees = [[[address, str(total)] for address, total in totals.items()] for totals in all_totals]
    given = json.dumps({"trees": trees, "proofs": proofs})
    done = subprocess.run(
        [node, "-e", _SCRIPT], cwd=CONTRACTS, input=given, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)
