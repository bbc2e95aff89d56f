"""Reads the public interface from the product. `make interface` adds what is new to interface.txt."""

import dataclasses
import enum
import inspect
import json
import re
import sys
import types
import typing
from contextlib import closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from docs.generate import commands_of
from teamlore import ErrorCode
from teamlore.contract.base import Arguments, Result
from teamlore.enrichment.providers import OTHER_KEY
from teamlore.formats.keepsake import passphrases
from teamlore.settings import Settings
from teamlore.store import store_keys
from teamlore.store.events import EventKind
from teamlore_api.app import create_app
from teamlore_api.refusals import STATUS
from teamlore_cli.main import build_app
from teamlore_mcp.tools import TOOLS
from teamlore_publisher.chain import abi
from teamlore_publisher.reports import Ending
from tests.compatibility import promises
from tests.wire import Wire

FILE = Path(__file__).with_name("interface.txt")
PACKAGES = ("teamlore", "teamlore.langgraph", "teamlore_rewards")
NOT_MADE_BY_CALLERS = ("Snapshots",)
# What `--json` prints, where that is a type which neither the SDK nor a route gives.
PRINTED = {
    "audit checkpoint": "teamlore.audit.documents:Checkpoint",
    "audit prove": "teamlore.audit.documents:Inclusion teamlore.audit.documents:Consistency",
    "audit verify": "teamlore.audit.results:Report teamlore.audit.results:Proved",
    "backup": "teamlore.backups.results:BackupResult",
    "doctor": "teamlore.contract.checks:Check",
    "move": "teamlore.backups.results:MoveResult",
    "restore": "teamlore.backups.results:RestoreResult",
    "rewards claim": "teamlore_publisher.claiming:Claim",
    "rewards status": "teamlore_cli.commands.rewards.status:Status",
    "store encrypt": "teamlore.backups.results:EncryptionResult",
    "store status": "teamlore.backups.results:EncryptionState",
}


def present():
    """The interface of the code as it is."""
    interface = {}
    for read in (_mcp, _routes, _commands, _settings, _words, _python, _forgiven, _contract):
        for subject, members in read():
            assert interface.setdefault(subject, members) == members, f"Two things are named {subject}"
    return interface


def _mcp():
    with TemporaryDirectory() as home, closing(Wire(env={"TEAMLORE_HOME": home})) as server:

        def listed(what, key):
            return server.reply_to(server.send(f"{what}/list"))["result"][key]

        operations = {tool.name: tool.operation for tool in TOOLS}
        for tool in server.tools():
            request, result = operations[tool["name"]].request, operations[tool["name"]].result
            links = {"(request)": {request.__name__}, "(result)": {result.__name__}}
            yield f"tool {tool['name']}", _fields(tool["inputSchema"], taken=True) | links
        for resource in listed("resources", "resources") + listed("resources/templates", "resourceTemplates"):
            yield f"resource {resource.get('uri') or resource['uriTemplate']}", {}
        for prompt in listed("prompts", "prompts"):
            arguments = {one["name"]: _traits(required=one.get("required")) for one in prompt["arguments"]}
            yield f"prompt {prompt['name']}", arguments


def _routes():
    document = create_app(None).openapi()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            members = {
                one["name"]: _kinds(one["schema"]) | _traits(one["in"], required=one["required"])
                for one in route.get("parameters", ())
            }
            bodies = {"(request)": route.get("requestBody", {}), "(result)": route["responses"]["200"]}
            for name, body in bodies.items():
                if schema := body.get("content", {}).get("application/json", {}).get("schema"):
                    members[name] = _kinds(schema)
            members["(callers)"] = {name for way in route.get("security", [["anyone"]]) for name in way}
            yield f"route {path} {method.upper()}", members
    for name, schema in document["components"]["schemas"].items():
        taken = schema.get("additionalProperties") is False
        yield f"{'request' if taken else 'result'} {name}", _fields(schema, taken=taken)


