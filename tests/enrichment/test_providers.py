"""Where text and keys go. A provider's own address is only ever worked out here, and never called."""

from contextlib import closing

import pytest
from language_model import LanguageModel, Raw

from teamlore.enrichment.asking import ModelError, ask
from teamlore.enrichment.providers import endpoint_of
from teamlore.settings import Settings, load_settings

KEYS = {"OPENAI_API_KEY": "for-openai", "ANTHROPIC_API_KEY": "for-anthropic", "GEMINI_API_KEY": "for-gemini"}


@pytest.fixture
def keys(monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)


def asked(seconds=20):
    return ask(endpoint_of(load_settings()), "A task.", {"text": "Some text."}, seconds=seconds)


@pytest.mark.parametrize(
    ("provider", "path", "credentials"),
    [
        ("ollama", "/v1/chat/completions", {}),
        ("openai", "/v1/chat/completions", {"authorization": "Bearer for-openai"}),
        ("gemini", "/v1/chat/completions", {"authorization": "Bearer for-gemini"}),
        ("anthropic", "/v1/messages", {"x-api-key": "for-anthropic"}),
    ],
)
def test_each_provider_gets_its_own_key_and_nothing_from_the_clients_variables(
    llm, keys, monkeypatch, provider, path, credentials
):
    monkeypatch.setenv("TEAMLORE_LLM", f"{provider}:small:3b")
    with closing(LanguageModel()) as other:
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
            monkeypatch.setenv(name, "for-others")
        for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
            monkeypatch.setenv(name, "Authorization: for-others\nX-Gateway: for-others")
        assert asked() == {"tags": ["noted"]}
    [call] = llm.calls
    assert (call.path, call.body["model"], other.calls) == (path, "small:3b", [])
    assert {name: value for name, value in call.headers.items() if "for-" in value} == credentials


@pytest.mark.parametrize(
    ("setting", "url", "where", "key"),
    [
        ("openai:m", None, "https://api.openai.com", "for-openai"),
        ("Anthropic: m", None, "https://api.anthropic.com", "for-anthropic"),
        ("gemini:m", None, "https://generativelanguage.googleapis.com", "for-gemini"),
        ("ollama:m", None, "http://127.0.0.1:11434", None),
        ("openai:m", "https://api.openai.com/v1/", "https://api.openai.com", "for-openai"),
        ("openai:m", "http://api.openai.com/v1", "http://api.openai.com", "its-own"),
        ("openai:m", "https://api.anthropic.com/v1", "https://api.anthropic.com", "its-own"),
        ("anthropic:m", "https://gateway.example/secret", "https://gateway.example", "its-own"),
    ],
)
def test_a_providers_key_stays_with_it(home, keys, monkeypatch, setting, url, where, key):
    settings = Settings(home, llm=setting, llm_url=url)
    assert endpoint_of(settings).key == (None if key == "its-own" else key)
    monkeypatch.setenv("TEAMLORE_LLM_KEY", "its-own")
    endpoint = endpoint_of(settings)
    assert (endpoint.where, endpoint.key) == (where, key)
    assert "for-" not in repr(endpoint)
    assert "secret" not in repr(endpoint)


@pytest.mark.parametrize(
    ("setting", "url", "words"),
    [
        ("llama3", None, "provider:model"),
        ("mistral:large", None, "ollama, openai, anthropic, gemini"),
        ("ollama:", None, "provider:model"),
        ("openai:sk-" + "a1" * 20, None, "provider:model"),
        ("openai:m", None, "set OPENAI_API_KEY"),
        ("ollama:m", "localhost:11434", "TEAMLORE_LLM_URL must be"),
        ("ollama:m", "https://me:a1a1@gateway.example", "TEAMLORE_LLM_URL must be"),
    ],
)
def test_a_bad_setting_is_named(home, refusal, setting, url, words):
    error = refusal(endpoint_of, Settings(home, llm=setting, llm_url=url))
    assert error.code == "VALIDATION"
    assert words in error.message
    assert "a1a1" not in error.message


def test_it_is_off_by_default_and_no_file_in_a_project_turns_it_on(
    llm, tmp_path, monkeypatch, enrich, refusal
):
    monkeypatch.delenv("TEAMLORE_LLM")
    monkeypatch.chdir(tmp_path)
    for name in ("config.toml", "teamlore.toml", ".teamlore.toml"):
        (tmp_path / name).write_text('llm = "ollama:m"')
    (tmp_path / ".env").write_text("TEAMLORE_LLM=ollama:m")
    assert "Set TEAMLORE_LLM" in refusal(enrich).message
    assert llm.calls == []


def test_a_clients_configuration_is_not_given_the_setting():
    assert not [name for name in load_settings().to_environment() if "LLM" in name]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_each_failure_is_named_and_quotes_nothing(llm, monkeypatch, provider):
    monkeypatch.setenv("TEAMLORE_LLM", f"{provider}:m")
    echo = b'{"error": {"message": "zebra"}}'
    with closing(LanguageModel()) as other:
        for reply, words, lasting in [
            (Raw(401, echo), "HTTP 401", True),
            (Raw(404, echo), "not found", True),
            (Raw(429, echo), "rate limit", False),
            (Raw(500, echo), "HTTP 500", False),
            (Raw(307, headers={"Location": other.url + "/v1/messages"}), "redirect", True),
            (Raw(None), "broke the connection", False),
            (Raw(body=b"<html>zebra", headers={"Content-Type": "text/html"}), "protocol", False),
            (Raw(body=b'{"choices": [], "content": 3}'), "protocol", False),
            (Raw(body=b"[" * 100_000), "protocol", False),
            (Raw(body=b" " * 2**21), "megabyte", False),
            ("Sorry, zebra.", "in the form", False),
            ('{"a":' * 5_000, "in the form", False),
            (Raw(trickle=True), "within 0.3 seconds", False),
        ]:
            llm.about = lambda data, reply=reply: reply
            with pytest.raises(ModelError, match=words) as failure:
                asked(0.3 if "within" in words else 20)
            assert failure.value.lasting == lasting
            assert "zebra" not in str(failure.value)
        assert other.calls == []


def test_the_answer_is_found_among_a_models_chatter(llm):
    llm.about = lambda data: '<think>{"tags": 1}</think>Sure {thing}!\n```json\n{"tags": ["a"]}\n```\nMore?'
    assert asked() == {"tags": ["a"]}
