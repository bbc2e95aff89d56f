"""The chain packages leave a process as safe as they found it."""

import subprocess
import sys

import pytest

_THEN_DEEP_JSON = """
import sys
limit = sys.getrecursionlimit()
{use}
assert "py_ecc" in sys.modules and sys.getrecursionlimit() == limit

from teamlore_rewards import Replay
Replay().apply(b"[" * 1_000_000)
"""


@pytest.mark.parametrize(
    "use",
    [
        "from teamlore.ledger.wallets import recovery; recovery()('text', '0x' + '11' * 64 + '1b')",
        "from teamlore_publisher.chain import embedded; embedded().block('latest')",
    ],
)
def test_deep_json_is_refused_and_does_not_kill_the_process(use):
    script = _THEN_DEEP_JSON.format(use=use)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "RewardsError: The inputs are not a whole" in done.stderr.splitlines()[-1]
