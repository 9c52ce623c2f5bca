"""Checks a row's schema, and makes its validator."""

import functools
import json
from urllib.parse import unquote

import jsonschema_rs

from ..definition import Unusable
from ..json_values import Json, stored

# A schema that has none of these accepts any answer.
_KEYWORDS = frozenset(
    """$ref $dynamicRef type enum const allOf anyOf oneOf not if properties patternProperties additionalProperties
    unevaluatedProperties propertyNames required dependencies dependentRequired dependentSchemas minProperties
    maxProperties items prefixItems unevaluatedItems contains uniqueItems minItems maxItems pattern minLength maxLength
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf $schema""".split()
)
_WRAPPED_IN = ("json_schema", "format", "function", "schema", "parameters", "input_schema")


@functools.lru_cache(16)  # A group's items share their schema, and checking one takes longer than using it.
def validator_of(schema_json: str) -> jsonschema_rs.Validator:
    """Raises Unusable, so that a bad row is bad for every answer."""
    schema = _unwrapped(json.loads(schema_json))
    if not isinstance(schema, dict | bool) or (isinstance(schema, dict) and schema and _KEYWORDS.isdisjoint(schema)):
        raise Unusable("the schema must be a JSON Schema, as an object or as JSON text, with a keyword such as type")
    try:
        validator = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except jsonschema_rs.ValidationError as error:
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
            remedy = "Nothing is fetched, so copy that into $defs"
            raise Unusable(f"the schema refers to something that is not in it. {remedy}: {error.message}") from None
        padded = ". Parquet pads objects with nulls, so store schemas as JSON text" if error.instance is None else ""
        raise Unusable(f"the schema is not valid at {path_of(error)}: {error.message}{padded}") from None
    _check_for_a_loop(schema, schema, ())
    return validator


def path_of(error: jsonschema_rs.ValidationError) -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)


def _unwrapped(schema: Json) -> Json:
    """Takes the schema out of a response format or a tool's definition, as OpenAI's and Anthropic's APIs have them."""
    if isinstance(schema, dict) and _KEYWORDS.intersection(schema) <= {"type", "$schema"}:
        is_a_wrapper = "name" in schema or schema.get("type") in (None, "json_schema", "function")
        for key in _WRAPPED_IN if is_a_wrapper else ():
            if isinstance(schema.get(key), dict if key == "format" else dict | str):
                return _unwrapped(stored(schema[key], "the schema"))
    return schema


def _check_for_a_loop(part: Json, root: Json, references: tuple[str, ...]) -> None:
    """Follows the references that apply to the whole answer. The validator would take a loop of them for `true`."""
    if not isinstance(part, dict):
        return
    for key in ("allOf", "anyOf", "oneOf"):
        for inner in listed if isinstance(listed := part.get(key), list) else ():
            _check_for_a_loop(inner, root, references)
    if isinstance(reference := part.get("$ref"), str) and reference[:2] in ("#", "#/"):
        if reference in references:
            raise Unusable("the schema refers to itself without end")
        target = root
        for key in unquote(reference).split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        _check_for_a_loop(target, root, (*references, reference))