def _commands():
    root = typer.main.get_command(build_app())
    for name, command in [("teamlore", root), *commands_of(root, "teamlore")]:
        members, positions = {}, iter(range(1, len(command.params) + 1))
        for parameter in command.params:
            traits = _traits(required=parameter.required, many=parameter.multiple or parameter.nargs == -1)
            traits |= {kind for kind in _types(parameter.type_descriptor.annotation) if "=" in kind}
            if parameter.default:
                traits |= _default(parameter.default)
            if parameter.param_type_name == "argument":
                label = (parameter.metavar or parameter.name.upper()).strip("[].")
                members[label] = traits | {f"#{next(positions)}"}
            elif parameter.rich_help_panel:
                members.setdefault("(common)", set()).update(parameter.opts)
            else:
                flags = (*parameter.opts, *parameter.secondary_opts)
                members |= dict.fromkeys(flags, traits | {"switch" if parameter.is_flag else "value"})
        for place in PRINTED.get(name.removeprefix("teamlore "), "").split():
            module, kind = place.split(":")
            members.setdefault("(result)", set()).add(kind)
            yield from _results(getattr(import_module(module), kind))
        yield f"command {name}", members


def _settings():
    names = [f"TEAMLORE_{setting.name.upper()}" for setting in dataclasses.fields(Settings)]
    names += [store_keys.VARIABLE, OTHER_KEY, *passphrases.SECOND, *passphrases.NEW]
    yield "settings", {name: set() for name in names}


def _words():
    yield "error codes", {code.value: {f"http={STATUS[code]}"} for code in ErrorCode}
    yield "event kinds", {kind.value: set() for kind in EventKind}
    yield "publisher states", {ending.value: set() for ending in Ending}


def _python():
    for package in PACKAGES:
        for name in (module := import_module(package)).__all__:
            thing, subject = getattr(module, name), f"python {package}.{name}"
            if not callable(thing):
                yield subject, {"(value)": {repr(thing)}}
            elif not inspect.isclass(thing):
                yield subject, _signature(thing)
            else:
                yield from _class(thing, subject)


def _class(kind, subject):
    own = [base for base in kind.__mro__ if base.__module__.startswith("teamlore")]
    first_foreign = next(base for base in kind.__mro__ if base not in own)
    members = {"(is)": {first_foreign.__name__}}
    if issubclass(kind, BaseModel):
        members["(result)"] = {kind.__name__}
        yield from _results(kind)
    elif issubclass(kind, enum.Enum):
        members |= {member.name: set() for member in kind}
    elif kind.__name__ not in NOT_MADE_BY_CALLERS and inspect.isfunction(kind.__init__):
        members |= _signature(kind.__init__)
    yield subject, members
    for name, member in {name: member for base in own[::-1] for name, member in vars(base).items()}.items():
        if hasattr(first_foreign, name) or (name.startswith("_") and name not in ("__enter__", "__len__")):
            continue
        if isinstance(member, property):
            yield f"{subject}.{name}", {"(property)": _signature(member.fget)["(returns)"]}
        elif inspect.isroutine(member):
            yield f"{subject}.{name}", _signature(getattr(kind, name))


def _signature(function):
    signature = inspect.signature(function)
    members = {}
    for position, one in enumerate((p for p in signature.parameters.values() if p.name != "self"), 1):
        traits = _types(one.annotation) | (
            {"required"} if one.default is one.empty else _default(one.default)
        )
        members[one.name] = traits | ({f"#{position}"} if one.kind == one.POSITIONAL_OR_KEYWORD else set())
    if function.__name__ != "__init__":
        members["(returns)"] = {"|".join(sorted(_types(signature.return_annotation)))}
    return members


def _forgiven():
    """What is accepted without being in a schema, and the rule that ties Python's names to JSON's."""
    for kind in _descendants(Arguments):
        if names := [*kind.ignored, *kind.synonyms]:
            yield f"request {kind.__name__} also takes", {name: set() for name in names}
    fields = [field for kind in _descendants(Result) for field in kind.model_fields.items()]
    if all(field.alias in (None, to_camel(name)) for name, field in fields):
        yield "python results have their fields in snake_case", {}


