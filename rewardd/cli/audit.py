"""Audits rows for one reward, by scoring completions that its definition's probes make up."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any, NamedTuple

from trainer_client import Client
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import FAULTS, Result, Status
from trainer_client.contract.totals import is_correct

from ..files.reading import Row
from ..rewards.definition import Unusable
from ..rewards.probes import Probes, Remark, Sample, worthless
from ..rewards.table import REWARDS
from ..runners.combinations.route import gold_columns
from ..runners.functions.binding import bind_builtin
from .batches import score_all

PROMPT_COLUMNS = ("prompt", "problem", "question")
_GOLD_NAMES = ("solution", "ground_truth", "answer", "gold", "label", "target")
_PROBED_ROWS = 64  # Of each batch.


class Gravity(Enum):
    """The values are the keys of `check --json`."""

    UNGRADABLE = "problems"
    EXPLOIT = "exploits"
    REMARK = "remarks"


class Finding(NamedTuple):
    row: int
    reward: str
    gravity: Gravity
    what: str  # A fixed phrase, by which rows are counted.
    detail: str
    case: str = ""


def audit(client: Client, description: Description, items: Mapping[int, Row]) -> Iterator[Finding]:
    """`items` go by their rows' numbers. A combination's parts are audited one by one, each on its own rows."""
    if description.route:
        yield from _audit_route(client, description, items)
    elif description.parts:
        for part in description.parts:
            yield from audit(client, part, items)
    else:
        yield from _audit_one(client, description, items)


def _audit_route(client: Client, description: Description, items: Mapping[int, Row]) -> Iterator[Finding]:
    """An empty completion shows which case each row takes. A row of several tasks is audited once for each."""
    spec, parts = description.spec.text, {part.spec.text: part for part in description.parts}
    tasks = []
    for row, result in zip(items, _score(client, description, [(item, "") for item in items.values()]), strict=True):
        if result.parts:
            tasks += [(row, slot, task) for slot, task in enumerate(_tasks(items[row], description))]
        elif result.status is Status.BAD_INPUT:
            yield Finding(row, spec, Gravity.UNGRADABLE, "the row cannot be routed", result.detail)
        else:
            yield Finding(row, spec, Gravity.REMARK, "the row is skipped", "", result.case)
    alike: defaultdict[tuple[str, str, int], dict[int, Row]] = defaultdict(dict)
    results = _score(client, description, [(task, "") for *_, task in tasks])
    for (row, slot, task), result in zip(tasks, results, strict=True):
        for part in result.parts:
            alike[part, result.case, slot][row] = task
    for (part, case, _), rows in alike.items():
        yield from (finding._replace(case=case) for finding in audit(client, parts[part], rows))


def _tasks(item: Row, route: Description) -> list[Row]:
    names = lookup(item, route.route)
    if not isinstance(names, list) or not names:
        return [item]
    golds = {column: lookup(item, column) for column in gold_columns(route)}
    paired = {column: gold for column, gold in golds.items() if isinstance(gold, list) and len(gold) == len(names)}
    return [
        item | {column: gold[slot] for column, gold in paired.items()} | {route.route: name}
        for slot, name in enumerate(names)
    ]


def _audit_one(client: Client, description: Description, items: Mapping[int, Row]) -> Iterator[Finding]:
    spec = description.spec.text
    probes, options = _probes_for(description)
    samples, answers = {}, {}
    for row, item in items.items():
        if absent := _absent_column(item, description):
            yield Finding(row, spec, Gravity.UNGRADABLE, "a column is missing", absent)
            continue
        sample = samples[row] = Sample(options, _fields(item, description), _prompt(item))
        right, remarks = None, []
        with contextlib.suppress(Unusable):  # The service says what is wrong with it, below.
            right, remarks = probes.right(sample), list(probes.remarks(sample))
        for remark in [right, *remarks] if isinstance(right, Remark) else remarks:
            if remark.fatal or description.builtin:
                yield Finding(row, spec, Gravity.UNGRADABLE if remark.fatal else Gravity.REMARK, *remark[:2])
        if not isinstance(right, Remark) and not any(remark.fatal for remark in remarks):
            answers[row] = right or ""

    sound = []
    results = _score(client, description, [(items[row], answer) for row, answer in answers.items()])
    for (row, answer), result in zip(answers.items(), results, strict=True):
        if trouble := _trouble(
            result, expects_pay=bool(answer) and description.builtin and description.role is Role.CORRECTNESS
        ):
            yield Finding(row, spec, Gravity.UNGRADABLE, *trouble)
        elif result.status is Status.OK:
            sound.append(row)

    tried = []
    for row in sound if probes.every_row else sound[:_PROBED_ROWS]:
        with contextlib.suppress(Unusable):
            for probe in probes.wrong(samples[row]):
                tried.append((row, probe))
    results = _score(client, description, [(items[row], probe.completion) for row, probe in tried])
    paid = {
        (row, probe.what): f"it gave {result.reward:g} to {probe.completion[-80:]!r}"
        for (row, probe), result in zip(tried, results, strict=True)
        if result.status is Status.OK and result.reward is not None
        if result.correct or (result.correct is None and result.reward > max(description.floor, 0))
    }
    for (row, what), detail in paid.items():
        yield Finding(row, spec, Gravity.EXPLOIT, f"the reward pays for {what}", detail)


def _trouble(result: Result, *, expects_pay: bool) -> tuple[str, str] | None:
    if result.status is Status.BAD_INPUT:
        return "the gold or another field is empty or unreadable", result.detail
    if result.status in FAULTS or result.status is Status.UNAVAILABLE:
        return "the reward fails on the gold itself", f"{result.status}: {result.detail}"
    if expects_pay and result.status is Status.OK and not is_correct(result):
        return (
            "the gold does not match itself",
            f"given as the answer, it was read as {result.answer!r}: {result.detail}",
        )
    return None


def _probes_for(description: Description) -> tuple[Probes[Any], Any]:
    """A user's function is tried as accuracy is. A reward for layout or shaping is meant to pay for any answer."""
    definition = REWARDS.get(description.name) if description.builtin else None
    options = bind_builtin(description.spec, definition)[1] if definition else REWARDS["accuracy"].options()
    if description.role in (Role.LAYOUT, Role.SHAPING):
        return (definition and definition.probes) or Probes(wrong=lambda sample: ()), options
    return (definition or REWARDS["accuracy"]).probes or Probes(wrong=worthless), options


