"""schema: the final answer is JSON that the row's schema accepts."""

import json
from collections.abc import Iterator

from trainer_client.contract.descriptions import Field, Role
from trainer_client.contract.results import Result

from ..definition import Definition, paid, unpaid
from ..json_values import Json, json_answer, stored
from ..options import PassFail
from ..probes import Probe, Probes, Sample, worthless
from ..reply import Reply


def fits_schema(reply: Reply, options: PassFail, schema: Json) -> Result:
    from .validators import path_of, validator_of

    validator = validator_of(json.dumps(stored(schema, "the schema")))
    answer, value = json_answer(reply)
    if (misfit := next(validator.iter_errors(value), None)) is None:
        return paid(answer)
    return unpaid("the schema does not accept it", answer, f"at {path_of(misfit)}: {misfit.message}")


def _preload() -> None:
    fits_schema(Reply("{}"), PassFail(), {"type": "object"})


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
