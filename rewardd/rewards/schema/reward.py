"""schema: the final answer is JSON that the row's schema accepts."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from trainer_client.contract.descriptions import Field, Role
from trainer_client.contract.results import Result

from ..definition import Definition, paid, unpaid
from ..json_values import Json, json_answer, stored
from ..options import PassFail
from ..probes import Probe, Probes, Sample, worthless
from ..reading import NoAnswer
from ..reply import Reply

if TYPE_CHECKING:
    from jsonschema_rs import Validator


def fits_schema(reply: Reply, options: PassFail, schema: Json) -> Result:
    from .validators import path_of

    validator = _validator(json.dumps(stored(schema, "the schema")))
    try:
        answer, value = json_answer(reply)
    except NoAnswer as error:
        return unpaid(error.reason, detail=str(error))
    if (misfit := next(validator.iter_errors(value), None)) is None:
        return paid(answer)
    return unpaid("the schema does not accept it", answer, f"at {path_of(misfit)}: {misfit.message}")


@functools.lru_cache(16)  # A group's items share their schema, and checking one takes longer than using it.
def _validator(schema_json: str) -> Validator:
    from .validators import validator_of

    return validator_of(json.loads(schema_json))


def _preload() -> None:
    _validator('{"type": "object"}')


def _wrong(sample: Sample[PassFail]) -> Iterator[Probe]:
    yield from worthless(sample)
    yield Probe("an empty object", sample.laid_out("{}"))


SCHEMA = Definition(
    name="schema",
    role=Role.CORRECTNESS,
    function=fits_schema,
    options=PassFail,
    fields=(Field("schema", "schema"),),
    probes=Probes(wrong=_wrong),
    preload=_preload,
)
