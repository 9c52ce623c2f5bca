"""Audits rows for one reward, by scoring completions that its definition's probes make up."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from trainer_client import Client
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import GOLD_FIELD, Description, Form, Role
from trainer_client.contract.framing import Framing
from trainer_client.contract.results import FAULTS, Result, Status

from ..files.reading import Row
from ..files.records import gold_fields
from ..rewards.definition import Unusable
from ..rewards.probes import Probes, Remark, Sample, worthless
from ..rewards.table import REWARDS
from ..runners.combinations.route import gold_columns
from ..runners.functions.binding import bind_builtin
from .batches import score_all

PROMPT_COLUMNS = ("prompt", "problem", "question")
COST_UNITS = ("requests", "prompt_tokens", "completion_tokens")  # The keys of a served model's `extras["cost"]`.
_PROBED_ROWS = 64  # Of each batch.


class Gravity(Enum):
    """The first three values are the keys of `check --json`."""

    UNGRADABLE = "problems"
    EXPLOIT = "exploits"
    REMARK = "remarks"
    UNPROVED = "unproved"  # No right completion was seen to be paid, because none was at hand.


class RowFinding(NamedTuple):
    """What `check` found out about one row and one reward."""

    row: int
    reward: str
    gravity: Gravity
    what: str  # A fixed phrase, by which rows are counted.
    detail: str
    case: str = ""
    cure: str = ""


class Reader(NamedTuple):
    """A reward that grades a row, and the row as it reads it."""

    spec: str
    probes: Probes[Any]
    sample: Sample[Any]


class Audit:
    """The audit of one batch. The rows in `referenced` have a right completion, which outweighs a made-up one."""

    def __init__(self, client: Client, referenced: Collection[int]) -> None:
        self.readers: defaultdict[int, list[Reader]] = defaultdict(list)  # By row.
        # By spec: its `rows`, the results that a served model has `graded`, and their costs. It is `spared` if a
        # fallback or a gate keeps some rollouts from it.
        self.usage: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.client, self._referenced = client, referenced

    def findings(self, description: Description, items: Mapping[int, Row]) -> Iterator[RowFinding]:
        """`items` go by their rows' numbers. A combination's parts are audited one by one, each on its own rows."""
        if description.route:
            yield from self._route(description, items)
        elif description.parts:
            for part in description.parts:
                yield from self.findings(part, items)
            for part in description.parts[1:] if description.form in (Form.FALLBACK, Form.GATE) else ():
                for each in (part, *part.descendants()):
                    self.usage[each.spec.text]["spared"] = 1
        else:
            yield from self._one(description, items)

    def _route(self, description: Description, items: Mapping[int, Row]) -> Iterator[RowFinding]:
        """An empty completion shows which case each row takes. A row of several tasks is audited once for each."""
        spec, parts = description.spec.text, {part.spec.text: part for part in description.parts}
        tasks = []
        results = score_made_up(self.client, description, [(item, "") for item in items.values()])
        for row, result in zip(items, results, strict=True):
            if result.parts:
                tasks += [(row, slot, task) for slot, task in enumerate(_tasks(items[row], description))]
            elif result.status is Status.BAD_INPUT:
                yield RowFinding(row, spec, Gravity.UNGRADABLE, "the row cannot be routed", result.detail)
            else:
                yield RowFinding(row, spec, Gravity.REMARK, "the row is skipped", "", result.case)
        alike: defaultdict[tuple[str, str, int], dict[int, Row]] = defaultdict(dict)
        results = score_made_up(self.client, description, [(task, "") for *_, task in tasks])
        for (row, slot, task), result in zip(tasks, results, strict=True):
            for part in result.parts:
                alike[part, result.case, slot][row] = task
        for (part, case, _), rows in alike.items():
            yield from (finding._replace(case=case) for finding in self.findings(parts[part], rows))

    def _one(self, description: Description, items: Mapping[int, Row]) -> Iterator[RowFinding]:
        spec = description.spec.text
        probes, options = _probes_for(description)
        answers = {}
        for row, item in items.items():
            if absent := _absent_column(item, description):
                yield RowFinding(row, spec, Gravity.UNGRADABLE, "a column is missing", absent)
                continue
            sample = Sample(options, _fields(item, description), _prompt(item))
            self.readers[row].append(Reader(spec, probes, sample))
            right, remarks = None, []
            with contextlib.suppress(Unusable):  # The service says what is wrong with it, below.
                right, remarks = probes.right(sample), list(probes.remarks(sample))
            remarks = [right, *remarks] if isinstance(right, Remark) else remarks
            if not description.builtin:  # The remarks are accuracy's, and its gold need not be mathematics.
                remarks = [remark for remark in remarks if remark.fatal and row not in self._referenced]
            for remark in remarks:
                yield RowFinding(row, spec, Gravity.UNGRADABLE if remark.fatal else Gravity.REMARK, *remark[:2])
            if not any(remark.fatal for remark in remarks):
                answers[row] = right if isinstance(right, str) else ""

        sound = []
        results = self._score(description, [(items[row], answer) for row, answer in answers.items()])
        for (row, answer), result in zip(answers.items(), results, strict=True):
            trouble = _trouble(description, result, answer)
            if trouble and (row not in self._referenced or result.status is Status.BAD_INPUT):
                yield RowFinding(row, spec, Gravity.UNGRADABLE, *trouble)
            elif result.status is Status.OK:
                sound.append(row)
                proved = row in self._referenced or (answer and is_paid(description, result))
                if not proved and description.role in (Role.CORRECTNESS, Role.UNSTATED):
                    yield RowFinding(row, spec, Gravity.UNPROVED, "", "")
        self.usage[spec]["rows"] += len(sound)
        yield from self._exploits(description, sound, items)

    def _exploits(self, description: Description, rows: list[int], items: Mapping[int, Row]) -> Iterator[RowFinding]:
        tried = []
        for place, row in enumerate(rows):
            _, probes, sample = self.readers[row][-1]
            with contextlib.suppress(Unusable):
                for probe in probes.wrong(sample) if probes.every_row or place < _PROBED_ROWS else ():
                    tried.append((row, probe))
        results = self._score(description, [(items[row], probe.completion) for row, probe in tried])
        paid = {
            (row, probe.what): f"it gave {result.reward:g} to {probe.completion[-80:]!r}"
            for (row, probe), result in zip(tried, results, strict=True)
            if is_paid(description, result)
        }
        for (row, what), detail in paid.items():
            yield RowFinding(row, description.spec.text, Gravity.EXPLOIT, f"the reward pays for {what}", detail)

    def _score(self, description: Description, trials: Sequence[tuple[Row, object]]) -> list[Result]:
        results = score_made_up(self.client, description, trials)
        for cost in filter(None, (result.extras.get("cost") for result in results if description.builtin)):
            self.usage[description.spec.text].update({unit: cost.get(unit) or 0 for unit in COST_UNITS}, graded=1)
        return results


def is_paid(description: Description, result: Result) -> bool:
    """A user's function does not say what is correct, so any reward above its floor counts, but not one for layout."""
    if result.status is not Status.OK or result.reward is None:
        return False
    if "cost" in result.extras and description.builtin and not result.parts:  # A model has graded it on a scale.
        return result.reward >= (description.floor + description.top) / 2
    if result.correct is not None:
        return result.correct
    checkers = [pair for pair in description.walk(result) if not pair[0].parts and pair[0].role is Role.UNSTATED]
    return any(is_paid(*pair) for pair in checkers) if checkers else result.reward > max(description.floor, 0)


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


