"""The parts of the public surface that need no server, in the form that `compare.breaks` takes."""

import ast
import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from tests.compat import internals
from tests.compat.compare import ANY, REQUIRED

ROOT = Path(__file__).parents[2]
CLASSES = ("kingclaw:Client", "services.agents.context:ToolContext")  # pinned with their members
_VARIABLE = re.compile(r"(KINGCLAW|OPENAI|DISCORD|DATABASE)_[A-Z_]+")
_NOT_A_VARIABLE = "KINGCLAW_EVENTS"  # the JetStream stream


def commands(command=None, name="kingclaw"):
    command = command or internals.command_tree()
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    # A user never types an argument's name, so it goes by its place.
    places = {f"argument {number}": each for number, each in enumerate(arguments, 1)}
    flags = {flag: each for each in options for flag in (*each.opts, *each.secondary_opts)}
    described = {key: _takes(each) for key, each in (places | flags).items()}
    found = {name: described | {REQUIRED: [key for key, each in (places | flags).items() if each.required]}}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def _takes(parameter):
    if getattr(parameter, "is_flag", False):
        return ["no value"]
    return ["a value", "several"] if parameter.multiple or parameter.nargs == -1 else ["a value"]


def shape(schema, *, is_input, definitions=None):
    """A JSON Schema's types, fields and values, without its prose or the names of its classes."""
    definitions = schema.get("$defs", {}) if definitions is None else definitions

    def inner(part):
        return shape(part, is_input=is_input, definitions=definitions)

    if "$ref" in schema:
        return inner(definitions[schema["$ref"].rpartition("/")[2]])
    if "anyOf" in schema:
        return _union([inner(each) for each in schema["anyOf"]])
    if "enum" in schema or "const" in schema:
        values = schema["enum"] if "enum" in schema else [schema["const"]]
        return _union([{"null": ANY} if each is None else {_TYPES[type(each)]: [each]} for each in values])
    match schema.get("type"):
        case None:
            return ANY
        case "object" if "properties" in schema:
            fields = {name: inner(each) for name, each in schema["properties"].items()}
            return {"object": fields | ({REQUIRED: sorted(schema.get("required", []))} if is_input else {})}
        case "object":
            return {"map": inner(schema.get("additionalProperties") or {})}
        case "array" if "prefixItems" in schema:
            return {"array": _union([inner(each) for each in schema["prefixItems"]])}
        case "array":
            return {"array": inner(schema.get("items") or {})}
        case kind:
            return {kind: ANY}


_TYPES = {str: "string", int: "integer", bool: "boolean"}


def _union(shapes):
    if ANY in shapes:
        return ANY
    if all(isinstance(each, list) for each in shapes):
        return sorted({value for each in shapes for value in each})
    keys = dict.fromkeys(key for each in shapes for key in each)
    return {key: _union([each[key] for each in shapes if key in each]) for key in keys}


def subjects():
    command = [sys.executable, "-m", "kingclaw", "schemas"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {
        subject: {part: shape(schema, is_input=part == "request") for part, schema in parts.items()}
        for subject, parts in printed.items()
    }


def deliverables():
    types = internals.deliverable_types()
    return {name: shape(msgspec.json.schema(kind), is_input=False) for name, kind in types.items()}


def tools():
    types = internals.built_in_tools()
    return {name: shape(msgspec.json.schema(kind), is_input=True) for name, kind in types.items()}


def defaults():
    with tempfile.TemporaryDirectory() as home:
        company = internals.company_of(home)
    return {"roles": sorted(company.roles), "orders": sorted(company.orders), "jobs": sorted(company.jobs)}


def variables():
    """Those that the code names. A tuple that only lists them does not show that one is read."""
    found = set()
    for path in (path for package in ("kingclaw", "services") for path in (ROOT / package).rglob("*.py")):
        tree = ast.parse(path.read_bytes())
        listings = [node.value for node in tree.body if isinstance(node, ast.Assign)]
        listed = {each for value in listings if isinstance(value, ast.Tuple) for each in value.elts}
        constants = (n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in listed)
        found |= {value for value in constants if isinstance(value, str) and _VARIABLE.fullmatch(value)}
    return sorted(found - {_NOT_A_VARIABLE})


PARTS = {part.__name__: part for part in (commands, subjects, deliverables, tools, defaults, variables)}


def public_names():
    """By module: what `proto` defines, what `kingclaw` exports, and what the manual imports."""
    import kingclaw
    import proto
    from kingclaw import errors, sdk

    found = {"kingclaw": {"__all__", *kingclaw.__all__}}
    found["kingclaw.sdk"] = {*sdk.__all__}
    found["kingclaw.errors"] = {name for name in _defined_in(errors) if name[0].isupper()}
    for module in pkgutil.walk_packages(proto.__path__, "proto."):
        found[module.name] = _defined_in(importlib.import_module(module.name))
    for page in ("developer/extending.md", "developer/api.md"):
        for code in examples(page, "python"):
            for node in ast.walk(ast.parse(code)):
                if (
                    isinstance(node, ast.ImportFrom)
                    and node.module.split(".")[0] not in sys.stdlib_module_names
                ):
                    found.setdefault(node.module, set()).update(each.name for each in node.names)
    return {module: sorted(names) for module, names in found.items()}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def _defined_in(module):
    names = set()
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            stored = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
            names |= {each.id for each in stored if hasattr(module, each.id)}
    return {name for name in names if not name.startswith("_")}


def python(names):
    """Those of `names` that can be imported. One that has moved passes if its old module still gives it."""
    found = {}
    for path, wanted in names.items():
        try:
            module = importlib.import_module(path)
        except ModuleNotFoundError:
            continue
        found[path] = {n: _describe(path, n, getattr(module, n)) for n in wanted if hasattr(module, n)}
    return found


def _describe(module, name, value):
    if f"{module}:{name}" in CLASSES:
        return members(value)
    if name == "__all__":
        return sorted(value)
    return value if module == "proto.subjects" and isinstance(value, str) else {}


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    values = {name: getattr(kind, name, None) for name in {*dir(kind), *fields} if not name.startswith("_")}
    return {name: _parameters(value) if inspect.isroutine(value) else {} for name, value in values.items()}


def _parameters(function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "async": inspect.iscoroutinefunction(function),
        "by place": [f"{n} {each.name}" for n, each in enumerate(named, 1) if each.kind != each.KEYWORD_ONLY],
        "by name": [each.name for each in named if each.kind != each.POSITIONAL_ONLY],
        REQUIRED: [each.name for each in named if each.default is each.empty],
    }
