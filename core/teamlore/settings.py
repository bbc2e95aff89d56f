"""Settings: flags, then the environment, then `config.toml` in the home folder."""

import difflib
import logging
import os
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

from platformdirs import user_data_path

from teamlore.durable import replacing
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.origins import origin_of

DEFAULT_WORKSPACE = "default"
CONFIG_FILE = "config.toml"
DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 4000
_SQLITE = "sqlite:///"
_NUMBERS = (
    *("reward_memory_rate", "reward_memory_daily", "reward_spend_rate", "reward_spend_daily"),
    *("reward_cap_basis_points", "reward_period_seconds", "reward_carry_days", "reward_max_age_days"),
    "chain_confirmations",
)
_SERVER = (
    *("public_url", "allowed_hosts", "trusted_proxies", "redis_url"),
    *(
        "rate_limit_sign_in",
        "rate_limit_address",
        "rate_limit_writes",
        "rate_limit_bulk",
        "rate_limit_public",
    ),
    *("secret_key", "openrouter_url", "rpc_url", "contract_address", *_NUMBERS),
    *("arweave_gateways", "turbo_upload_url", "turbo_payment_url"),
    *("llm", "llm_url"),
)
_NEVER_IN_A_FILE = ("keystore_password", "private_key", "passphrase", "new_passphrase")
_NOT_FOR_CLIENTS = (*_SERVER, *_NEVER_IN_A_FILE, "chain_id", "keystore")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """Each field is also `TEAMLORE_<FIELD>`. None is unset.

    All but `home` and those that unlock a wallet or snapshots are also keys of the config file.
    """

    home: Path
    database_url: str | None = field(default=None, repr=False)
    workspace: str | None = None
    project: str | None = None
    agent: str | None = None
    api_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    api_timeout: float | None = None
    embedding_model: str | None = None
    ranking_weights: Path | None = None
    public_url: str | None = None
    allowed_hosts: str | None = None
    trusted_proxies: str | None = None
    redis_url: str | None = field(default=None, repr=False)
    rate_limit_sign_in: str | None = None
    rate_limit_address: str | None = None
    rate_limit_writes: str | None = None
    rate_limit_bulk: str | None = None
    rate_limit_public: str | None = None
    reward_memory_rate: str | None = None
    reward_memory_daily: str | None = None
    reward_spend_rate: str | None = None
    reward_spend_daily: str | None = None
    reward_cap_basis_points: str | None = None
    reward_period_seconds: str | None = None
    reward_carry_days: str | None = None
    reward_max_age_days: str | None = None
    secret_key: str | None = field(default=None, repr=False)
    openrouter_url: str | None = None
    rpc_url: str | None = field(default=None, repr=False)
    chain_id: int | None = None
    contract_address: str | None = None
    chain_confirmations: str | None = None
    keystore: Path | None = None
    keystore_password: str | None = field(default=None, repr=False)
    private_key: str | None = field(default=None, repr=False)
    passphrase: str | None = field(default=None, repr=False)
    new_passphrase: str | None = field(default=None, repr=False)
    arweave_gateways: str | None = None
    turbo_upload_url: str | None = None
    turbo_payment_url: str | None = None
    llm: str | None = None
    llm_url: str | None = field(default=None, repr=False)

    @property
    def store_url(self) -> str:
        """The database that holds the local store."""
        return self.database_url or f"{_SQLITE}{self.home / 'teamlore.db'}"

    @property
    def has_store(self) -> bool:
        """False if the local store is a file that opening it would make."""
        url = self.store_url
        return not url.startswith(_SQLITE) or Path(url.removeprefix(_SQLITE)).exists()

    @property
    def site(self) -> str:
        """Where people reach the server, for the links that they are given."""
        url = (self.public_url or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}").rstrip("/")
        if origin_of(url) is None:
            raise TeamloreError(
                ErrorCode.VALIDATION,
                "TEAMLORE_PUBLIC_URL must be a scheme and a host alone, such as https://memory.example.",
            )
        return url

    def to_environment(self) -> dict[str, str]:
        """The variables that give another client these settings."""
        values = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        values = {name: value for name, value in values.items() if name not in _NOT_FOR_CLIENTS}
        if self.home == _default_home():
            del values["home"]
        return {_variable(name): str(value) for name, value in values.items() if value is not None}


