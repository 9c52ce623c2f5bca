"""A user's function as a program: calls it in the shape that it was written for, and reads what it returns."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import importlib
import inspect
import json
import os
import pickle
import sys
import typing
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import msgspec

from trainer_client.contract.columns import ARGUMENTS, ATTRIBUTES, GOLD_COLUMNS, LEFT_OUT, MESSAGES
from trainer_client.contract.descriptions import Field
from trainer_client.contract.shipment import STATE, Shipment
from trainer_client.process.scopes import code_of

from ...rewards.definition import Unusable
from ...sandbox.messages import LoadError, Slice
from ...sandbox.refusals import report_refusal
from .binding import Convention, Option, Signature, option_of
from .exchange import Item, Packed, Setup, bad_input, columns_of
from .returned import read_value, read_values
from .variables import SandboxedState
from .withheld import WithheldVariables

_FROM_TRL = ("completions", "trainer_state", "log_metric", "log_extra")
_TRL_OPTIONS = {"batch": Option("bool"), "messages": Option("bool")}
_VERL_FIELDS = (
    Field("ground_truth", "|".join(dict.fromkeys(["ground_truth", *GOLD_COLUMNS]))),
    Field("data_source", "data_source", optional=True),
    Field("extra_info", "extra_info", optional=True),
)


def load_shipment(shipment: Shipment) -> UserProgram:
    """Runs in the fork server."""
    sys.path[:0] = shipment.sys_path
    with contextlib.suppress(OSError):
        os.chdir(shipment.folder)
    code, imported, withheld = pickle.loads(shipment.code)
    variables = WithheldVariables(withheld, shipment.network)
    program = UserProgram(pickle.loads(code), variables, None, otherwise="trl")
    program.state.adopt(imported)
    return warmed(program, shipment.preload)


def warmed(program: UserProgram, preload: Sequence[str]) -> UserProgram:
    """Does once, in the fork server, what each child would otherwise do again. A waiting function has many children."""
    for module in preload:
        importlib.import_module(module)
    for stand_in in (lambda completions: [0], lambda completion: 0) * 10:
        UserProgram(stand_in, None, None).start(["", {}, [], ""])([("", None)])
        if program.info.is_async:
            with contextlib.closing(asyncio.new_event_loop()) as loop:
                loop.run_until_complete(asyncio.sleep(1e-6))
    return program


class _Attributes(SimpleNamespace):
    """Stands for an object in the rank, such as one of TRL's environments."""

    __slots__ = ("_left_out",)  # So `vars` shows only the object's own attributes.

    def __init__(self, /, **attributes: Any) -> None:
        self._left_out = attributes.pop(LEFT_OUT, ())
        super().__init__(**attributes)

    def __getattr__(self, name: str) -> Any:
        if name in self._left_out:
            report_refusal(f"the attribute {name!r} of an environment: only attributes that are plain data are sent")
        raise AttributeError(name)


