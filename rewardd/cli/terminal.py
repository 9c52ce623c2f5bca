"""What the commands show on a terminal: tables, and a progress bar."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table

from trainer_client.analytics.tallies import Subject, Tally

from ..files.folders import Tables
from ..observing.ledger import in_outline, statuses_seen
from ..throttle import printable


def plain_console(*, stderr: bool) -> Console:
    """Completions are hostile text, so nothing printed is taken for markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


@contextlib.contextmanager
def progress(tables: Tables) -> Iterator[Callable[[int], None]]:
    """Shows a bar on a terminal. It gives a function to call with the number of further rows that are done."""
    console = Console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), "{task.fields[rows]:,} rows", TimeRemainingColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
    task = bar.add_task("", total=1 if tables.size else None, rows=0)

    def advance(rows: int) -> None:
        if not bar.disable:
            bar.update(task, completed=tables.share_read, rows=bar.tasks[0].fields["rows"] + rows)

    with bar:
        yield advance


def new_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    return table


def reward_table(tallies: Mapping[Subject, Tally]) -> Table:
    """Each reward's mean and statuses, with its cases and parts below it."""
    seen = statuses_seen(tallies.values())
    table = new_table("reward", "mean", *(status.value for status in seen))
    for subject, depth, name in in_outline(tallies):
        tally = tallies[subject]
        counts = (f"{tally.statuses[status]:,}" for status in seen)
        table.add_row("  " * depth + printable(name), decimal(tally.mean), *counts)
    return table


def decimal(number: float | None) -> str:
    return "-" if number is None else f"{number:.4f}"
