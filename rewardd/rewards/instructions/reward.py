"""instructions: whether the reply follows the row's verifiable constraints."""

import dataclasses
from collections.abc import Iterator
from typing import Literal

from trainer_client.contract.descriptions import GOLD_FIELD, MESSAGES_FIELD, Field, Role
from trainer_client.contract.results import Result

from ..authorship import authored_turns
from ..definition import Definition
from ..json_values import Json
from ..options import PassFail
from ..probes import Probe, Probes, Remark, Sample
from ..reading import NoAnswer, SegmentKind, Turn, past_thinking
from ..reading.segments import ANSWER_CLOSE, ANSWER_OPEN, CALL, RESULT, THINKING
from ..reply import Reply
from . import prose
from .rows import BANS, CHECKS, IFBENCH, constraints_of


class InstructionsOptions(PassFail, frozen=True, kw_only=True):
    credit: Literal["all", "share"] = "all"


def instructions(reply: Reply, options: InstructionsOptions, messages: Json = None, **fields: Json) -> Result:
    constraints = constraints_of(**fields)
    checks = [constraint.check() for constraint in constraints]
    try:
        *turns, last = authored_turns(reply._replace(messages=messages))
        last = past_thinking(last, reply)
        texts = [_text_of(last, *THINKING)]
        if any(kind is RESULT for kind, _ in last.segments):  # A made-up result can break a constraint, and meets none.
            texts.append(_text_of(last, *THINKING, RESULT))
    except NoAnswer as error:
        followed, reason, detail = [False] * len(checks), error.reason, str(error)
    else:
        earlier = "\n".join(said for turn in turns for kind, said in turn.segments if kind not in (*THINKING, CALL))
        followed = [
            all(map(check, texts)) and (not earlier or constraint.id not in BANS or check(earlier))
            for constraint, check in zip(constraints, checks, strict=True)
        ]
        broken = [constraint.id for constraint, kept in zip(constraints, followed, strict=True) if not kept]
        reason, detail = ("a constraint is not followed", f"not followed: {', '.join(broken)}") if broken else ("", "")
    reward = sum(followed) / len(followed) if options.credit == "share" else float(all(followed))
    extras = {"instruction_id_list": [constraint.id for constraint in constraints], "followed": followed}
    return Result(reward, detail=detail, reason=reason, extras=extras)


def _text_of(turn: Turn, *hidden: SegmentKind) -> str:
    segments = [segment for segment in turn.segments if segment.kind not in hidden]
    marked = [index for index, segment in enumerate(segments) if segment.text.strip()]
    tags = [index for index in marked if segments[index].kind in (ANSWER_OPEN, ANSWER_CLOSE)]
    if set(tags) <= {*marked[:1], *marked[-1:]}:  # Answer tags around all of it are layout, and no part of the reply.
        segments = [segment for index, segment in enumerate(segments) if index not in tags]
    if not (text := "".join(segment.text for segment in segments).strip()):
        raise NoAnswer("the reply is blank")
    return text


def _remarks(sample: Sample[InstructionsOptions]) -> Iterator[Remark]:
    fields = {field.name: sample.fields.get(field.name) for field in _FIELDS}
    unknown = dict.fromkeys(constraint.id for constraint in constraints_of(**fields) if constraint.id not in CHECKS)
    if any(name.startswith(IFBENCH) for name in unknown):
        yield Remark("IFBench's test ids are not built", fatal=True)
    else:
        for name in unknown:
            yield Remark(f"the instruction id {name} is unknown", "Drop the rows that use it.", fatal=True)


def _anywhere(name: str) -> Field:
    return Field(name, f"{name}|metadata.{name}|verifier_metadata.{name}", optional=True)


# A row needs the first two or the last, so none of them is required.
_FIELDS = (_anywhere("instruction_id_list"), _anywhere("kwargs"), dataclasses.replace(GOLD_FIELD, optional=True))

INSTRUCTIONS = Definition(
    name="instructions",
    role=Role.CORRECTNESS,
    function=instructions,
    options=InstructionsOptions,
    fields=(*_FIELDS, MESSAGES_FIELD),
    # The prompt repeated is not tried: it does follow constraints such as "use no commas", and that is no fault.
    probes=Probes(wrong=lambda sample: [Probe("an empty completion", "")], remarks=_remarks),
    preload=prose.preload,
)
