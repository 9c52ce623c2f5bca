"""How each prompt fared over the whole run: which are always or never solved, and whose gold looks wrong."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trainer_client.analytics.signals import PassRates

from ..examples import uses_a_gold
from .rollouts import Rollout, fetch
from .run import Run

LISTED = 50
_MOST_CANDIDATES, _MOST_SUSPECTS = 5000, 1000
_SHOWN_ROLLOUTS = 3
_SELDOM = 0.25  # A prompt is seldom solved if at most this share of its completions is right.
_LUCK = 0.1  # So many completions may hit a wrong gold by accident.
_AGREEMENT, _AGREEMENT_IF_SOLVED = 0.5, 0.75  # A gold that some completion reached is likelier to be right.
_FEWEST_AGREEING = 3
_FALSE_DISCOVERIES = 0.02
_FEWEST_UNANIMOUS, _NEARLY_ALL = 4, 0.85
_RARE_SHARE, _RARE_COUNT = 0.05, 3  # Where more prompts are unanimous, the policy is merely sure of its mistakes.
_LABEL_SHARE, _LABEL_COUNT = 0.15, 5  # An answer that is the gold of so many prompts is one of a few labels.

# For each prompt that is hardly ever solved, the commonest wrong answer in the groups that seldom solved it.
_CANDIDATES = f"""
WITH unsolved AS (SELECT * FROM prompts WHERE run = $run AND tries > 1 AND solved <= {_LUCK} * tries),
given AS (
    SELECT prompt, answer_key, sum(given)::BIGINT AS given,
        coalesce(min(x) FILTER (2 * given >= wrong), 1e18) >= any_value(since) AS is_collapse
    FROM mistakes JOIN groups USING (grp) SEMI JOIN unsolved USING (run, prompt) LEFT JOIN collapsed USING (answer_key)
    WHERE solved <= {_SELDOM} * tries GROUP BY prompt, answer_key
), agreed AS (
    SELECT prompt, arg_max(answer_key, given) FILTER (is_collapse IS NOT true) AS answer_key,
        max(given) FILTER (is_collapse IS NOT true) AS agreeing,
        coalesce(sum(given) FILTER (is_collapse), 0) AS collapsed
    FROM given GROUP BY prompt
), golds AS (SELECT gold AS answer_key, count(*) AS uses FROM prompts WHERE run = $run GROUP BY gold)
SELECT prompt, answer_key, agreeing, (answered - collapsed)::BIGINT AS counted, tries, solved, is_choice,
    coalesce(uses, 0)
