"""How each prompt fared over the whole run: which are always or never solved, and whose gold looks wrong."""

from __future__ import annotations

import heapq
import itertools
import math
import re
import statistics
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from .groups import Group

LISTED = 50
_MOST_PROMPTS = 100_000
_MOST_CANDIDATES = 5000
_MOST_ANSWERS = 8
_SELDOM = 0.25  # A prompt is seldom solved if at most this share of its completions is right.
_LUCK = 0.1  # So many completions may hit a wrong gold by accident.
_AGREEMENT, _AGREEMENT_IF_SOLVED = 0.5, 0.75  # A gold that some completion reached is likelier to be right.
_FEWEST_AGREEING = 3
_FALSE_DISCOVERIES = 0.02
_FEWEST_UNANIMOUS, _NEARLY_ALL = 4, 0.85
_RARE_SHARE, _RARE_COUNT = 0.05, 3  # Where more prompts are unanimous, the policy is merely sure of its mistakes.
_LABEL_SHARE, _LABEL_COUNT = 0.15, 5  # An answer that is the gold of so many prompts is one of a few labels.
_MOST_GOLDS = 1000
_TYPESETTING = re.compile(r"\s+|\\(?:left|right|[,!])|(?<=\\)[dt](?=frac)|(?<=[\^_])\{(\w)\}")
_CHOICE = re.compile(r"\W*(\\text\w*\W*)?([A-J]|(?i:yes|no|true|false))\W*")


def is_choice(gold: str) -> bool:
    """Whether it is one of a few options. Wrong answers then agree for lack of others."""
    return len(gold) < 20 and bool(_CHOICE.fullmatch(gold))


def without_respellings(answers: dict[str, int]) -> dict[str, int]:
    """Counts the answers that differ only in spacing, case or typesetting under the first of them."""
    firsts: dict[str, str] = {}
    counts: dict[str, int] = {}
    for answer, count in answers.items():
        first = firsts.setdefault(answer if answer.isdigit() else _TYPESETTING.sub(r"\1", answer).casefold(), answer)
        counts[first] = counts.get(first, 0) + count
    return counts


@dataclass(slots=True)
class Prompt:
    """`reward` is the spec that says whether it was solved, and `first_x` is the step of its first group."""

    reward: str
    case: str
    text: str
    gold: str
    row: int
    first_x: int
    first_answer: str
    tries: int = 0
    solved: int = 0
    answered: int = 0
    wrong: dict[str, int] | None = None  # The commonest wrong answers, in the groups that seldom solved it.


@dataclass(frozen=True)
class Agreement:
    """A prompt that is hardly ever solved, while most of its completions give one other answer."""

    prompt: Prompt
    answer: str
    agreeing: int
    answered: int


