"""What `score` and `check` share: a client, and rows going through it in batches."""

import contextlib
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from trainer_client import Client
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import ColumnError
from trainer_client.contract.framing import Framing
from trainer_client.contract.results import Result, Status
from trainer_client.process.credentials import find_token

from ..files.items import as_item
from ..files.reading import Row
from ..hosting.launch import running
from ..settings import Settings
from .terminal import progress

T = TypeVar("T")
RowT = TypeVar("RowT")

_OUTAGES = 3
_IN_FLIGHT = 3  # With only one batch in flight, a slow row would leave the other workers idle.


@contextlib.contextmanager
def connected(settings: Settings, address: str | None) -> Iterator[Client]:
    with contextlib.ExitStack() as stack:
        patience = 5 if address else 30  # A person is waiting, and a service of our own restarts in seconds.
        address = address or stack.enter_context(running(settings, quiet=True)).address
        yield stack.enter_context(
            Client(address, token=find_token(file=settings.token_file), patience=patience, max_outages=_OUTAGES)
        )


def columns_of(descriptions: Sequence[Description]) -> frozenset[str]:
    fields = (field.column for description in descriptions for field in description.fields)
    return frozenset({*fields, *(description.completion_column for description in descriptions)})


def require_flagged(rows: Sequence[Row], flags: Mapping[str, str | None]) -> None:
    """Raises if a column that a flag names is in none of the rows."""
    for flag, column in flags.items():
        if column and all(value_in(row, column) is ABSENT for row in rows):
            raise ColumnError(f"{flag} names {column!r}, which no row has. Choose one of: {', '.join(rows[0])}.")


def value_in(row: Row, column: str) -> Any:
    """The value of a column that a flag names, or ABSENT. It may be one of a record's own keys."""
    value = lookup(row, column)
    return lookup(as_item(row, [column]), column) if value is ABSENT else value


def in_batches(batches: Iterator[list[RowT]], work: Callable[[list[RowT]], T]) -> Iterator[tuple[int, list[RowT], T]]:
    """Yields each batch in order, after the number of its first row and with what `work` made of it."""
    threads, done = ThreadPoolExecutor(_IN_FLIGHT), 0
    started = ((batch, threads.submit(work, batch)) for batch in batches)
    try:
        with progress("Scored") as show:
            flying = deque(itertools.islice(started, _IN_FLIGHT))
            while flying:
                batch, future = flying.popleft()
                yield done, batch, future.result()
                show(done := done + len(batch))
                flying.extend(itertools.islice(started, 1))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def score_all(
    client: Client, items: Sequence[Row], specs: Sequence[str], framing: Framing, *, trial: bool = False
) -> list[dict[str, Result]]:
    """A file is not bound by the time of one call, so what a call left over is sent again.

    Whether a column is in the file at all is the caller's question. In one batch, its absence is bad input.
    """
    scored: list[dict[str, Result]] = [{} for _ in items]

    def send(indexes: Sequence[int], some: Sequence[str]) -> None:
        rows = [items[index] for index in indexes]
        columns = client.score_by_reward(rows, some, trial=trial, check_columns=False, framing=framing)
        for spec, (_, results) in zip(some, columns, strict=True):
            for index, result in zip(indexes, results, strict=True):
                scored[index][spec] = result

    send(range(len(items)), specs)
    for spec in specs:
        stalls, before = 0, len(items) + 1
        while stalls < _OUTAGES and (
            left := [n for n, row in enumerate(scored) if row[spec].status is Status.UNAVAILABLE]
        ):
            stalls, before = stalls + 1 if len(left) == before else 0, len(left)
            send(left, [spec])
    return scored
