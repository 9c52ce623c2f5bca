"""A trainer's one label: the columns that it stands for, and what it means when there is none."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from trainer_client.contract.columns import ABSENT, GOLD_COLUMNS, Row, label_columns, lookup

_MOST_REMEMBERED = 4096


def columns_of_label(label: object) -> dict[str, Any]:
    """An object's keys are columns. If one of them is a gold, that is the gold, and otherwise the whole object is."""
    columns = label_columns(label)
    golds = (lookup(columns, name) for name in (*GOLD_COLUMNS, "label"))
    gold = next((gold for gold in golds if gold is not label and gold is not ABSENT and gold is not None), label)
    return {name: gold if value is label else value for name, value in columns.items()}


class Labels:
    """Tells a trainer that was given no label key from a dataset that has a row without a label.

    Both send an empty label. The first mistake makes every reward 0, so it must stop the run. The second must not.
    """

    def __init__(self, flag: str, *, sends_again: bool) -> None:
        self.remedy = f"No label was sent. Start the trainer with {flag} COLUMN."
        self._sends_again = sends_again
        self._seen_any = False
        self._refused: deque[int] = deque(maxlen=_MOST_REMEMBERED)

    def are_in(self, rows: Sequence[Row]) -> bool:
        found = any(row.get("label") not in (None, "") for row in rows)
        self._seen_any |= found
        return found

    def excuse(self, rows: Sequence[Row]) -> bool:
        """Whether these rows without labels are only bad rows, since others had labels.

        The others may have come from an earlier run. So a trainer that tries a request again is told once in any case.
        """
        identity = hash(repr([row["completion"] for row in rows]))
        told = identity in self._refused
        self._refused.append(identity)
        return self._seen_any and (told or not self._sends_again)