class Prompts:
    """When there are too many to keep, the oldest are summed up and forgotten. One that returns then counts as new."""

    def __init__(self) -> None:
        self.count = self.repeated = self.always_count = self.never_count = 0
        self.always: list[Prompt] = []
        self.never: list[Prompt] = []
        self._open: dict[Hashable, Prompt] = {}
        self._candidates: list[Prompt] = []
        self._tries = self._solved = self._seldom = 0
        # Pairs of wrong answers, in groups whose gold some completion bore out. They go by whether it is a choice.
        self._pairs: Counter[bool] = Counter()
        self._equal_pairs: Counter[bool] = Counter()
        self._golds: Counter[str] = Counter()

    def add(self, group: Group, spec: str, case: str, tries: int, solved: int, wrong: Mapping[str, int]) -> None:
        if not (prompt := self._open.get(key := (group.prompt, group.gold))):
            if len(self._open) >= _MOST_PROMPTS:
                self.settle(_MOST_PROMPTS // 2)
            leader = max(wrong, key=wrong.__getitem__, default="")
            prompt = self._open[key] = Prompt(spec, case, group.preview, group.gold, group.rows[0], group.xs[0], leader)
            if len(self._golds) < _MOST_GOLDS or group.gold in self._golds:
                self._golds[group.gold] += 1
        answered = sum(wrong.values())
        prompt.tries += tries
        prompt.solved += solved
        prompt.answered += solved + answered
        if solved and answered > 1:
            choice = is_choice(group.gold)
            self._pairs[choice] += math.comb(answered, 2)
            self._equal_pairs[choice] += sum([count * (count - 1) // 2 for count in wrong.values()])
        if wrong and solved <= _SELDOM * tries:
            counts = prompt.wrong = prompt.wrong or {}
            for answer, count in wrong.items():
                counts[answer] = counts.get(answer, 0) + count
            while len(counts) > _MOST_ANSWERS:
                del counts[min(counts, key=counts.__getitem__)]

    def settle(self, most: int | None = None) -> None:
        """Sums up the oldest prompts, or all of them."""
        prompts = [self._open.pop(key) for key in list(itertools.islice(self._open, most))]
        self.count += len(prompts)
        self._tries += sum(prompt.tries for prompt in prompts)
        self._solved += sum(prompt.solved for prompt in prompts)
        self._seldom += sum(0 < prompt.solved <= max(1, _SELDOM * prompt.tries) < prompt.tries for prompt in prompts)
        repeated = [prompt for prompt in prompts if prompt.tries > 1]
        always = [prompt for prompt in repeated if prompt.solved == prompt.tries]
        never = [prompt for prompt in repeated if not prompt.solved]
        self.repeated += len(repeated)
        self.always_count += len(always)
        self.never_count += len(never)
        self.always = heapq.nlargest(LISTED, self.always + always, key=lambda prompt: prompt.tries)
        self.never = heapq.nlargest(LISTED, self.never + never, key=lambda prompt: prompt.tries)
        unsolved = [prompt for prompt in repeated if prompt.solved <= _LUCK * prompt.tries]
        candidates = self._candidates + [prompt for prompt in unsolved if _most_agreeing(prompt) >= _FEWEST_AGREEING]
        self._candidates = heapq.nlargest(_MOST_CANDIDATES, candidates, key=_most_agreeing)

    def agreements(self, collapsed: Mapping[str, float]) -> tuple[list[Agreement], list[Agreement]]:
        """Those that make a gold suspect, and the rest. The strongest come first.

        A model repeats its mistakes, so some sound prompts show agreement too. How many would is estimated from the
        run itself, and the procedure of Benjamini and Hochberg then keeps the false discoveries few. One group is too
        small to pass that test in every run, so unanimity on a free answer counts too, for as long as it is rare.

        `collapsed` has each answer that the policy came to give to everything, with a step at which it did not yet.
        """
        found = [found for prompt in self._candidates if (found := _agreement(prompt, collapsed))]
        # About as many sound prompts are too hard as are seldom solved, or are never solved and show no agreement.
        hard = self._seldom + max(0, self.never_count - len(found))
        ranked = sorted(((self._expected(each, hard), each) for each in found), key=lambda pair: pair[0])
        passing = [rank for rank, (expected, _) in enumerate(ranked, 1) if expected <= _FALSE_DISCOVERIES * rank]
        ordered, count = [each for _, each in ranked], max(passing, default=0)
        suspects, others = ordered[:count], ordered[count:]
        unanimous = list(filter(self._is_unanimous, others))
        if len(unanimous) > _RARE_COUNT:
            by_luck_alone = statistics.median(self._expected(each, 0) for each in unanimous)
            if len(unanimous) > _RARE_SHARE * self.count or len(unanimous) < 3 * by_luck_alone:
                return suspects, others
        return suspects + unanimous, list(itertools.filterfalse(self._is_unanimous, others))

    def _is_unanimous(self, agreement: Agreement) -> bool:
        enough = agreement.agreeing >= max(_FEWEST_UNANIMOUS, _NEARLY_ALL * agreement.answered)
        return enough and not agreement.prompt.solved and not self._is_on_a_label(agreement)

    def _is_on_a_label(self, agreement: Agreement) -> bool:
        usual = self._golds[agreement.answer] >= max(_LABEL_COUNT, _LABEL_SHARE * self.count)
        return usual or is_choice(agreement.prompt.gold)

    def _expected(self, agreement: Agreement, hard: int) -> float:
        """How many of the run's prompts would agree so strongly if every gold were right, and so many were too hard."""
        n, k = agreement.answered, agreement.agreeing
        unsolved = hard + self.count * (1 - self._solved / self._tries) ** n
        choice = is_choice(agreement.prompt.gold)
        alike = (self._equal_pairs[choice] + (2 if choice else 0.5)) / (self._pairs[choice] + 2)
        if alike > _NEARLY_ALL and self._is_on_a_label(agreement):
            return math.inf  # Of two options, all wrong answers are the same one.
        log_ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        return unsolved * math.exp(min(0, log_ways + (k - 1) * math.log(alike)))


def _most_agreeing(prompt: Prompt) -> int:
    return max(prompt.wrong.values()) if prompt.wrong else 0


def _agreement(prompt: Prompt, collapsed: Mapping[str, float]) -> Agreement | None:
    counts, answered = dict(prompt.wrong or {}), prompt.answered
    for answer, before in collapsed.items():
        if not (answer == prompt.first_answer and prompt.first_x < before):
            answered -= counts.pop(answer, 0)
    answer = max(counts, key=counts.__getitem__, default="")
    share = _AGREEMENT_IF_SOLVED if prompt.solved else _AGREEMENT
    if answer and counts[answer] >= max(_FEWEST_AGREEING, share * answered):
        return Agreement(prompt, answer, counts[answer], answered)
    return None
