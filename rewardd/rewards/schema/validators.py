"""Checks a row's schema, and makes its validator."""

from __future__ import annotations

from collections.abc import Iterator

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY  # It holds the drafts' own schemas, and fetches nothing.
from referencing import Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import Schema, specification_with

from ..definition import Unusable
from ..json_values import Json, comparable


def validator_of(schema: Json) -> Validator:
    if not isinstance(schema, dict | bool) or (
        isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str)
    ):
        raise Unusable("the schema must be a JSON Schema, as an object or as JSON text")
    draft = validators.validator_for(schema, Draft202012Validator)
    try:
        draft.check_schema(schema)  # type: ignore[arg-type]
    except SchemaError as error:
        padded = ". Parquet pads objects with nulls, so store schemas as JSON text" if error.instance is None else ""
        raise Unusable(f"the schema is not valid at {error.json_path}: {error.message}{padded}") from None
    _check_references(schema, specification_with(draft.META_SCHEMA["$schema"]))
    validator: Validator = validators.extend(draft, {"uniqueItems": _unique_items})(schema, registry=REGISTRY)
    try:
        validator.is_valid(None)
    except RecursionError:
        raise Unusable("the schema refers to itself without end") from None
    return validator


def _check_references(schema: Schema, draft: Specification[Schema]) -> None:
    """Validation meets a reference only if the answer leads there, but a bad row must be bad for every answer."""
    waiting, seen = [(schema, REGISTRY.resolver_with_root(draft.create_resource(schema)))], set()
    while waiting:
        part, resolver = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        for inner in draft.subresources_of(part):
            if isinstance(inner, dict):
                waiting.append((inner, resolver.in_subresource(draft.create_resource(inner))))
        for reference in filter(None, (part.get("$ref"), part.get("$dynamicRef"))):
            try:
                target = resolver.lookup(str(reference))
            except Unresolvable:
                raise Unusable(
                    f"the schema refers to {reference}, which is not in it. Nothing is fetched, so copy that into $defs"
                ) from None
            waiting.append((target.contents, target.resolver))


def _unique_items(validator: Validator, wanted: bool, value: Json, schema: Schema) -> Iterator[ValidationError]:
    """jsonschema's own compares every pair of objects, which takes quadratic time."""
    if wanted and isinstance(value, list) and len(set(map(comparable, value))) < len(value):
        yield ValidationError("an item is repeated")