def _contract():
    members = {}
    for entry in abi.artifact(abi.REWARDS).entries:
        if "name" in entry:
            traits = {f"returns=({','.join(abi.types(entry['outputs']))})"} if "outputs" in entry else set()
            traits |= {f"indexed=#{n}" for n, one in enumerate(entry["inputs"], 1) if one.get("indexed")}
            traits |= _traits(view=entry.get("stateMutability") in ("view", "pure"))
            members[f"{entry['type']} {entry['name']}({','.join(abi.types(entry['inputs']))})"] = traits
    yield f"contract {abi.REWARDS}", members


def _results(model):
    schema = model.model_json_schema(mode="serialization")
    for name, part in {model.__name__: schema, **schema.get("$defs", {})}.items():
        yield f"result {name}", _fields(part, taken=False)


def _fields(schema, *, taken, path=""):
    """A JSON object's members. Those of an object that has no name of its own follow as `outer.inner`."""
    members = {}
    for name, field in schema.get("properties", {}).items():
        needed, choices = name in schema.get("required", ()), field.get("anyOf", [field])
        traits = _kinds(field)
        if taken:
            limits = (choice.get(key) for choice in choices for key in ("maxLength", "maxItems", "maximum"))
            traits |= {f"max={limit:.0f}" for limit in limits if limit is not None}
            traits |= _traits(required=needed) | _default(field.get("default"))
        else:
            traits |= _traits(always=all(choice.get("type") != "null" for choice in choices))
        members[path + name] = traits
        members |= _fields(field.get("items", field), taken=taken, path=f"{path}{name}.")
    return members


def _kinds(schema):
    """The values that a JSON schema allows, other than null."""
    if "anyOf" in schema:
        return {kind for choice in schema["anyOf"] for kind in _kinds(choice)}
    if "$ref" in schema:
        return {schema["$ref"].rpartition("/")[2]}
    if "items" in schema:
        return {f"{kind}[]" for kind in _kinds(schema["items"])}
    if "enum" in schema or "const" in schema:
        return {f"={word}" for word in schema.get("enum") or [schema["const"]]}
    return {schema.get("type", "any")} - {"null"}


def _types(annotation):
    """The values that a Python annotation allows, in words that no version of Python changes."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return {kind for part in parts for kind in _types(part)}
    if origin is typing.Literal:
        return {f"={word}" for word in parts}
    if isinstance(annotation, enum.EnumType):
        return {f"={member.value}" for member in annotation}
    if len(parts) == 1:
        return {f"{origin.__name__}[{kind}]" for kind in _types(parts[0])}
    if parts:
        flat = [inner for part in parts for inner in (part if isinstance(part, list) else [part])]
        return {f"{origin.__name__}[{','.join('|'.join(sorted(_types(part))) for part in flat)}]"}
    if annotation in (None, type(None)):
        return {"None"}
    return {
        re.sub(r"\s", "", getattr(annotation, "__name__", None) or str(annotation).removeprefix("typing."))
    }


def _default(value):
    return {f"default={json.dumps(value)}"} if isinstance(value, str | int | float) and value != "" else set()


def _traits(*given, **if_true):
    return {*given, *(name for name, holds in if_true.items() if holds)}


def _descendants(kind):
    return [found for child in kind.__subclasses__() for found in (child, *_descendants(child))]


def add_to(file, interface):
    """Returns the promises that are broken. Only if there are none is the file written."""
    breaches = (
        promises.broken(promises.from_text(file.read_text("utf-8")), interface) if file.exists() else []
    )
    if not breaches:
        file.write_text(promises.to_text(interface), "utf-8", newline="\n")
    return breaches


if __name__ == "__main__":
    if breaches := add_to(FILE, present()):
        sys.exit("\n".join(["Nothing was added, because these promises are broken:", *breaches]))
