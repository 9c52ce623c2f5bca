"""How often `instructions` gives a file's verdict on a constraint. Usage: python -m benchmarks.instructions FILE

The file is gzipped JSON Lines, with `completion`, `instruction_id_list`, `kwargs` and `followed`.
"""

import gzip
import json
import sys
from collections import Counter

from tests.harness import Server, column

TARGET = 0.99


def main(path: str) -> None:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    with Server() as server:
        results = column(server.client(), rows, "instructions")
    totals = Counter(name for row in rows for name in row["instruction_id_list"])
    paid: Counter[str] = Counter()
    refused: Counter[str] = Counter()
    for row, result in zip(rows, results, strict=True):
        if result.status != "ok":
            raise SystemExit(f"A row was not graded: {result.status}, {result.detail}")
        for name, ours, theirs in zip(
            row["instruction_id_list"], result.extras["followed"], row["followed"], strict=True
        ):
            if ours != theirs:
                (paid if ours else refused)[name] += 1
    for name, _ in (paid + refused).most_common():
        print(f"{name}: of {totals[name]}, {paid[name]} pass only here and {refused[name]} pass only in the file")
    agreement = 1 - (paid + refused).total() / totals.total()
    milliseconds = 1000 * sum(result.seconds for result in results) / len(rows)
    print(f"{agreement:.2%} of {totals.total():,} constraints agree. A row takes {milliseconds:.2f} ms on average.")
    if agreement < TARGET:
        raise SystemExit(f"That is under the target of {TARGET:.0%}.")


if __name__ == "__main__":
    main(sys.argv[1])
