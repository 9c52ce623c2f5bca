"""Checks a row's schema, and makes its validator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY  # It holds the drafts' own schemas, and fetches nothing.
from referencing import Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, Schema

from ..definition import Unusable
from ..json_values import Json, comparable

if TYPE_CHECKING:
    from referencing._core import Resolver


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
    resource = Resource.from_contents(schema, DRAFT202012)
    _check_references(resource, REGISTRY.resolver_with_root(resource))
    validator: Validator = validators.extend(draft, {"uniqueItems": _unique_items})(schema, registry=REGISTRY)
    return validator


def _check_references(resource: Resource[Schema], resolver: Resolver[Schema]) -> None:
    """Validation meets a reference only if the answer leads there, which would let a policy choose to get no reward."""
    contents = resource.contents if isinstance(resource.contents, dict) else {}
    for reference in filter(None, (contents.get("$ref"), contents.get("$dynamicRef"))):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise Unusable(
                f"the schema refers to {reference}, which is not in it. Nothing is fetched, so copy that into $defs"
            ) from None
    for inner in resource.subresources():
        _check_references(inner, resolver.in_subresource(inner))


def _unique_items(validator: Validator, wanted: bool, value: Json, schema: Schema) -> Iterator[ValidationError]:
    """jsonschema's own compares every pair of objects, which takes quadratic time."""
    if wanted and isinstance(value, list) and len(set(map(comparable, value))) < len(value):
        yield ValidationError("an item is repeated")
