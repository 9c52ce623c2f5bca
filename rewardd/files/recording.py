"""Makes records of a call that a service has scored. The columns are JSON text already, so they are only copied."""

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any, NamedTuple

import msgspec

from trainer_client.contract.batches import NULL, Batch, Value, decode
from trainer_client.contract.columns import MESSAGES
from trainer_client.contract.descriptions import Description
from trainer_client.contract.limits import COLUMNS_BYTES
from trainer_client.contract.requests import Request
from trainer_client.contract.results import Result

from .records import VERSION, found_in, own_name
from .scored import stored

_NEVER_ASIDE = ("prompt", MESSAGES)

_encode = msgspec.json.Encoder().encode
_checked = msgspec.json.Decoder(msgspec.Raw).decode


class Draft(NamedTuple):
    """A record, and the values that are too long for it, by their keys."""

    record: dict[str, Any]
    aside: dict[str, Value]


@dataclass(frozen=True)
class ScoredCall:
    """A request, and a list of results for each of its rewards."""

    request: Request
    descriptions: Sequence[Description]
    results: Sequence[Sequence[Result]]
    run: str | None  # The name of the log's folder, if there is a log.
    time: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    def drafts(self, most_chars: int) -> Iterator[Draft]:
        """One for each item. A value of over `most_chars` is set aside."""
        request, batch = self.request, self.request.batch
        source = self.descriptions[0].completion_column
        columns = {name: _fitted(name, column, most_chars) for name, column in batch.columns.items() if name != source}
        messages = columns.pop(MESSAGES, None) or [None] * len(batch)
        keyed = [(own_name(name), values) for name, values in columns.items()]
        rewards = [(d.spec.portable, d, results) for d, results in zip(self.descriptions, self.results, strict=True)]
        time, splits = self.time.isoformat(timespec="milliseconds"), _splits(request)
        found, sources = found_in(request.framing), functools.cache(lambda column: _sources(batch, column))
        for place, group in enumerate(batch.groups):
            record: dict[str, Any] = {
                "record": VERSION,
                "item": batch.ids[place],
                "run": self.run,
                "split": splits[place],
                "step": request.step,
                "group": group or None,
                "time": time,
                "completion": turns if isinstance(turns := messages[place], msgspec.Raw) else _completion(batch, place),
            }
            if source != "completion":
                record[own_name(source)] = record["completion"]
            if place in batch.rejections:  # Its text never arrived.
                record["left_out"] = [source]
            aside = {}
            for key, values in keyed:
                if isinstance(value := values[place], msgspec.Raw):
                    record[key] = value
                elif value:
                    aside[key] = value
                elif value is not None:
                    record.setdefault("left_out", []).append(key)
            if found:
                record["found"] = found
            record["rewards"] = {
                spec: stored(description, results[place], lambda column: sources(column)[place])  # noqa: B023
                for spec, description, results in rewards
            }
            yield Draft(record, aside)

    def whole_record(self, reward: int, place: int, most_chars: int) -> dict[str, Any]:
        """One item's record with one reward's result, which needs no companion. Longer values are left out."""
        request = replace(self.request, batch=self.request.batch.take([place]))
        call = ScoredCall(request, [self.descriptions[reward]], [[self.results[reward][place]]], self.run, self.time)
        [(record, aside)] = call.drafts(most_chars)
        if aside:
            record.setdefault("left_out", []).extend(aside)
        return record


def as_line(record: dict[str, Any]) -> bytes:
    try:
        return _encode(record) + b"\n"
    except UnicodeError:  # A function's extras hold a lone surrogate.
        plain = {key: value for key, value in record.items() if not isinstance(value, msgspec.Raw)}
        return _encode(record | {key: _lenient_json(msgspec.to_builtins(plain[key])) for key in plain}) + b"\n"


def _completion(batch: Batch, place: int) -> str | list[dict[str, str]]:
    """An item's completion, where its messages were not sent."""
    if (reasoning := batch.reasonings[place]) is None:
        return batch.completions[place]
    return [{"role": "assistant", "content": batch.completions[place], "reasoning_content": reasoning}]


def _splits(request: Request) -> list[str]:
    """verl keeps a row's own split in `extra_info`."""
    batch = request.batch
    if request.split:
        return [request.split] * len(batch)
    column = batch.column("split|extra_info.split")
    named = {value: own for value in set(column) if isinstance(own := decode(value), str) and own}
    return [named.get(value, "train") for value in column]


def _sources(batch: Batch, column: str) -> list[str]:
    """For each item, the key of the column that gave a field its value. It is empty where the value is null."""
    pairs = zip(batch.sources(column), batch.column(column), strict=True)
    return ["" if value == NULL else own_name(source) for source, value in pairs]


def _fitted(name: str, column: Sequence[Value | None], most_chars: int) -> list[msgspec.Raw | Value | None]:
    """A value for the line becomes `Raw`, and a longer one stays as it is. One that is lost becomes empty text."""
    most_chars = COLUMNS_BYTES if name in _NEVER_ASIDE else most_chars
    fitted: dict[Value | None, msgspec.Raw | Value | None] = {None: None}
    for value in column:
        if value not in fitted:
            fitted[value] = _as_raw(value) if isinstance(value, str) and len(value) <= most_chars else value
    return [fitted[value] for value in column]


def _as_raw(text: str) -> msgspec.Raw | str:
    """A caller need not be rewardd's client, and must not be able to spoil the file or forge a record."""
    text = text.replace("\n", "\t").replace("\r", "\t")
    try:
        return _checked(text)
    except (ValueError, RecursionError):
        with contextlib.suppress(ValueError, RecursionError):
            return _lenient_json(json.loads(text))
        return ""


def _lenient_json(value: object) -> msgspec.Raw:
    """It keeps NaN. A lone surrogate becomes U+FFFD, as in the text that was scored, since DuckDB refuses one."""
    text = json.dumps(value, ensure_ascii=False)
    return msgspec.Raw(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