def load_settings(**flags: str | os.PathLike[str] | None) -> Settings:
    """Settle each setting. A flag that is None or empty was not given."""

    def given(name: str) -> str | None:
        return os.fspath(flags.get(name) or "").strip() or os.environ.get(_variable(name), "").strip() or None

    home = _absolute(chosen) if (chosen := given("home")) else _default_home()
    config = _read_config(home / CONFIG_FILE)

    def setting(name: str) -> str | None:
        return given(name) or config.get(name, "").strip() or None

    # Paths are made absolute here, because a server that a client starts has another working folder.
    url, model, weights = setting("database_url"), setting("embedding_model"), setting("ranking_weights")
    if url and url.startswith(_SQLITE) and (file := url.removeprefix(_SQLITE)) not in ("", ":memory:"):
        url = f"{_SQLITE}{_absolute(file)}"
    if model and model.lower() != "none" and _absolute(model).is_dir():
        model = str(_absolute(model))
    return Settings(
        home=home,
        database_url=url,
        # A key has its own workspace, which the file's default must not contradict.
        workspace=given("workspace") if given("api_key") else setting("workspace"),
        project=setting("project"),
        agent=setting("agent"),
        api_url=setting("api_url"),
        api_key=setting("api_key"),
        api_timeout=_seconds(setting("api_timeout")),
        embedding_model=model,
        ranking_weights=_absolute(weights) if weights else None,
        chain_id=whole_number("chain_id", setting("chain_id"), 1, 2**63 - 1),
        keystore=_absolute(keystore) if (keystore := setting("keystore")) else None,
        # Not stripped: a password may end in a space.
        keystore_password=os.environ.get(_variable("keystore_password")) or None,
        private_key=given("private_key"),
        passphrase=os.environ.get(_variable("passphrase")) or None,
        new_passphrase=os.environ.get(_variable("new_passphrase")) or None,
        **{name: setting(name) for name in _SERVER},
    )


def whole_number(name: str, text: str | None, least: int, most: int) -> int | None:
    """The value of a setting that counts something, or None if it is unset."""
    if text is None:
        return None
    if text.isascii() and text.isdigit() and len(text) < 30 and least <= int(text) <= most:
        return int(text)
    raise TeamloreError(
        ErrorCode.VALIDATION, f"{_variable(name)} must be a whole number from {least:,} to {most:,}."
    )


def saved_setting(home: Path, name: str) -> str | None:
    """What the config file alone says."""
    return _read_config(home / CONFIG_FILE).get(name)


def save_setting(home: Path, name: str, value: str | None) -> Path:
    """Write or remove one key of the config file, keeping the rest and its comments."""
    import tomlkit

    path = home / CONFIG_FILE
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    if value is None:
        document.pop(name, None)
    else:
        document[name] = value
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path.resolve(), private=True) as draft:
        draft.write_text(tomlkit.dumps(document), "utf-8")
    return path


def _read_config(path: Path) -> dict[str, str]:
    try:
        config = tomllib.loads(path.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise TeamloreError(ErrorCode.VALIDATION, f"{path} cannot be read: {error}. Correct it.") from None
    known = [setting.name for setting in fields(Settings) if setting.name != "home"]
    for name, value in config.items():
        if name in _NEVER_IN_A_FILE:
            _log.warning("%s in %s is ignored. Remove it, and set %s.", name, path, _variable(name))
        elif name not in known:
            nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
            # Not an error: a later release that shares this home may have written it.
            _log.warning("%s has an unknown setting %a. The nearest is '%s'.", path, name, nearest)
        elif not isinstance(value, str) and name not in ("api_timeout", "chain_id", *_NUMBERS):
            raise TeamloreError(ErrorCode.VALIDATION, f"In {path}, {name} must be a string in quotes.")
    return {name: str(value) for name, value in config.items()}


def _seconds(text: str | None) -> float | None:
    if text is None:
        return None
    with suppress(ValueError):
        if 0 < float(text) <= 3600:
            return float(text)
    raise TeamloreError(
        ErrorCode.VALIDATION, "TEAMLORE_API_TIMEOUT must be seconds, above 0 and at most 3600."
    )


def _variable(name: str) -> str:
    return f"TEAMLORE_{name.upper()}"


def _default_home() -> Path:
    return user_data_path("teamlore", appauthor=False)


def _absolute(path: str) -> Path:
    return Path(path).expanduser().absolute()