def _trouble(description: Description, result: Result, answer: str) -> tuple[str, str] | None:
    if result.status is Status.BAD_INPUT:
        return "the gold or another field is empty or unreadable", result.detail
    if result.status in FAULTS or result.status is Status.UNAVAILABLE:
        return "the reward fails on the gold itself", f"{result.status}: {result.detail}"
    expects_pay = answer and description.builtin and description.role is Role.CORRECTNESS
    if expects_pay and result.status is Status.OK and not is_paid(description, result):
        read = f"given as the answer, it was read as {result.answer!r}: {result.detail}"
        return "the gold does not match itself", read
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
            columns = " or ".join(map(repr, field.column.split("|")))
            return f"there is no column {columns}. The row has: {', '.join(item)}. {remedy}"
    return ""


def _fields(item: Row, description: Description) -> dict[str, Any]:
    fields = {f.name: value for f in description.fields if (value := lookup(item, f.column)) is not ABSENT}
    if description.builtin:
        return defaultdict(lambda: None, fields)
    golds = [*gold_fields(description), *(field for field in description.fields if not field.optional), GOLD_FIELD]
    return {GOLD_FIELD.name: None if (gold := lookup(item, golds[0].column)) is ABSENT else gold}


def _prompt(item: Row) -> str | None:
    prompt: Any = next((item[column] for column in PROMPT_COLUMNS if item.get(column)), None)
    if isinstance(prompt, list):
        prompt = "\n".join(str(message.get("content")) for message in prompt if isinstance(message, dict))
    return prompt if isinstance(prompt, str) else None


def score_made_up(client: Client, description: Description, trials: Sequence[tuple[Row, object]]) -> list[Result]:
    """A TRL function gets messages if the dataset's prompts are messages, as it would from the trainer."""
    made = []
    for item, text in trials:
        conversational = description.takes_lists and isinstance(item.get("prompt"), list) and isinstance(text, str)
        completion = [{"role": "assistant", "content": text}] if conversational else text
        made.append({"completion_ids": [0], **item, description.completion_column: completion})
    spec = description.spec.text
    return [results[spec] for results in score_all(client, made, [spec], Framing(), trial=True)]
