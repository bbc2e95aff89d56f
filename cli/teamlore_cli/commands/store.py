"""`teamlore store`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import show, show_json, show_notes
from teamlore_cli.prompts import given_secret

if TYPE_CHECKING:
    from teamlore.backups.results import EncryptionResult, EncryptionState

GROUP = typer.Typer(help="Encrypt the local store, and look after its key.\n\nExample: teamlore store status")

File = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="An encrypted backup. Default: the store.")
]

_PLACES = {
    "keychain": "is in the keychain",
    "environment": "is in TEAMLORE_STORE_KEY",
    None: "is not at hand. Unlock the keychain, set TEAMLORE_STORE_KEY, or run: teamlore store unlock",
}


@subcommand(GROUP, "status")
def status(common: Common) -> None:
    """Say whether the store is encrypted, and where its key is.

    Example: teamlore store status
    """
    from teamlore.backups import encryption

    _report_state(common, encryption.encryption_state(common.whole_store()))


@subcommand(GROUP, "encrypt")
def encrypt(common: Common) -> None:
    """Encrypt the store, with a new key in the keychain or the one in TEAMLORE_STORE_KEY.

    Example: teamlore store encrypt
    """
    from teamlore.backups import encryption

    _report(common, encryption.encrypt(common.whole_store()))


@subcommand(GROUP, "decrypt")
def decrypt(common: Common) -> None:
    """Make the store a plain SQLite file again.

    Example: teamlore store decrypt
    """
    from teamlore.backups import encryption

    _report(common, encryption.decrypt(common.whole_store()))


@subcommand(GROUP, "key")
def key(common: Common, file: File = None) -> None:
    """Print the recovery key, which opens the store and its backups on any machine.

    Example: teamlore store key
    """
    from teamlore.backups import encryption

    found = encryption.recovery_key(common.whole_store(), file)
    return show_json({"recoveryKey": found}) if common.as_json else show(found)


@subcommand(GROUP, "unlock")
def unlock(common: Common, file: File = None) -> None:
    """Put a recovery key in this machine's keychain. It is asked for, or read from standard input.

    Example: teamlore store unlock
    """
    from teamlore.backups import encryption

    settings = common.whole_store()
    _report_state(common, encryption.unlock(settings, file, given_secret("Recovery key")))


def _report_state(common: Common, state: "EncryptionState") -> None:
    return show_json(state.to_dict()) if common.as_json else show(_sentence(state, "is"))


def _report(common: Common, result: "EncryptionResult") -> None:
    if common.as_json:
        return show_json(result.to_dict())
    show(_sentence(result, "is now" if result.changed else "was already"))
    if result.recovery_key:
        show(
            "",
            f"  Recovery key: {result.recovery_key}",
            "",
            "Keep it away from this machine. If the keychain is lost, nothing else opens the store "
            "or its backups.",
        )
    return show_notes(result.notes)


def _sentence(state: "EncryptionState", verb: str) -> str:
    if not state.encrypted:
        return f"{state.file} {verb} unencrypted."
    return f"{state.file} {verb} encrypted. Its key ({state.key_id}) {_PLACES[state.key_in]}."
