"""What the commands show on a terminal: tables, and a count of the rows that are done."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

from rich import box
from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table

from trainer_client.analytics.tallies import Subject, Tally

from ..observing.ledger import in_outline, statuses_seen
from ..throttle import printable


def plain_console(*, stderr: bool) -> Console:
    """Completions are hostile text, so nothing printed is taken for markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


@contextlib.contextmanager
def progress(verb: str) -> Iterator[Callable[[int], None]]:
    """Shows on a terminal how many rows are done. It gives a function to call with that number."""
    console = Console(stderr=True)
    spinner = Spinner("dots")
    live = Live(spinner, console=console, transient=True, redirect_stdout=False)
    with live if console.is_terminal else contextlib.nullcontext():
        yield lambda rows: spinner.update(text=f"{verb} {rows:,} rows")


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
