"""How often `code` agrees with the labels of real programs, and where it does not. Usage: code_agreement.py FILE"""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from tests.harness import Server
from trainer_client import Client, Result

BATCH = 128
Row = dict[str, Any]


def rows_of(path: Path) -> list[Row]:
    with gzip.open(path, "rt") as file:
        return list(map(json.loads, file))


def python_rows(path: str) -> list[Row]:
    return [row for row in rows_of(Path(path)) if row["language"] == "python"]


def scored(client: Client, rows: list[Row], spec: str = "code") -> list[Result]:
    batches = (client.score(rows[start : start + BATCH], [spec]) for start in range(0, len(rows), BATCH))
    return [results[spec] for batch in batches for results in batch]


def main(path: str) -> None:
    rows = python_rows(path)
    with Server() as server, server.client() as client:
        results = scored(client, rows)
    labelled = [(row, result) for row, result in zip(rows, results, strict=True) if row["label"] is not None]
    differing = [(row, result) for row, result in labelled if row["label"] != result.correct]
    for row, result in differing:
        print(f"{row['source']} {row['problem']}: labelled {row['label']}, {result.reason or 'paid'} {result.detail!a}")
    paid = sum(not row["label"] for row, _ in differing)
    print(f"Statuses of {len(rows):,} rows: {dict(Counter(str(result.status) for result in results))}")
    print(f"{1 - len(differing) / len(labelled):.1%} of {len(labelled):,} labels agree.", end=" ")
    print(f"{paid} programs labelled wrong are paid, and {len(differing) - paid} labelled right are not.")


if __name__ == "__main__":
    main(*sys.argv[1:])
