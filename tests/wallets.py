"""Wallets' keys, as `tests.chains` derives them from a name."""

from tests.chains import private_key


def account_of(name):
    from eth_account import Account

    return Account.from_key(private_key(name))


def address_of(name):
    return account_of(name).address


def signed(message, name="payee"):
    """The body that proves an address, as personal_sign gives it."""
    from eth_account.messages import encode_defunct

    signature = account_of(name).sign_message(encode_defunct(text=message)).signature
    return {"message": message, "signature": signature.to_0x_hex()}
