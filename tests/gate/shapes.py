"""Checks a request against botocore's model of Glue: members, types, lengths, ranges, patterns and enums."""

import functools
import re

import botocore.session
from refusal import Refusal

MODEL = botocore.session.get_session().get_service_model("glue")
TYPES = {
    "structure": (dict,),
    "map": (dict,),
    "list": (list,),
    "string": (str,),
    "blob": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "double": (int, float),
    "timestamp": (int, float),
}
BITS = {"integer": 31, "long": 63}


@functools.cache
def compiled(pattern):
    # The model spells the supplementary planes as Java does, in surrogate pairs.
    return re.compile(pattern.replace(r"\uD800\uDC00-\uDBFF\uDFFF", r"\U00010000-\U0010FFFF"))


def require(holds, path, constraint):
    if not holds:
        raise Refusal("ValidationException", f"Value at '{path}' failed to satisfy constraint: {constraint}")


def check(shape, value, path):
    kind, rules = shape.type_name, shape.metadata
    require(type(value) in TYPES[kind], path, f"must be a {kind}")
    size = len(value) if isinstance(value, str | list | dict) else value
    require(rules.get("min", size) <= size <= rules.get("max", size), path, "length or value out of range")
    if kind == "structure":
        for name in shape.required_members:
            require(name in value, f"{path}.{name}", "must not be null")
        for name, member in value.items():
            require(name in shape.members, f"{path}.{name}", "no such member")
            check(shape.members[name], member, f"{path}.{name}")
    elif kind == "list":
        for item in value:
            check(shape.member, item, path)
    elif kind == "map":
        for key, item in value.items():
            check(shape.key, key, f"{path}.key")
            check(shape.value, item, f"{path}.value")
    elif kind in BITS:
        require(-(2 ** BITS[kind]) <= value < 2 ** BITS[kind], path, "too large")
    elif "enum" in rules:
        require(value in rules["enum"], path, f"must be one of {rules['enum']}")
    elif "pattern" in rules:
        require(compiled(rules["pattern"]).fullmatch(value), path, "must match the pattern")


def check_request(operation, request):
    check(MODEL.operation_model(operation).input_shape, request, operation)