FROM unsolved JOIN agreed USING (prompt) LEFT JOIN golds USING (answer_key)
WHERE agreeing >= greatest({_FEWEST_AGREEING}, counted * if(solved > 0, {_AGREEMENT_IF_SOLVED}, {_AGREEMENT}))
ORDER BY agreeing DESC, position LIMIT {_MOST_CANDIDATES}
"""
# The pairs of wrong answers in groups with a correct completion, and how many of those pairs are equal.
_PAIRS = """
SELECT is_choice, sum(wrong * (wrong - 1) // 2), sum(equal)
FROM groups JOIN (SELECT grp, sum(given * (given - 1) // 2) AS equal FROM mistakes GROUP BY grp) USING (grp)
WHERE run = $run AND prompt IS NOT NULL AND solved > 0 GROUP BY is_choice
"""
_AGREEING = f"""
SELECT prompt, arg_min(rollout, position, {_SHOWN_ROLLOUTS}) FROM rollouts
SEMI JOIN wanted_answers USING (prompt, answer_key) WHERE run = $run GROUP BY prompt
"""


@dataclass
class Agreement:
    """A prompt that is hardly ever solved, while most of its completions give one other answer."""

    prompt: int
    answer_key: int
    agreeing: int
    answered: int
    tries: int
    solved: int
    is_choice: bool
    uses_as_gold: int  # The number of prompts whose gold is the agreed answer.
    rollouts: Sequence[Rollout] = ()  # The first few that give it. They are fetched only if it is shown.

    @property
    def first(self) -> Rollout:
        return self.rollouts[0]


class Prompts:
    """A run's prompts. `collapsed` has the key of each answer that came to be given to all, with an earlier step."""

    def __init__(self, run: Run, collapsed: Mapping[int, float]) -> None:
        self._run = run
        counts = run.query("SELECT tries, solved, count(*) FROM prompts WHERE run = $run AND tries > 0 GROUP BY ALL")
        self.rates = PassRates({(tries, solved): count for tries, solved, count in counts})
        self.always, self.never = self._listed("solved = tries"), self._listed("solved = 0")
        self._pairs = {choice: (pairs, equal) for choice, pairs, equal in run.query(_PAIRS)}
        all_tries = sum(tries * count for tries, _, count in counts)
        self._pass_rate = sum(solved * count for _, solved, count in counts) / max(all_tries, 1)
        run.database.fill("collapsed", collapsed.items())
        suspects, others = self._sort([Agreement(*row) for row in run.query(_CANDIDATES)])
        self.agreements = others[:LISTED]  # These are not beyond chance, but are worth a look.
        self._fetch_rollouts((suspects := suspects[:_MOST_SUSPECTS]) + self.agreements)
        # Where the rows name no prompt, each visit to one counts as another prompt.
        distinct = {(each.first.main.prompt, each.first.main.gold, each.first.answer): each for each in suspects}
        self.suspects = [each for each in distinct.values() if self._has_a_gold(each.first)]

    def _listed(self, condition: str) -> list[tuple[Rollout, int]]:
        """The prompts that were tried most, each as its first rollout and its number of tries."""
        listed = f"SELECT rollout, tries FROM prompts WHERE run = $run AND tries > 1 AND {condition}"
        tries = dict(self._run.query(f"{listed} ORDER BY tries DESC, position LIMIT {LISTED}"))
        return [(first, tries[key]) for key, first in fetch(self._run.database, tries).items()]

    def _fetch_rollouts(self, agreements: list[Agreement]) -> None:
        self._run.database.fill("wanted_answers", [(each.prompt, each.answer_key) for each in agreements])
        keys = dict(self._run.query(_AGREEING))
        rollouts = fetch(self._run.database, itertools.chain(*keys.values()))
        for each in agreements:
            each.rollouts = [rollouts[key] for key in keys[each.prompt]]

    def _has_a_gold(self, rollout: Rollout) -> bool:
        """A puzzle or a program is checked against rules, so agreeing on a wrong answer says nothing of a gold."""
        description, result = rollout.main.description, rollout.main.result
        read = [part for part, inner in description.walk(result) if inner.answer == result.answer]
        return all(map(uses_a_gold, [description, *read]))

    def _sort(self, found: list[Agreement]) -> tuple[list[Agreement], list[Agreement]]:
        """Those that make a gold suspect, and the rest. The strongest come first.

        A model repeats its mistakes, so some sound prompts show agreement too. How many would is estimated from the
        run itself, and the procedure of Benjamini and Hochberg then keeps the false discoveries few. One group is too
        small to pass that test in every run, so unanimity on a free answer counts too, for as long as it is rare.
        """
        counts = self.rates.counts.items()
        seldom = sum(count for (tries, solved), count in counts if 0 < solved <= max(1, _SELDOM * tries) < tries)
        # About as many sound prompts are too hard as are seldom solved, or are never solved and show no agreement.
        hard = seldom + max(0, self.rates.never - len(found))
        ranked = sorted(((self._expected(each, hard), each) for each in found), key=lambda pair: pair[0])
        passing = [rank for rank, (expected, _) in enumerate(ranked, 1) if expected <= _FALSE_DISCOVERIES * rank]
        ordered, count = [each for _, each in ranked], max(passing, default=0)
        suspects, others = ordered[:count], ordered[count:]
        unanimous = list(filter(self._is_unanimous, others))
        if len(unanimous) > _RARE_COUNT:
            by_luck_alone = statistics.median(self._expected(each, 0) for each in unanimous)
            if len(unanimous) > _RARE_SHARE * self.rates.prompts or len(unanimous) < 3 * by_luck_alone:
                return suspects, others
        return suspects + unanimous, list(itertools.filterfalse(self._is_unanimous, others))

    def _is_unanimous(self, candidate: Agreement) -> bool:
        enough = candidate.agreeing >= max(_FEWEST_UNANIMOUS, _NEARLY_ALL * candidate.answered)
        return enough and not candidate.solved and not self._is_on_a_label(candidate)

    def _is_on_a_label(self, candidate: Agreement) -> bool:
        return candidate.is_choice or candidate.uses_as_gold >= max(_LABEL_COUNT, _LABEL_SHARE * self.rates.prompts)

    def _expected(self, candidate: Agreement, hard: int) -> float:
        """How many of the run's prompts would agree so strongly if every gold were right, and so many were too hard."""
        n, k = candidate.answered, candidate.agreeing
        unsolved = hard + self.rates.prompts * (1 - self._pass_rate) ** n
        pairs, equal = self._pairs.get(candidate.is_choice, (0, 0))
        alike = (equal + (2 if candidate.is_choice else 0.5)) / (pairs + 2)
        if alike > _NEARLY_ALL and self._is_on_a_label(candidate):
            return math.inf  # Of two options, all wrong answers are the same one.
        log_ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        return float(unsolved * math.exp(min(0, log_ways + (k - 1) * math.log(alike))))
