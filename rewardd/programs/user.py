"""A user's function as a program: calls it in the shape that it was written for, and reads what it returns."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import json
import math
import numbers
import os
import pickle
import sys
import typing
from collections.abc import Callable, Mapping
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import msgspec

from trainer_client.columns import MESSAGES
from trainer_client.results import Field, Status
from trainer_client.shipping import Shipment

from ..sandbox.messages import LoadError
from .binding import Binding, Option, Signature, option_of
from .grades import BadInput, Grade, Payload, Sent, clip, read_columns, read_fields

_EXTRAS_BYTES = 2**16
_FROM_TRL = ("completions", "trainer_state", "log_metric", "log_extra")
_TRL_OPTIONS = {"batch": Option("bool"), "messages": Option("bool")}
_VERL_FIELDS = (
    Field("ground_truth", "ground_truth|solution|reward_model.ground_truth"),
    Field("data_source", "data_source", optional=True),
    Field("extra_info", "extra_info", optional=True),
)


def load_shipment(shipment: Shipment) -> UserProgram:
    """Runs in the keeper."""
    sys.path[:0] = shipment.sys_path
    with contextlib.suppress(OSError):
        os.chdir(shipment.folder)
    return UserProgram(pickle.loads(shipment.code), None, otherwise="trl")


class UserProgram:
    def __init__(self, function: Callable[..., Any], kind: str | None, otherwise: str = "plain") -> None:
        if not callable(function):
            raise LoadError(f"it is a {type(function).__name__}, not a function")
        self._function = function
        every = inspect.signature(function).parameters.values()
        self._named = {p.name: p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
        self._kind = kind or self._guess_kind(otherwise)
        # A plain function gets the completion by that name, or else as its first parameter.
        self._text_parameter = "completion" if "completion" in self._named else next(iter(self._named), "")
        self._loop: asyncio.AbstractEventLoop | None = None
        self.info = self._signature()

    def rehearse(self) -> None:
        """A user's function runs only on real items."""

    def start(self, setup: Any) -> Callable[[Payload], list[Grade]]:
        bindings = msgspec.convert(setup[0], list[Binding])
        state = read_columns(setup[1]).get("trainer_state")

        def grade(payload: Payload) -> list[Grade]:
            binding, items = bindings[payload[0]], payload[1]
            try:
                if self._kind == "trl":
                    return self._call_with_lists(binding, items, SimpleNamespace(**state) if state else None)
                return [self._call_with_item(binding, items[0])]
            except BadInput as error:
                return [Grade(Status.BAD_INPUT, detail=clip(str(error)))] * len(items)

        return grade

    def _guess_kind(self, otherwise: str) -> str:
        if "completion" in self._named:
            return "plain"
        if {"completions", "completion_ids", "prompts"} & self._named.keys() or not self._named:
            return "trl"
        return "verl" if "solution_str" in self._named else otherwise

    def _signature(self) -> Signature:
        try:
            hints = typing.get_type_hints(self._function)
        except Exception:  # hints that name what is imported only for type checking
            hints = {}
        given = {"trl": _FROM_TRL, "verl": ("solution_str", *(field.name for field in _VERL_FIELDS))}
        fields = list(_VERL_FIELDS) if self._kind == "verl" else []
        options = dict(_TRL_OPTIONS) if self._kind == "trl" else {}
        for name, parameter in self._named.items():
            if name in given.get(self._kind, (self._text_parameter,)):
                continue
            if self._kind == "trl" and name == "prompts":
                fields.append(Field(name, "prompt", optional=True))
            elif parameter.default is parameter.empty:
                # Many TRL functions list completion_ids only because TRL passes it.
                fields.append(Field(name, name, optional=name == "completion_ids" and "completions" in self._named))
            elif self._kind == "trl" and parameter.default is None:
                fields.append(Field(name, name, optional=True))
            else:
                options[name] = option_of(parameter, hints.get(name))
        open_ended = self._kind == "trl" and self._takes_any
        return Signature(self._kind, tuple(fields), options, open_ended)  # type: ignore[arg-type]

    def _call_with_item(self, binding: Binding, sent: Sent) -> Grade:
        completion, fields_json, reasoning = sent
        text = completion if reasoning is None else f"<think>{reasoning}</think>{completion}"
        fields = read_fields(read_columns(fields_json), binding.fields, allow_null=self._kind == "verl")
        if self._kind == "verl":
            fields = {"data_source": None, **fields, "solution_str": text, "extra_info": fields.get("extra_info") or {}}
        else:
            fields[self._text_parameter] = text
        return _grade(self._call(fields | binding.options), {})

    def _call_with_lists(self, binding: Binding, items: list[Sent], state: object) -> list[Grade]:
        options = {key: value for key, value in binding.options.items() if key not in _TRL_OPTIONS}
        rows = []
        for completion, fields_json, _ in items:
            columns = read_columns(fields_json)
            wrapped = [{"role": "assistant", "content": completion}] if binding.options.get("messages") else completion
            row = {"completions": columns.pop(MESSAGES, wrapped), "prompts": columns.pop("prompt", None)}
            fields = read_fields(columns | {"prompt": row["prompts"]}, binding.fields, allow_null=True)
            rows.append({"completion_ids": None} | columns | row | fields)
        extras: list[dict[str, Any]] = [{} for _ in items]

        def log_extra(column: str, values: list[Any]) -> None:
            for extra, value in zip(extras, values, strict=False):
                extra[f"log_extra:{column}"] = value

        def log_metric(name: str, value: float) -> None:
            extras[0][f"log_metric:{name}"] = float(value)

        arguments: dict[str, Any] = {key: [row.get(key) for row in rows] for key in set().union(*rows)}
        arguments |= {"trainer_state": state, "log_extra": log_extra, "log_metric": log_metric}
        returned = self._call(arguments | options)
        values = returned.tolist() if hasattr(returned, "tolist") else returned
        if not isinstance(values, list | tuple) or len(values) != len(items):
            problem = f"it returned {_shown(returned)}, not a list with a value for each of {len(items)} completions"
            return [Grade(Status.ERROR, detail=clip(problem))] * len(items)
        return [_grade(value, extra) for value, extra in zip(values, extras, strict=True)]

    def _call(self, arguments: dict[str, Any]) -> Any:
        if not self._takes_any:
            arguments = {name: value for name, value in arguments.items() if name in self._named}
        by_position = [name for name, p in self._named.items() if p.kind is p.POSITIONAL_ONLY and name in arguments]
        returned = self._function(*[arguments.pop(name) for name in by_position], **arguments)
        if not inspect.isawaitable(returned):
            return returned
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(returned)


