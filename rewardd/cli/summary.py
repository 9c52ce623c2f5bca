"""What `score` prints: means and statuses, the reasons for paying nothing, where rewards differ, and pass@k."""

import hashlib
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rich.table import Table

from trainer_client.analytics.signals import UNGRADED, PassRates
from trainer_client.analytics.tallies import MOST_SUBJECTS, Subject, Tally, shares_of
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import is_correct

from ..files.log_files import Losses
from ..observing.ledger import in_outline
from ..throttle import printable
from .differences import Differences
from .terminal import new_table, plain_console, reward_table

_EXAMPLES = 3


class Summary:
    """Takes scored rows a batch at a time. `place` says where a row is, given its number."""

    def __init__(self, described: Mapping[str, Description], place: Callable[[int], str]) -> None:
        self.rows = 0
        self.differences: dict[tuple[str, str], Differences] = {}
        self._described, self._place = described, place
        self._began = time.monotonic()
        self._tallies: dict[Subject, Tally] = {}
        self._first_troubles: defaultdict[Subject, dict[Status, str]] = defaultdict(dict)
        # By spec and then by prompt: how many completions were tried, and how many solved it.
        self._tries: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
        self._solved: defaultdict[str, Counter[bytes]] = defaultdict(Counter)

    def add(self, scored: Sequence[Mapping[str, Result]], prompts: Sequence[Any]) -> None:
        for spec, description in list(self._described.items()):
            if rows := [row for row, results in enumerate(scored) if spec in results]:
                self._count(description, [self.rows + row for row in rows], [scored[row][spec] for row in rows])
        for results, prompt in zip(scored, prompts, strict=True):
            for spec, result in results.items() if prompt is not None else ():
                if result.status not in UNGRADED:
                    key = hashlib.blake2b(ascii(prompt).encode(), digest_size=10).digest()
                    self._tries[spec][key] += 1
                    self._solved[spec][key] += is_correct(result)
            for pair in itertools.combinations([spec for spec in self._described if spec in results], 2):
                if self._described[pair[0]].name == self._described[pair[1]].name:
                    differences = self.differences.setdefault(pair, Differences(pair, _EXAMPLES))
                    differences.add(self.rows, results[pair[0]], results[pair[1]])
            self.rows += 1

    def _count(self, description: Description, rows: Sequence[int], results: Sequence[Result]) -> None:
        for share in shares_of(description, results):
            if share.subject in self._tallies or len(self._tallies) < MOST_SUBJECTS:
                self._tallies.setdefault(share.subject, Tally()).merge(share.tally)
                for reason, [first, *_] in share.unpaid.items():
                    if reason.status is not Status.OK:
                        example = f"{self._place(rows[share.places[first]])}: {share.results[first].detail}"
                        self._first_troubles[share.subject].setdefault(reason.status, example)

    def show(self, group_by: str | None, losses: Losses) -> None:
        console = plain_console(stderr=True)
        console.print(f"Scored {self.rows:,} rows in {time.monotonic() - self._began:.1f} s. Rows count from 0.\n")
        console.print(reward_table(self._tallies))
        for paragraph in (*losses.sentences(), *self._paragraphs()):
            console.print(f"\n{paragraph}")
        if group_by:
            console.print(f"\nPrompts, by {group_by}. Those that are always or never solved teach nothing.\n")
            console.print(self._prompt_table())

    def _paragraphs(self) -> Iterator[str]:
        for subject, _, _ in in_outline(self._tallies):
            if len(subject.path) > 1:
                continue  # A combination gives the reasons of its parts.
            notes = [f"first {status}, {example}" for status, example in self._first_troubles[subject].items()]
            ranked = [entry for entry in self._tallies[subject].reasons.most_common() if entry[0].status is Status.OK]
            notes += [f"{count:,} unpaid: {reason.phrase}" for reason, count in ranked[:_EXAMPLES]]
            if notes:
                yield "\n  ".join(map(printable, [str(subject), *notes]))
        for differences in self.differences.values():
            yield from differences.paragraphs(self.rows, self._place)

    def _prompt_table(self) -> Table:
        by_spec = {
            spec: PassRates(Counter((count, self._solved[spec][key]) for key, count in tries.items()))
            for spec, tries in self._tries.items()
        }
        ks = sorted({k for rates in by_spec.values() for k in rates.usual_ks})
        table = new_table("reward", "prompts", "always solved", "never solved", *(f"pass@{k}" for k in ks))
        for spec, rates in by_spec.items():
            shares = [
                f"{count / rates.repeated:.1%}" if rates.repeated else "-" for count in (rates.always, rates.never)
            ]
            table.add_row(printable(spec), f"{rates.prompts:,}", *shares, *(_pass_at(k, rates) for k in ks))
        return table


def _pass_at(k: int, rates: PassRates) -> str:
    """It leaves out prompts with under k completions, and says if it did."""
    if (chance := rates.pass_at(k)) is None:
        return "-"
    return f"{chance:.1%}" + (f" of {rates.tried(k):,}" if rates.tried(k) < rates.prompts else "")
