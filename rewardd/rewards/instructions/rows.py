"""Reads a row's constraints, in any dataset's shape, and binds each one's arguments to its check."""

import ast
import contextlib
import functools
import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from ..definition import Missing, Unusable
from ..json_values import Json, NotJson, parse
from . import ai2, ifeval

CHECKS = ifeval.CHECKS | ai2.CHECKS
# These forbid something, so they hold in the assistant's earlier turns too. The others describe the final reply.
BANS = frozenset(
    (*(name for name in CHECKS if "punctuation:" in name), "keywords:forbidden_words", "keywords:exclude_word_harder")
)
_LISTS = ("keywords", "forbidden_words")  # For any other argument, a list of one stands for its item.
IFBENCH = ("count:", "ratio:", "words:", "sentence:", "format:", "custom:", "repeat:")  # how its test ids start


class Constraint(NamedTuple):
    """One constraint as a row states it."""

    id: str
    arguments: dict[str, Json]

    def check(self) -> Callable[[str], bool]:
        """The function that tells whether a text follows it. Raises Unusable."""
        if self.id not in CHECKS:
            raise Unusable(f"the instruction id {self.id!r} is unknown. Drop such rows: `rewardd check` lists the ids")
        taken = _arguments_of(self.id)
        given = {
            name: value[0] if isinstance(value, list) and len(value) == 1 and name not in _LISTS else value
            for name, value in self.arguments.items()
            if value or name in taken.__struct_fields__  # Some tables pad with zeros and empty texts.
        }
        try:
            arguments = msgspec.convert(given, taken, strict=False)
        except msgspec.ValidationError as error:
            raise Unusable(f"the kwargs of {self.id} are not usable: {error}") from None
        return functools.partial(CHECKS[self.id], **msgspec.structs.asdict(arguments))


def constraints_of(instruction_id_list: Json = None, kwargs: Json = None, solution: Json = None) -> list[Constraint]:
    """From the two columns if the row has them, and otherwise from its gold. Raises Unusable."""
    if found := _paired(instruction_id_list, kwargs) if instruction_id_list else _in_gold(solution or []):
        return found
    raise Missing("the row has no constraints. Give instruction_id_list and kwargs, or name the gold: solution=COLUMN")


def _in_gold(gold: Json) -> list[Constraint]:
    gold = _decoded(gold)
    if isinstance(gold, list):
        return [constraint for entry in gold for constraint in _in_gold(entry)]
    if isinstance(gold, dict) and (ids := gold.get("instruction_id") or gold.get("instruction_id_list")):
        return _paired(ids, gold.get("kwargs"))
    # In a mixed dataset, a gold that does not even speak of instructions is that of another task.
    error = Unusable if "instruction_id" in str(gold) else Missing
    raise error("the row has no instruction_id_list, and its gold is not [{'instruction_id': [...], 'kwargs': [...]}]")


def _paired(ids: Json, kwargs: Json) -> list[Constraint]:
    ids, kwargs = _decoded(ids), _decoded(kwargs)
    if not isinstance(ids, list):
        raise Unusable("the instruction ids must be a list")
    if not kwargs:
        kwargs = [None] * len(ids)
    if not isinstance(kwargs, list) or len(kwargs) != len(ids):
        raise Unusable(f"kwargs must be a list with one object for each of the {len(ids)} instruction ids")
    return [Constraint(str(name), _given(_decoded(entry))) for name, entry in zip(ids, kwargs, strict=True)]


def _given(arguments: Json) -> dict[str, Json]:
    """Without the padding that stands for other constraints' arguments. pandas pads numbers with NaN."""
    if not isinstance(arguments, dict | None):
        raise Unusable("each entry of kwargs must be an object or null")
    return {
        name: value
        for name, value in (arguments or {}).items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }


def _decoded(value: Json) -> Json:
    """The list or object that a text spells, as JSON or as a Python literal. Any other value is left as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(NotJson):
            return parse(value)
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError):
            literal: Json = ast.literal_eval(value.strip())
            return literal
    return value


@functools.cache
def _arguments_of(name: str) -> type[msgspec.Struct]:
    _, *parameters = inspect.signature(CHECKS[name], eval_str=True).parameters.values()
    fields = [(parameter.name, parameter.annotation) for parameter in parameters]
    return msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)
