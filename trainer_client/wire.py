"""The edge where protobuf messages become plain values and back, for the client and the server."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable
from typing import Any

from ._proto import rewardd_pb2 as pb
from .items import Item, Request
from .results import Description, Field, Part, Result, Status
from .spec import parse_spec

_STATUSES = dict(enumerate(Status, start=1))
_NUMBERS: dict[Status, Any] = {status: number for number, status in _STATUSES.items()}


def encode_request(planned: Request, caller: str) -> pb.ScoreRequest:
    request = pb.ScoreRequest(
        rewards=planned.specs, caller=caller, trial=planned.trial, shared_json=planned.shared_json
    )
    add = request.items.add
    for item in planned.items:
        message = add(completion=item.completion, fields_json=item.fields_json, reasoning=item.reasoning)
        if item.refusal:
            message.refusal.status = _NUMBERS[item.refusal.status]
            message.refusal.detail = item.refusal.detail
    return request


def decode_request(request: pb.ScoreRequest) -> Request:
    items = [
        Item(
            item.completion,
            item.fields_json,
            item.reasoning if item.HasField("reasoning") else None,
            _decode_score(item.refusal) if item.HasField("refusal") else None,
        )
        for item in request.items
    ]
    return Request(list(request.rewards), items, request.shared_json, request.trial)


def encode_results(columns: Iterable[Iterable[Result]]) -> pb.ScoreResponse:
    response = pb.ScoreResponse()
    for column in columns:
        add = response.rewards.add().items.add
        for result in column:
            add(
                status=_NUMBERS[result.status],
                reward=result.reward,
                answer=result.answer,
                detail=result.detail,
                seconds=result.seconds,
                extras_json=json.dumps(result.extras) if result.extras else "",
            )
    return response


def decode_results(response: pb.ScoreResponse) -> list[list[Result]]:
    return [[_decode_score(score) for score in column.items] for column in response.rewards]


def encode_description(description: Description) -> pb.Description:
    return pb.Description(**{key: value for key, value in dataclasses.asdict(description).items() if key != "spec"})


def decode_description(spec: str, message: pb.Description) -> Description:
    return Description(
        spec=parse_spec(spec),
        name=message.name,
        completion_column=message.completion_column,
        fields=tuple(Field(field.name, field.column, field.optional, Part(field.part)) for field in message.fields),
        open_ended=message.open_ended,
        floor=message.floor,
        builtin=message.builtin,
        takes_lists=message.takes_lists,
    )


def _decode_score(score: pb.Score) -> Result:
    return Result(
        score.reward if score.HasField("reward") else None,
        _STATUSES.get(score.status, Status.ERROR),
        score.answer,
        score.detail,
        score.seconds,
        json.loads(extras) if (extras := score.extras_json) else {},
    )
