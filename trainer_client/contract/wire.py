"""Converts between protobuf messages and plain values, for the client and the server."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._proto import rewardd_pb2 as pb
from . import limits
from .batches import Batch, LargeValue, Value
from .columns import NOT_PLAIN, to_json
from .descriptions import Description, Extent, Field, Form, Role
from .errors import RewarddError, SpecError
from .framing import Framing
from .requests import Request, item_ids, oversized
from .results import UNUSABLE, Result, Status
from .spec import parse_spec

# A client and a service work together only if they have the same one. Each sends it in a call's metadata.
VERSION, VERSION_KEY = "0.3", "rewardd-version"
_CLIENTS_CALLER = re.compile(r"[^/]+/\d+/\d{6,}")

_STATUSES = dict(enumerate(Status, start=1))
_NUMBERS: dict[Status, Any] = {status: number for number, status in _STATUSES.items()}
_ROLES: list[Any] = list(Role)


@dataclass(frozen=True)
class Response:
    """The answer to a request. rewardd.proto explains `remotes`."""

    results: list[list[Result]]  # By spec, and then by item.
    remotes: Mapping[str, str]

    def add_to(self, columns: Mapping[str, list[Result]], specs: Sequence[str], remotes: dict[str, str]) -> None:
        """Joins it to the answers to the call's earlier requests. A remote service is down if it answered in none."""
        for spec, results in zip(specs, self.results, strict=True):
            columns[spec].extend(results)
        remotes.update({name: remotes.get(name, why) and why for name, why in self.remotes.items()})


def require_same_version(client: str, service: str, error: type[RewarddError] = SpecError) -> None:
    """Up to 0.2, neither side stated a version, so it is empty."""
    if client != service:
        raise error(
            f"The client is rewardd {client or '0.2 or older'}, and the service is {service or '0.2 or older'}. "
            "They cannot work together. Install the same version on both sides."
        ) from None


def require_version(metadata: Mapping[str, Any], caller: str = "") -> None:
    """The service's check. Other callers, such as grpcurl, state no version, but do not name themselves as we do."""
    require_same_version(metadata.get(VERSION_KEY, "" if _CLIENTS_CALLER.fullmatch(caller) else VERSION), VERSION)


def encode_request(planned: Request) -> tuple[pb.ScoreRequest, list[LargeValue]]:
    """The message, and the values that must be streamed before it."""
    batch = planned.batch
    request = pb.ScoreRequest(
        rewards=planned.specs,
        id=planned.id,
        trial=planned.trial,
        shared_json=planned.shared_json,
        step=planned.step,
        split=planned.split,
        item_ids=[int(identity, 16) for identity in batch.ids],
        prefilled=planned.framing.prefilled,
        stop=planned.framing.stop,
    )
    add = request.items.add
    for completion, reasoning in zip(batch.completions, batch.reasonings, strict=True):
        add(completion=completion, reasoning=reasoning)
    for place, rejection in batch.rejections.items():
        _encode_result(request.items[place].refusal, rejection)
    if any(batch.groups):
        request.groups.extend(batch.groups)
    large: list[LargeValue] = []
    for name, column in batch.columns.items():
        places: dict[Value | None, int] = {None: 0}
        message = request.columns.add(name=name, places=[places.setdefault(value, len(places)) for value in column])
        for value in places:
            if isinstance(value, LargeValue):
                message.values.append(f"@{len(large)}")
                large.append(value)
            elif value is not None:
                message.values.append(value)
    return request, large


def pieces_of(request: pb.ScoreRequest, large: Sequence[LargeValue]) -> Iterator[pb.Piece]:
    for number, value in enumerate(large):
        yield from (pb.Piece(data=data, number=number, is_text=value.is_text) for data in value.pieces())
    yield pb.Piece(request=request)