def _absent_column(item: Row, description: Description) -> str:
    for field in () if description.optional else description.fields:
        if not field.optional and field.name != "completion_ids" and lookup(item, field.column) is ABSENT:
            remedy = f"Name the right one with {description.name}:{field.name}=COLUMN"
            return f"there is no column {field.column!r}. The row has: {', '.join(item)}. {remedy}"
    return ""


def _fields(item: Row, description: Description) -> dict[str, Any]:
    fields = {f.name: value for f in description.fields if (value := lookup(item, f.column)) is not ABSENT}
    if description.builtin:
        return defaultdict(lambda: None, fields)
    required = sorted((f.name for f in description.fields if not f.optional), key=lambda name: name not in _GOLD_NAMES)
    return {"solution": fields.get(required[0]) if required else item.get("solution")}


def _prompt(item: Row) -> str | None:
    prompt: Any = next((item[column] for column in PROMPT_COLUMNS if item.get(column)), None)
    if isinstance(prompt, list):
        prompt = "\n".join(str(message.get("content")) for message in prompt if isinstance(message, dict))
    return prompt if isinstance(prompt, str) else None


def _score(client: Client, description: Description, trials: list[tuple[Row, str]]) -> list[Result]:
    """A TRL function gets messages if the dataset's prompts are messages, as it would from the trainer."""
    made = []
    for item, text in trials:
        conversational = description.takes_lists and isinstance(item.get("prompt"), list)
        completion = [{"role": "assistant", "content": text}] if conversational else text
        made.append({"completion_ids": [0], **item, description.completion_column: completion})
    spec = description.spec.text
    return [results[spec] for results in score_all(client, made, [spec], trial=True)]
