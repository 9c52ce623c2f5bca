"""Finds a policy that has come to give one answer to most prompts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy

from trainer_client.analytics.tallies import Subject

from .evidence import chance, last_trouble
from .run import Run, Series

_MOST = 0.55  # The share of prompts that get one answer.
_FEWEST_GROUPS, _FEWEST_PROMPTS = 4, 5
_UNLIKELY = 1e-4

_GRADED = "(SELECT * FROM groups JOIN members ON checker = outcome WHERE run = $run AND solved + wrong > 0)"
# Each group counts as 1, which is divided among its completions. The answers of the last twentieth of the run are
# the suspects, and the commonest of the whole run are their rivals.
_LEADERS = f"""
CREATE OR REPLACE TABLE leaders AS
WITH weights AS (
    SELECT subject, answer_key, sum(given / tries) AS overall, sum(given / tries) FILTER (stretch >= late) AS lately
    FROM {_GRADED} JOIN mistakes USING (grp)
    JOIN (SELECT subject, quantile_disc(DISTINCT stretch, 0.951) AS late FROM {_GRADED} GROUP BY 1) USING (subject)
    GROUP BY subject, answer_key
)
SELECT subject, unnest(list_distinct(arg_max(answer_key, lately, 2) || arg_max(answer_key, overall, 4))) AS answer_key
FROM weights GROUP BY subject
"""
_ANSWERS = f"""
SELECT subject, answer_key, stretch, sum(wrongly / tries), count(*) FILTER (rightly), any_value(answers.rollout)
FROM (
    SELECT grp, answer_key, count(*) FILTER (NOT solved) AS wrongly, bool_or(solved) AS rightly, min(rollout) AS rollout
    FROM rollouts SEMI JOIN leaders USING (answer_key) GROUP BY grp, answer_key
) AS answers JOIN {_GRADED} USING (grp) SEMI JOIN leaders USING (subject, answer_key) GROUP BY ALL
"""


class Collapse(NamedTuple):
    subject: Subject
    answer_key: int
    rollout: int  # One that gives the answer.
    start: int  # The stretch in which it began.
    share: float
    groups: float
    share_before: float | None  # It is None if the run began so.


def collapses(run: Run) -> Iterator[Collapse]:
    """Those of whole rewards, and then those of the cases of rewards that have not collapsed."""
    if 0 < run.query("SELECT count(*) FROM prompts WHERE run = $run")[0][0] < _FEWEST_PROMPTS:
        return
    subjects = run.subjects.fill_members()  # A reward comes before its cases.
    graded: defaultdict[int, list[Any]] = defaultdict(list)
    for place, *counts in run.query(f"SELECT subject, stretch, count(*) FROM {_GRADED} GROUP BY ALL"):
        graded[place].append(counts)
    run.query(_LEADERS)
    answers: defaultdict[int, defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    givers = {}
    for place, key, *counts, giver in run.query(_ANSWERS):
        givers[key] = giver
        answers[place][key].append(counts)
    collapsed = set()
    for place in sorted(answers):
        if subjects[place].path in collapsed:
            continue
        [groups] = run.along(graded[place])
        # Only prompts with another gold count, or a dataset of yes and no would look collapsed.
        given = {key: run.along(rows) for key, rows in answers[place].items()}
        shares = {key: (numpy.minimum(wrong, groups - right), groups - right) for key, (wrong, right) in given.items()}
        for key in shares:
            if found := _collapse(key, shares, groups):
                yield Collapse(subjects[place], key, givers[key], *found)
                collapsed |= set() if subjects[place].case else {subjects[place].path}
                break


def _collapse(
    key: int, shares: dict[int, tuple[Series, Series]], graded: Series
) -> tuple[int, float, float, float | None] | None:
    (given, of), [stretches] = shares[key], numpy.nonzero(graded)
    if (place := last_trouble((given - _MOST * of)[stretches])) is None:
        return None
    start = int(stretches[place])
    during = {other: each[start:].sum() / max(among[start:].sum(), 1) for other, (each, among) in shares.items()}
    share, groups = during.pop(key), of[start:].sum()
    before = given[:start].sum() / of[:start].sum() if of[:start].sum() >= _FEWEST_GROUPS else None
    usual = max(0.05, 0.5 if before is None else before, *during.values())
    if groups < _FEWEST_GROUPS or share <= usual or chance(share, usual, groups) > _UNLIKELY:
        return None
    return start, share, groups, before