def decode_request(request: pb.ScoreRequest, large: Mapping[int, LargeValue]) -> Request:
    """A caller need not be rewardd's client, so the limits are checked again."""
    count = len(request.items)
    if count > limits.REQUEST_ITEMS:
        raise SpecError(f"A call takes at most {limits.REQUEST_ITEMS:,} items. Split the batch.")
    if {len(request.groups), len(request.item_ids)} - {0, count}:
        raise SpecError("`groups` and `item_ids` must each have one entry for each item, or none.")
    if max(map(len, (request.split, request.prefilled, request.stop))) > limits.TEXT_CHARS:
        raise SpecError(f"`split`, `prefilled` and `stop` may each have {limits.TEXT_CHARS} characters.")
    batch = Batch([], [], list(request.groups) or [""] * count, {})
    streamed = {f"@{number}": value for number, value in large.items()}
    for column in request.columns:
        values: list[Value | None] = [None, *(streamed.get(value, value) for value in column.values)]
        if len(column.places) != count or max(column.places, default=0) >= len(values):
            raise SpecError(f"The column {column.name!r} must have one place for each item, each within its values.")
        batch.columns[column.name] = [values[place] for place in column.places]
    for place, item in enumerate(request.items):
        completion, reasoning = item.completion, item.reasoning if item.HasField("reasoning") else None
        batch.completions.append(completion)
        batch.reasonings.append(reasoning)
        rejection = _decode_rejection(item.refusal) if item.HasField("refusal") else oversized(completion, reasoning)
        if not rejection and (text := item.fields_json):
            rejection = _take_columns_from_item(text, batch, place)
        if rejection:
            batch.rejections[place] = rejection
    step = request.step if request.HasField("step") else None
    batch.ids.extend([f"{number:016x}" for number in request.item_ids] or item_ids(batch, step, request.split))
    framing = Framing(request.prefilled, request.stop)
    return Request(list(request.rewards), batch, request.shared_json, request.trial, step, request.split, framing)


def encode_response(response: Response) -> pb.ScoreResponse:
    message = pb.ScoreResponse(remotes=response.remotes)
    for results in response.results:
        add = message.rewards.add().items.add
        for result in results:
            _encode_result(add(), result)
    return message


def decode_response(message: pb.ScoreResponse) -> Response:
    return Response([list(map(_decode_result, scores.items)) for scores in message.rewards], dict(message.remotes))


def encode_description(description: Description) -> pb.Description:
    fields: list[Any] = [
        {"name": f.name, "column": f.column, "optional": f.optional, "part": f.extent, "large": f.large}
        for f in description.fields
    ]
    converted: dict[str, Any] = {
        "spec": description.spec.text,
        "fields": fields,
        "role": _ROLES.index(description.role),
        "form": description.form.value if description.form else "",
        "parts": [encode_description(part) for part in description.parts],
    }
    return pb.Description(**vars(description) | converted)


def decode_description(spec: str, message: pb.Description) -> Description:
    converted = {
        "spec": parse_spec(spec),
        "fields": tuple(Field(f.name, f.column, f.optional, Extent(f.part), f.large) for f in message.fields),
        "role": _ROLES[message.role],
        "form": Form(message.form) if message.form else None,
        "parts": tuple(decode_description(part.spec, part) for part in message.parts),
        **{name: tuple(getattr(message, name)) for name in ("cases", "notices", "tags")},
    }
    return Description(**{name: getattr(message, name) for name in message.DESCRIPTOR.fields_by_name} | converted)


def _encode_result(score: pb.Score, result: Result) -> None:
    """Most results leave most attributes empty, and setting one costs more than asking."""
    score.status, score.seconds = _NUMBERS[result.status], result.seconds
    if result.reward is not None:
        score.reward = result.reward
    if result.correct is not None:
        score.correct = result.correct
    if result.answer:
        score.answer = result.answer
    if result.detail or result.reason:
        score.detail, score.reason = result.detail, result.reason
    if result.extras:
        score.extras_json = json.dumps(result.extras)
    if result.case:
        score.case = result.case
    for spec, part in result.parts.items():
        _encode_result(score.parts.add(spec=spec), part)


def _decode_result(score: pb.Score) -> Result:
    return Result(
        score.reward if score.HasField("reward") else None,
        _STATUSES.get(score.status, Status.ERROR),
        score.answer,
        score.detail,
        score.seconds,
        json.loads(extras) if (extras := score.extras_json) else {},
        score.reason,
        score.correct if score.HasField("correct") else None,
        {part.spec: _decode_result(part) for part in parts} if (parts := score.parts) else {},
        score.case,
    )


def _decode_rejection(score: pb.Score) -> Result:
    status = Status.BAD_INPUT if _STATUSES.get(score.status) is Status.BAD_INPUT else Status.ERROR
    return Result(None, status, detail=score.detail[: limits.TEXT_CHARS], reason=score.reason[: limits.TEXT_CHARS])


def _take_columns_from_item(text: str, batch: Batch, place: int) -> Result | None:
    """Callers such as grpcurl put columns in `fields_json`. Returns the rejection of one that cannot be read."""
    try:
        for name, value in json.loads(text).items():
            if name not in batch.columns:
                batch.columns[name] = [None] * len(batch.groups)
            batch.columns[name][place] = to_json(value)
    except (*NOT_PLAIN, AttributeError) as error:
        detail = f"fields_json must be a JSON object: {error}"[: limits.TEXT_CHARS]
        return Result(None, Status.BAD_INPUT, detail=detail, reason=UNUSABLE)
    return None
