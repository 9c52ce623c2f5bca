"""The rollouts that an address asks for. What a user typed reaches DuckDB only as a parameter, never as SQL."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from trainer_client.analytics.tallies import Subject
from trainer_client.contract.errors import RewarddError
from trainer_client.contract.results import FAULTS

from ..examples import PROMPT_COLUMNS
from ..ledger import OTHERS
from ..plots import Plot
from ..report.database import Database
from ..report.outcomes import Outcome
from ..report.page import axis_of
from ..report.rollouts import fetch
from ..report.run import VALUE_OF, Run

PAGE_SIZE = 40
_ORDERS = {
    "earliest": "position",
    "latest": "position DESC",
    "highest": "reward DESC NULLS LAST, position DESC",
    "lowest": "reward NULLS LAST, position DESC",
    "advantage": "advantage DESC NULLS LAST, position DESC",
    "longest": "chars DESC, position",
    "shortest": "chars, position",
}
_PROMPTS = "prompt IN (SELECT prompt FROM prompts WHERE run = $run AND tries > 1 AND solved = {})"
_ONLY = {
    "solved": ("solved", "solved"),
    "unsolved": ("not solved", "NOT solved"),
    "cut": ("cut off", "is_cut"),
    "spread": ("in groups with spread", "has_spread"),
    "flat": ("in groups without spread", "NOT has_spread"),
    "always": ("of prompts always solved", _PROMPTS.format("tries")),
    "never": ("of prompts never solved", _PROMPTS.format(0)),
}
_CONDITIONS = {
    "answer": "answer_key = answer_key($answer)",
    "prompt": "prompt = (SELECT prompt FROM rollouts WHERE rollout = $prompt)",
    "group": "grp = (SELECT grp FROM rollouts WHERE rollout = $group)",
    "missed": "rollout IN (SELECT rollout FROM criteria JOIN links USING (row) WHERE missed AND criterion = $missed)",
}
# The table whose rows are scanned, and the query on their values.
_SCANS = {
    "matches": ("rollouts", "SELECT row FROM ({}) WHERE mentions(value, $text)"),
    "cells": ("links", "SELECT rollout, value FROM ({}) JOIN links USING (row) WHERE value IS NOT NULL"),
}
_POINTS = 40  # A selection has fewer rollouts than its run, so its plots have fewer points.
_CLEAR = 3  # A difference of so many standard errors is not put down to chance.


class BadAddress(RewarddError):
    """An address names something that the runs do not have."""


class Scans:
    """Tables that take a pass over every line to make. The latest of each kind is kept, so that paging is quick."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._made_from: dict[str, object] = {}

    def make(self, table: str, columns: Sequence[str], **parameters: object) -> None:
        """Makes one of `_SCANS`, from the first of these columns that each line has."""
        if self._made_from.get(table) != (columns, parameters):
            rows, sql = _SCANS[table]
            values, paths = self._database.extraction({"value": columns}, f"lines SEMI JOIN {rows} USING (row)")
            self._database.query(f"CREATE OR REPLACE TABLE {table} AS {sql.format(values)}", paths=paths, **parameters)
            self._made_from[table] = columns, parameters


def rollout_named(run: Run, item: str) -> int:
    number = int(item, 16) if re.fullmatch("[0-9a-f]{1,16}", item) else 0
    if not (found := run.query("SELECT rollout FROM rollouts WHERE run = $run AND id = $id::UBIGINT", id=number)):
        raise BadAddress(f"{run.name} has no rollout {item!r}.")
    return int(found[0][0])