def _grade(returned: Any, extras: dict[str, Any]) -> Grade:
    value = returned
    if isinstance(returned, Mapping):
        if not (key := next((key for key in ("score", "overall") if key in returned), None)):
            return Grade(Status.ERROR, detail=clip(f"it returned a mapping with no 'score': {_shown(returned)}"))
        value = returned[key]
        extras |= {str(name): entry for name, entry in returned.items() if name != key}
    if getattr(value, "ndim", None) == 0:  # numpy and torch
        value = value.item()
    if value is not None and not isinstance(value, numbers.Real | Decimal):
        return Grade(Status.ERROR, detail=clip(f"it returned {_shown(value)}, which is not a number"))
    if value is not None and not math.isfinite(value):
        return Grade(Status.ERROR, detail=f"it returned {'NaN' if math.isnan(value) else 'infinity'} ({value})")
    extras_json = _extras_json(extras) if extras else ""
    detail = "" if len(extras_json) <= _EXTRAS_BYTES else "its extras were over 64 kB, and are left out"
    answer = clip(str(extras.get("pred") or ""))
    return Grade(Status.OK, None if value is None else float(value), answer, detail, "" if detail else extras_json)


_extras_json = functools.partial(
    json.dumps, skipkeys=True, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)


def _shown(value: Any) -> str:
    return f"the {type(value).__name__} {repr(value)[:80]}"