class UserProgram:
    """A function, and the convention that it is called by: TRL's lists, verl's names, or one plain item."""

    rehearsals: Sequence[Slice] = ()  # A user's function runs only on real items.

    def __init__(
        self,
        function: Callable[..., Any],
        withheld: WithheldVariables | None,
        convention: Convention | None,
        otherwise: Convention = "plain",
    ) -> None:
        if not callable(function):
            raise LoadError(f"it is a {type(function).__name__}, not a function")
        self._function = function
        every = inspect.signature(function).parameters.values()
        self._named = {p.name: p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
        self._convention = convention or self._guess_convention(otherwise)
        # A plain function gets the completion by that name, or else as its first parameter.
        self._text_parameter = "completion" if "completion" in self._named else next(iter(self._named), "")
        codes = code_of(function)
        self._mentioned = {constant for code in codes for constant in code.co_consts if isinstance(constant, str)}
        self._withheld, self.state = withheld, SandboxedState(function)
        if withheld:
            withheld.end_loading([code.co_filename for code in codes[:1]])
        self._loop: asyncio.AbstractEventLoop | None = None
        self.info = self._signature()

    def start(self, setup: object) -> Callable[[Sequence[Item]], list[Packed]]:
        given = msgspec.convert(setup, Setup)
        shared = json.loads(given.shared_json or "{}")
        self.state.begin(shared.pop(STATE, {}))

        def score(items: Sequence[Item]) -> list[Packed]:
            if self._withheld:
                self._withheld.begin_task()
            try:
                if self._convention == "trl":
                    results = self._call_with_lists(given, items, shared)
                    self.state.report_in(results[0], given.options.get("batch"))
                    return results
                return [self._call_with_item(given, items[0])]
            except Unusable as error:
                return [bad_input(error)] * len(items)

        return score

    def _guess_convention(self, otherwise: Convention) -> Convention:
        if "completion" in self._named:
            return "plain"
        if {"completions", "completion_ids", "prompts"} & self._named.keys() or not self._named:
            return "trl"
        return "verl" if "solution_str" in self._named else otherwise

    def _signature(self) -> Signature:
        try:
            hints = typing.get_type_hints(self._function)
        except Exception:  # A hint may name something that is imported only for type checking.
            hints = {}
        given = {"trl": _FROM_TRL, "verl": ("solution_str", *(field.name for field in _VERL_FIELDS))}
        fields = list(_VERL_FIELDS) if self._convention == "verl" else []
        options = dict(_TRL_OPTIONS) if self._convention == "trl" else {}
        for name, parameter in self._named.items():
            if name in given.get(self._convention, (self._text_parameter,)):
                continue
            if self._convention == "trl" and name == "prompts":
                fields.append(Field(name, "prompt", optional=True))
            elif parameter.default is parameter.empty:
                # Many TRL functions list completion_ids only because TRL passes it.
                fields.append(Field(name, name, optional=name == "completion_ids" and "completions" in self._named))
            elif self._convention == "trl" and parameter.default is None:
                fields.append(Field(name, name, optional=True))
            else:
                options[name] = option_of(hints.get(name), parameter.default)
        open_ended = self._convention == "trl" and self._takes_any
        return Signature(tuple(fields), options, self._convention, open_ended, _is_async(self._function))

    def _call_with_item(self, setup: Setup, item: Item) -> Packed:
        text = item[0] if item[1] is None else f"<think>{item[1]}</think>{item[0]}"
        fields = _columns_of(item, setup)
        if self._convention == "verl":
            fields = {"data_source": None, **fields, "solution_str": text, "extra_info": fields.get("extra_info") or {}}
        else:
            fields[self._text_parameter] = text
        return read_value(self._call(fields | setup.options), {})

    def _call_with_lists(self, setup: Setup, items: Sequence[Item], shared: dict[str, Any]) -> list[Packed]:
        rows = []
        for item in items:
            columns = _columns_of(item, setup)
            wrapped = [{"role": "assistant", "content": item[0]}] if setup.options.get("messages") else item[0]
            if "prompt" in columns and "prompt" not in self._named:
                columns["prompts"] = columns.pop("prompt")
            rows.append({"completions": columns.pop(MESSAGES, wrapped)} | columns)
        extras: list[dict[str, Any]] = [{} for _ in items]

        def log_extra(column: str, values: list[Any]) -> None:
            for extra, value in zip(extras, values, strict=False):
                extra[f"log_extra:{column}"] = value

        def log_metric(name: str, value: float) -> None:
            extras[0][f"log_metric:{name}"] = float(value)

        state = shared.get("trainer_state")
        from_trl = {
            "prompts": [None] * len(items),
            "completion_ids": [None] * len(items),
            "trainer_state": SimpleNamespace(**state) if state else None,
            "log_extra": log_extra,
            "log_metric": log_metric,
        }
        passed = shared.get(ARGUMENTS, ())
        known = {name: value for name, value in shared.items() if name != ARGUMENTS} | from_trl
        known |= {name: [row.get(name) for row in rows] for row in rows for name in row}
        # It gets what the trainer passed, in that order. Of TRL's own arguments, it gets no other unless it needs it.
        names = [*passed, *(name for name in known if name not in from_trl or any(name in row for row in rows))]
        names += [name for name in from_trl if self._needs(name, from_trainer=ARGUMENTS in shared)]
        options = {key: value for key, value in setup.options.items() if key not in _TRL_OPTIONS}
        returned = self._call({name: known[name] for name in names if name in known} | options)
        return read_values(returned, extras)

    def _needs(self, name: str, *, from_trainer: bool) -> bool:
        """Where no trainer is calling, as in `rewardd score`, a function may still look for it in `**kwargs`."""
        if name in self._named:
            return not from_trainer or self._named[name].default is inspect.Parameter.empty
        return not from_trainer and name in self._mentioned

    def _call(self, arguments: dict[str, Any]) -> Any:
        if not self._takes_any:
            arguments = {name: value for name, value in arguments.items() if name in self._named}
        by_position = [name for name, p in self._named.items() if p.kind is p.POSITIONAL_ONLY and name in arguments]
        returned = self._function(*[arguments.pop(name) for name in by_position], **arguments)
        if not inspect.isawaitable(returned):
            return returned
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(returned)


def _columns_of(item: Item, setup: Setup) -> dict[str, Any]:
    columns = columns_of(item, setup.columns)
    for name, value in columns.items():
        if type(value) is dict and len(value) == 1 and type(value.get(ATTRIBUTES)) is dict:
            columns[name] = _Attributes(**value[ATTRIBUTES])
    return columns


def _is_async(function: Any) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    return any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))
