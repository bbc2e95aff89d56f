"""The chain packages leave a process as safe as they found it, and a missing extra is explained."""

import subprocess
import sys
from contextlib import closing

import pytest
from language_model import LanguageModel

import teamlore
from teamlore.extras import missing_extra

_THEN_DEEP_JSON = """
import sys
limit = sys.getrecursionlimit()
{use}
assert "py_ecc" in sys.modules and sys.getrecursionlimit() == limit

from teamlore_rewards import recompute
recompute([b"[" * 1_000_000])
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


@pytest.mark.parametrize("package", ["openai", "anthropic"])
def test_without_the_llm_extra_enrich_says_how_to_add_it_and_recall_goes_on(
    package, monkeypatch, memory_of, refusal
):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.setenv("TEAMLORE_LLM", f"{package}:small")
    with closing(LanguageModel()) as llm:
        monkeypatch.setenv("TEAMLORE_LLM_URL", llm.url)
        with teamlore.Admin() as admin:
            assert 'pip install ".[llm]"' in refusal(admin.enrich).message
        memory = memory_of("planner")
        for word in ("warm", "cold"):
            memory.add(f"The cache is {word}.")
        result = memory.recall("cache", max_items=1, rerank=True)
    assert result.items
    assert 'pip install ".[llm]"' in " ".join(result.notes)


def test_the_advice_fits_an_installation_by_pipx(tmp_path, monkeypatch):
    (tmp_path / "pipx_metadata.json").write_text("{}")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))

    assert missing_extra("audit", "It is missing.").message.endswith('pipx install --force ".[audit]"')
