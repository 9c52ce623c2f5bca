"""instructions: whether the reply follows the row's verifiable constraints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from trainer_client.contract.descriptions import Field, Role
from trainer_client.contract.results import Result

from ..definition import Definition
from ..json_values import Json
from ..options import PassFail
from ..probes import Probe, Probes, Remark, Sample
from ..reading import NoAnswer, visible
from ..reply import Reply
from . import prose
from .rows import CHECKS, constraints_of


class InstructionsOptions(PassFail, frozen=True, kw_only=True):
    credit: Literal["all", "share"] = "all"


def instructions(reply: Reply, options: InstructionsOptions, **fields: Json) -> Result:
    constraints = constraints_of(**fields)
    checks = [constraint.check() for constraint in constraints]
    try:
        text = _text_of(reply)
    except NoAnswer as error:
        followed, reason, detail = [False] * len(checks), error.reason, str(error)
    else:
        followed = [check(text) for check in checks]
        broken = [constraint.id for constraint, kept in zip(constraints, followed, strict=True) if not kept]
        reason, detail = ("a constraint is not followed", f"not followed: {', '.join(broken)}") if broken else ("", "")
    reward = sum(followed) / len(followed) if options.credit == "share" else float(all(followed))
    extras = {"instruction_id_list": [constraint.id for constraint in constraints], "followed": followed}
    return Result(reward, detail=detail, reason=reason, extras=extras)


def _text_of(reply: Reply) -> str:
    """All that follows the think block. Answer tags around the whole of that are layout, and not part of the reply."""
    part, tags = visible(reply), reply.tags
    text = part.text.strip()
    if (
        part.block is not None
        and text.removesuffix(tags.answer_close).rstrip() == (tags.answer_open + part.block).rstrip()
    ):
        text = part.block.strip()
    if not text:
        raise NoAnswer("the reply is blank")
    return text


def _remarks(sample: Sample[InstructionsOptions]) -> Iterator[Remark]:
    fields = {field.name: sample.fields.get(field.name) for field in _FIELDS}
    for name in dict.fromkeys(constraint.id for constraint in constraints_of(**fields)):
        if name not in CHECKS:
            yield Remark(f"the instruction id {name} is unknown", "Drop the rows that use it.", fatal=True)


def _anywhere(name: str) -> Field:
    return Field(name, f"{name}|metadata.{name}|verifier_metadata.{name}", optional=True)


# A row needs the first two or the last, so none of them is required.
_FIELDS = (
    _anywhere("instruction_id_list"),
    _anywhere("kwargs"),
    Field("solution", "solution|ground_truth|reward_model.ground_truth", optional=True),
)

INSTRUCTIONS = Definition(
    name="instructions",
    role=Role.CORRECTNESS,
    function=instructions,
    options=InstructionsOptions,
    fields=_FIELDS,
    # The prompt repeated is not tried: it does follow constraints such as "use no commas", and that is no fault.
    probes=Probes(wrong=lambda sample: [Probe("an empty completion", "")], remarks=_remarks),
    preload=prose.preload,
)