class Selection:
    """The rollouts of a run that meet a query's conditions: one page of them, and sums over all the pages."""

    def __init__(self, run: Run, query: Mapping[str, str], scans: Scans) -> None:
        self.run, self._query, self._scans = run, query, scans
        self.filter = run.filter() | {key: value for key, value in query.items() if key not in ("page", "token")}
        self.page = max(1, self._number("page", 1))
        self._pick()
        steps = f"x BETWEEN {self._number('from', -1):d} AND {self._number('to', 2**60):d}"
        inside, select = f"picked WHERE {steps}", run.database.query
        order = _ORDERS.get(query.get("sort", ""), _ORDERS["earliest"])
        limit = f"LIMIT {PAGE_SIZE} OFFSET {(self.page - 1) * PAGE_SIZE}"
        rewards = dict(select(f"SELECT rollout, reward FROM {inside} AND matches ORDER BY {order} {limit}"))
        self.rollouts = [(rollout, rewards[key]) for key, rollout in fetch(run.database, rewards).items()]
        [(self.matching, self.mean)] = select(f"SELECT count(*), avg(reward) FROM {inside} AND matches")
        everyone = f"SELECT coalesce(sum(size), 0) FROM groups WHERE run = {run.number} AND {steps}"
        [(self.among,)] = select(f"SELECT count(*) FROM {inside}" if "text" in query else everyone)
        # `lead` is how much more they are paid than the rest of their groups, in the `mixed` groups that have both.
        # Advantages sum to 0 in a group, so those of the picked rollouts also give the mean of the others.
        [(self.mixed, self.lead, squares)] = select(
            f"""SELECT count(*), avg(lead), sum(lead * lead) FROM (
                SELECT summed / picks + summed / (rewarded - picks) AS lead FROM groups JOIN (
                    SELECT grp, sum(advantage) AS summed, count(advantage) AS picks
                    FROM {inside} AND matches GROUP BY grp
                ) USING (grp) WHERE picks > 0 AND picks < rewarded
            )"""
        )
        self.is_clear = bool(self.mixed) and abs(self.lead) * self.mixed > _CLEAR * math.sqrt(squares) > 1e-9

    def choices(self, runs: Iterable[str]) -> dict[str, dict[str, str]]:
        """What the form offers for each of its menus."""
        subjects, only = self.run.subjects.tallies, {key: label for key, (label, _) in _ONLY.items()}
        values = {
            "run": list(runs),
            "sort": list(_ORDERS),
            "reward": [str(subject) for subject in subjects if not subject.case],
            "case": sorted({subject.case for subject in subjects} - {""}),
            "status": sorted({status.value for tally in subjects.values() for status in tally.statuses}),
            "reason": sorted({reason.phrase for tally in subjects.values() for reason in tally.reasons}),
        }
        return {key: {value: value for value in own} for key, own in values.items()} | {"only": only}

    def _number(self, key: str, default: int) -> int:
        text = self._query.get(key, str(default))
        if key in self._query and not re.fullmatch("-?[0-9]{1,15}", text):
            raise BadAddress(f"{key!r} takes a whole number, not {text!r}.")
        return int(text)

    def _pick(self) -> None:
        """Makes the table `picked`, of the rollouts that meet all but the steps and the text, which `matches` tells."""
        query, run = self._query, self.run
        parameters: dict[str, object] = {key: query[key] for key in _CONDITIONS if key in query}
        parameters |= {key: rollout_named(run, query[key]) for key in ("prompt", "group") if key in query}
        conditions = ["run = $run", *(_CONDITIONS[key] for key in parameters)]
        if query.get("only") in _ONLY:
            conditions.append(_ONLY[query["only"]][1])
        if "column" in query and "value" in query:
            parameters["value"] = query["value"]
            if run.values and query["column"] == run.values.column:
                conditions.append(f"{VALUE_OF} = $value")
            else:
                self._scans.make("cells", [query["column"]])
                conditions.append("rollout IN (SELECT rollout FROM cells WHERE value = $value)")
        matches = "true"
        if "text" in query:
            matches = f"row {'NOT' * ('without' in query)} IN (SELECT row FROM matches)"
            columns = PROMPT_COLUMNS if query.get("in") == "prompt" else run.database.completion_columns
            self._scans.make("matches", columns, text=query["text"])
        source = "placed_rollouts"
        if query.keys() & {"reward", "case", "status", "reason"}:
            run.database.fill("wanted", [(outcome.id,) for outcome in self._outcomes()])
            own = "SELECT rollout, avg(reward) AS own FROM scores SEMI JOIN wanted ON outcome = key GROUP BY 1"
            source += f" JOIN ({own}) USING (rollout)"
        run.query(
            f"""CREATE OR REPLACE TABLE picked AS SELECT rollout, grp, x, stretch, position, chars, advantage,
                {"own" if "reward" in query else "total"} AS reward, {matches} AS matches
            FROM {source} WHERE {" AND ".join(conditions)}""",
            **parameters,
        )

    def _outcomes(self) -> list[Outcome]:
        """A reward is named by its whole path, or else by its own spec wherever that is a part."""
        query, outcomes = self._query, self.run.outcomes
        kept = [outcome for outcome in outcomes.by_id.values() if outcome.path in outcomes.descriptions]
        if reward := query.get("reward"):
            exact = [outcome for outcome in kept if str(Subject(outcome.path)) == reward]
            kept = exact or [outcome for outcome in kept if outcome.path[-1] == reward]
        if case := query.get("case"):
            kept = [outcome for outcome in kept if outcome.case == case]
        if status := query.get("status"):
            kept = [outcome for outcome in kept if outcome.status in (FAULTS if status == "faults" else [status])]
        if phrase := query.get("reason"):
            listed = {
                ranked.reason
                for subject, reasons in (self.run.ledger.reasons().items() if phrase == OTHERS.phrase else ())
                if (str(Subject(subject.path)), subject.case) == (reward, case or "")
                for ranked in reasons
            }
            reasons = [(outcome, reason) for outcome in kept if (reason := outcomes.reason_of(outcome))]
            kept = [each for each, reason in reasons if reason.phrase == phrase or (listed and reason not in listed)]
        return kept

    def plots(self) -> list[Plot]:
        """They cover the whole run, whichever steps are listed."""
        run = self.run
        sums = run.database.query(
            """SELECT stretch, count(*), count(*) FILTER (matches), sum(reward) FILTER (matches),
                count(reward) FILTER (matches), sum(reward) FILTER (NOT matches), count(reward) FILTER (NOT matches),
                sum(advantage) FILTER (matches), count(advantage) FILTER (matches)
            FROM picked GROUP BY stretch"""
        )
        if not sums:
            return []
        picked, matching, total, rewarded, other_total, others, advantages, compared = run.along(sums)
        among = picked if "text" in self._query else run.timeline.completions
        is_part = bool((matching < among).any()) and "prompt" not in self._query
        own, mean = self.filter, f"Mean of {self._query.get('reward', 'the summed rewards')}"
        curves = [
            run.curve("Share of the rollouts, %", "selection", 100 * matching, among * is_part, own),
            run.curve(mean, "selection", total, rewarded, own),
            run.curve(mean, "the rest", other_total, others, own | {"without": "" if "without" in own else "1"}),
            run.curve("Mean advantage", "selection", advantages.round(9), compared * advantages.round(9).any(), own),
        ]
        return axis_of([run], {}, _POINTS).plots(curves)
