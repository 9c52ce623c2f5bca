"""Whether the report's findings about trends are sound, on real rollouts in random orders.

It exits 1 if one appears in over 2% of the orders, or if a planted fall is named, with its step, in under 95%.

python -m benchmarks.trends ../shared/data/math.jsonl.gz
"""

import argparse
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from rewardd.files.folders import Tables
from rewardd.files.reading import Row
from tests.harness import rewardd
from tests.observing.runs import report_on, save

STEPS, NEAR_STEPS = 40, 2
KEPT = 0.075  # The share of right answers that stay right after the fall, as from 0.8 to 0.06.
WRONG = {"accuracy": {"reward": 0.0, "correct": False, "reason": "differs from the gold"}}


def in_random_order(groups: list[list[Row]], chance: random.Random) -> list[Row]:
    order = chance.sample(groups, len(groups))
    return [row | {"step": place * STEPS // len(order)} for place, group in enumerate(order) for row in group]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rollouts", type=Path, help="a file with the columns completion, solution, group and dataset")
    parser.add_argument("--orders", type=int, default=100)
    parser.add_argument("--scored", action="store_true", help="the file has been scored by accuracy already")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, scored = Path(folder, "run.jsonl"), arguments.rollouts
        if not arguments.scored:
            rewardd("score", scored, "-r", "accuracy", "-o", scored := Path(folder, "scored.jsonl")).check_returncode()
        groups: defaultdict[str, list[Row]] = defaultdict(list)
        solved: Counter[str] = Counter()
        for row in (row for batch in Tables([scored]).batches() for row in batch):
            groups[row["group"]].append(row)
        for group in groups.values():
            solved[group[0]["dataset"]] += round(
                statistics.fmean(row["rewards"]["accuracy"]["reward"] or 0 for row in group)
            )
        [(case, _)] = solved.most_common(1)
        false: Counter[str] = Counter()
        errors = []
        for seed in range(arguments.orders):
            chance = random.Random(seed)
            rows = in_random_order(list(groups.values()), chance)
            findings = report_on(save(path, rows), by="dataset")["findings"]
            false.update({finding["kind"] for finding in findings if "step" in finding})
            fall = chance.randrange(STEPS // 4, 3 * STEPS // 4)
            for row in rows:
                if row["dataset"] == case and row["step"] >= fall and chance.random() > KEPT:
                    row["rewards"] = WRONG
            findings = report_on(save(path, rows), by="dataset")["findings"]
            errors += [abs(f["step"] - fall) for f in findings if (f["kind"], f.get("case")) == ("drop", case)]
    near = sum(error <= NEAR_STEPS for error in errors)
    print(
        f"{len(groups):,} groups in {STEPS} steps, in {arguments.orders} orders. Findings about a trend: {dict(false)}"
    )
    print(
        f"A fall in {case} was named in {len(errors)}: at its step in {errors.count(0)}, within {NEAR_STEPS} in {near}."
    )
    met = max(false.values(), default=0) <= 0.02 * arguments.orders and near >= 0.95 * arguments.orders
    raise SystemExit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
