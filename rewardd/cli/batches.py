"""What `score` and `check` share: a client, and a file's rows going through it in batches."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from trainer_client import Client
from trainer_client.contract.credentials import find_token
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status

from ..files.reading import Row, Table
from ..hosting.launch import running
from ..settings import Settings

T = TypeVar("T")

BATCH_ROWS = 512
_BATCH_CHARS = 8 * 2**20
_OUTAGES = 3
_IN_FLIGHT = 3  # so that one slow row does not leave the other workers idle


@contextlib.contextmanager
def connected(settings: Settings, address: str | None) -> Iterator[Client]:
    with contextlib.ExitStack() as stack:
        patience = 5 if address else 30  # a person is waiting, and a service of our own restarts in seconds
        address = address or stack.enter_context(running(settings, quiet=True)).address
        yield stack.enter_context(
            Client(address, token=find_token(file=settings.token_file), patience=patience, max_outages=_OUTAGES)
        )


def columns_of(descriptions: Sequence[Description]) -> set[str]:
    return {d.completion_column for d in descriptions} | {field.column for d in descriptions for field in d.fields}


def in_batches(table: Table, rows: Iterable[Row], work: Callable[[list[Row]], T]) -> Iterator[tuple[list[Row], T]]:
    """Yields each batch with what `work` made of it, in order, under a progress bar."""
    console = Console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), "{task.fields[rows]:,} rows", TimeRemainingColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
    task = bar.add_task("", total=1 if table.size else None, rows=0)
    threads = ThreadPoolExecutor(_IN_FLIGHT)
    flying: deque[tuple[list[Row], Future[T]]] = deque()
    done = 0
    try:
        with bar:
            batches = _batches(rows)
            while True:
                while len(flying) < _IN_FLIGHT and (batch := next(batches, None)):
                    flying.append((batch, threads.submit(work, batch)))
                if not flying:
                    return
                batch, future = flying.popleft()
                yield batch, future.result()
                done += len(batch)
                bar.update(task, completed=table.share_read, rows=done)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def score_all(client: Client, items: Sequence[Row], specs: Sequence[str], *, trial: bool) -> list[dict[str, Result]]:
    """A file is not bound by the time of one call, so what a call left over is sent again.

    Whether a column is in the file at all is the caller's question. In one batch, its absence is bad input.
    """
    scored: list[dict[str, Result]] = [{} for _ in items]

    def send(indexes: Sequence[int], some: Sequence[str]) -> None:
        columns = client.score_by_reward([items[index] for index in indexes], some, trial=trial, check_columns=False)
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


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += sum([len(value) for value in row.values() if isinstance(value, str | bytes)])
        if len(batch) == BATCH_ROWS or size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
