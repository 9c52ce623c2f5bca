"""The rollouts that an address asks for. What a user typed reaches DuckDB only as a parameter, never as SQL."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trainer_client.analytics.tallies import Subject
from trainer_client.contract.errors import RewarddError
from trainer_client.contract.results import FAULTS

from ..examples import PROMPT_COLUMNS
from ..ledger import OTHERS
from ..plots import Curve, Plot
from ..report.database import Database
from ..report.outcomes import Outcome
from ..report.page import Ruler
from ..report.rollouts import Rollout, fetch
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
_POINTS = 40  # A selection has fewer rollouts than its run, so its plots have fewer points.
_CLEAR = 3  # A difference of so many standard errors is not put down to chance.


class BadAddress(RewarddError):
    """An address names something that the runs do not have."""


class Matches(NamedTuple):
    """One page of rollouts, each with the reward that was asked for, and sums over all the pages.

    `lead` is how much more they are paid than the rest of their groups, in the `mixed` groups that have both.
    """

    rollouts: list[tuple[Rollout, float | None]]
    page: int
    matching: int
    among: int
    mean: float | None
    mixed: int
    lead: float | None
    is_clear: bool
    plots: list[Plot]


class Scans:
    """Tables that take a pass over every line to make. The latest of each kind is kept, so that paging is quick."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._search: tuple[str, bool] | None = None
        self._column: str | None = None

    def search(self, text: str, in_prompt: bool) -> None:
        if self._search != (text, in_prompt):
            names = PROMPT_COLUMNS if in_prompt else self._database.completion_columns
            texts, paths = self._database.extraction({"text": names}, "lines SEMI JOIN rollouts USING (row)")
            matching = (
                f"SELECT row FROM ({texts}) WHERE regexp_matches(text_of(text, turns_of(text), true), $text, 'il')"
            )
            self._database.query(f"CREATE OR REPLACE TABLE matches AS {matching}", paths=paths, text=text)
            self._search = text, in_prompt

    def column(self, name: str) -> None:
        if self._column != name:
            values, paths = self._database.extraction({"value": [name]}, "lines SEMI JOIN links USING (row)")
            cells = f"SELECT rollout, value FROM ({values}) JOIN links USING (row) WHERE value IS NOT NULL"
            self._database.query(f"CREATE OR REPLACE TABLE cells AS {cells}", paths=paths)
            self._column = name


def rollout_named(run: Run, item: str) -> int:
    number = int(item, 16) if re.fullmatch("[0-9a-f]{1,16}", item) else 0
    if not (found := run.query("SELECT rollout FROM rollouts WHERE run = $run AND id = $id::UBIGINT", id=number)):
        raise BadAddress(f"{run.name} has no rollout {item!r}.")
    return int(found[0][0])


class Selection:
    """Picks a run's rollouts by the conditions in a query."""

    def __init__(self, run: Run, query: Mapping[str, str], scans: Scans) -> None:
        self.run, self._query, self._scans = run, query, scans
        self.filter = run.filter() | {key: value for key, value in query.items() if key not in ("page", "token")}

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

    def find(self) -> Matches:
        self._pick()
        run, page = self.run, max(1, self._number("page", 1))
        window = {"first": self._number("from", -1), "last": self._number("to", 2**60)}
        inside = "picked WHERE x BETWEEN $first AND $last"
        order = _ORDERS.get(self._query.get("sort", ""), _ORDERS["earliest"])
        limit = f"LIMIT {PAGE_SIZE} OFFSET {(page - 1) * PAGE_SIZE}"
        query = run.database.query
        rewards = dict(query(f"SELECT rollout, reward FROM {inside} AND matches ORDER BY {order} {limit}", **window))
        [(count, mean)] = query(f"SELECT count(*), avg(reward) FROM {inside} AND matches", **window)
        [(among,)] = run.query("SELECT sum(size) FROM groups WHERE run = $run AND x BETWEEN $first AND $last", **window)
        if "text" in self._query:
            [(among,)] = query(f"SELECT count(*) FROM {inside}", **window)
        # Advantages sum to 0 in a group, so those of the picked rollouts also give the mean of the others.
        [(mixed, lead, squares)] = query(
            f"""SELECT count(*), avg(lead), sum(lead * lead) FROM (
                SELECT summed / picks + summed / (rewarded - picks) AS lead FROM groups JOIN (
                    SELECT grp, sum(advantage) AS summed, count(advantage) AS picks
                    FROM {inside} AND matches GROUP BY grp
                ) USING (grp) WHERE picks > 0 AND picks < rewarded
            )""",
            **window,
        )
        is_clear = bool(mixed) and abs(lead) * mixed > _CLEAR * math.sqrt(squares) > 1e-9
        rollouts = [(rollout, rewards[key]) for key, rollout in fetch(run.database, rewards).items()]
        return Matches(rollouts, page, count, among or 0, mean, mixed, lead, is_clear, self._plots())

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
                self._scans.column(query["column"])
                conditions.append("rollout IN (SELECT rollout FROM cells WHERE value = $value)")
        matches = "true"
        if "text" in query:
            matches = f"row {'NOT' * ('without' in query)} IN (SELECT row FROM matches)"
            self._scans.search(query["text"], query.get("in") == "prompt")
        source = "placed_rollouts"
        if query.keys() & {"reward", "case", "status", "reason"}:
            run.database.fill("wanted", [(outcome.id,) for outcome in self._outcomes()])
            source += (
                " JOIN (SELECT rollout, avg(reward) AS own FROM scores SEMI JOIN wanted ON outcome = key GROUP BY 1)"
            )
            source += " USING (rollout)"
        run.query(
            f"""CREATE OR REPLACE TABLE picked AS SELECT rollout, grp, x, stretch, position, chars, advantage,
                {"own" if "reward" in query else "total"} AS reward,
                {matches} AS matches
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

    def _plots(self) -> list[Plot]:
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
        among, ruler = picked if "text" in self._query else run.timeline.completions, Ruler([run], {}, _POINTS)
        is_part = bool((matching < among).any()) and "prompt" not in self._query
        own = self.filter
        opposite = own | {"without": "" if "without" in own else "1"}
        lines = {
            "Share of the rollouts, %": {"selection": (100 * matching, among * is_part, own)},
            f"Mean of {self._query.get('reward', 'the summed rewards')}": {
                "selection": (total, rewarded, own),
                "the rest": (other_total, others, opposite),
            },
            "Mean advantage": {"selection": (advantages.round(9), compared * advantages.round(9).any(), own)},
        }
        plots: list[Plot] = []
        for title, ratios in lines.items():
            curves = {name: Curve(ruler.points(run, *ratio), filter) for name, (*ratio, filter) in ratios.items()}
            plots += ruler.axis.plots(title, curves)
        return plots
