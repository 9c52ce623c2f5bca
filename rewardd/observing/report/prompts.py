"""How each prompt fared over the whole run: which are always or never solved, and whose gold looks wrong."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from .groups import Group

LISTED = 50
_MOST_PROMPTS = 100_000
_MOST_CANDIDATES = 5000
_MOST_ANSWERS = 8
_SELDOM = 0.25  # A prompt is seldom solved if at most this share of its completions is right.
_LUCK = 0.1  # So many completions may hit a wrong gold by accident.
_AGREEMENT = 0.5
_FEWEST_AGREEING = 3
_FALSE_DISCOVERIES = 0.02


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
        self._pairs = self._equal_pairs = 0  # Of wrong answers, in groups whose gold some completion bore out.

    def add(self, group: Group, spec: str, case: str, tries: int, solved: int, wrong: Mapping[str, int]) -> None:
        if not (prompt := self._open.get(key := (group.prompt, group.gold))):
            if len(self._open) >= _MOST_PROMPTS:
                self.settle(_MOST_PROMPTS // 2)
            leader = max(wrong, key=wrong.__getitem__, default="")
            prompt = self._open[key] = Prompt(spec, case, group.preview, group.gold, group.row, group.x, leader)
        answered = sum(wrong.values())
        prompt.tries += tries
        prompt.solved += solved
        prompt.answered += solved + answered
        if solved:
            self._pairs += math.comb(answered, 2)
            self._equal_pairs += sum([count * (count - 1) // 2 for count in wrong.values()])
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
        """Those that chance does not explain, and the rest. The strongest come first.

        A model repeats its mistakes, so some sound prompts show agreement too. How many would is estimated from the
        run itself, and the procedure of Benjamini and Hochberg then keeps the false discoveries few.

        `collapsed` has each answer that the policy came to give to everything, with a step at which it did not yet.
        """
        found = [found for prompt in self._candidates if (found := _agreement(prompt, collapsed))]
        ranked = sorted(((self._expected(each), each) for each in found), key=lambda pair: pair[0])
        passing = [rank for rank, (expected, _) in enumerate(ranked, 1) if expected <= _FALSE_DISCOVERIES * rank]
        ordered = [each for _, each in ranked]
        return ordered[: max(passing, default=0)], ordered[max(passing, default=0) :]

    def _expected(self, agreement: Agreement) -> float:
        """How many of the run's prompts would agree so strongly if every gold were right."""
        n, k = agreement.answered, agreement.agreeing
        # About as many sound prompts are never solved as are seldom solved, and more if few answers are right at all.
        unsolved = self._seldom + self.count * (1 - self._solved / self._tries) ** n
        alike = (self._equal_pairs + 0.5) / (self._pairs + 2)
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
    if answer and counts[answer] >= max(_FEWEST_AGREEING, _AGREEMENT * answered):
        return Agreement(prompt, answer, counts[answer], answered)
    return None
