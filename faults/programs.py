"""What the product's processes run. Each takes its arguments, and returns an exit code."""

import json
import sys

from teamlore import Admin, Memory, TeamloreError
from teamlore.health import check_store
from teamlore.settings import load_settings
from teamlore_cli.main import run


def teamlore(arguments: list[str]) -> int:
    return run(arguments)


def sdk(_: list[str]) -> int:
    """One `Memory`, which answers each line of input with a line. Any exception but a refusal ends it."""
    memory = Memory()
    for line in sys.stdin:
        operation, arguments = json.loads(line)
        try:
            whole = operation == "export" and not arguments
            reply = memory.export().to_dict() if whole else memory.call(operation, arguments)
        except TeamloreError as error:
            reply = error.to_dict()
        print(json.dumps(reply), flush=True)
    memory.close()
    return 0


def doctor_of_the_store(_: list[str]) -> int:
    """The doctor's first check without its others, which take seconds."""
    print(check_store(load_settings()).to_json())
    return 0


def enrol(arguments: list[str]) -> int:
    workspace, address, key = arguments
    with Admin(workspace=workspace) as admin:
        admin.enrol()
        admin.set_payout_address(address)
        admin.set_provider_key("openrouter", key)
    return 0


def make_person(arguments: list[str]) -> int:
    email, password = arguments
    with Admin() as admin:
        admin.create_person(email, password=password)
    return 0
