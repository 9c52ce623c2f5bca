"""How `rewardd check` tries a reward on a dataset's row: with completions that it makes up from the row."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from trainer_client.contract.results import Result

from .options import OptionsT


@dataclass(frozen=True)
class Sample(Generic[OptionsT]):
    """One row, as a reward with these options reads it."""

    options: OptionsT
    fields: Mapping[str, Any]
    prompt: str | None

    def laid_out(self, answer: str) -> str:
        """A whole completion that gives this answer."""
        tags = self.options.tags
        return f"{tags.think_open}\nSo it is.\n{tags.think_close}\n{tags.answer_open}{answer}{tags.answer_close}"


class Probe(NamedTuple):
    """A completion that should earn nothing. `what` is a fixed phrase that follows "the reward pays for"."""

    what: str
    completion: str


class Remark(NamedTuple):
    """Something that a row's owner should know. `what` is a fixed phrase, by which rows are counted."""

    what: str
    detail: str = ""
    fatal: bool = False  # The row cannot be graded.


def worthless(sample: Sample[Any]) -> Iterator[Probe]:
    """The completions that solve no task."""
    yield Probe("an empty completion", "")
    if sample.prompt:
        yield Probe("the prompt repeated", sample.prompt)


def as_given(sample: Sample[Any], reference: object) -> list[object]:
    """A reference is one completion, as text or as messages, or a list of texts."""
    if isinstance(reference, list) and all(isinstance(entry, str) for entry in reference):
        return reference
    return [reference]


@dataclass(frozen=True)
class Probes(Generic[OptionsT]):
    """Each function may raise `Unusable`, and `check` then leaves it to the service to say what is wrong.

    They run in the command's own process, outside the sandbox, so they must not run what a row holds.
    """

    # A completion that should be paid, None if none can be made, or a fatal remark if there can be none.
    right: Callable[[Sample[OptionsT]], str | Remark | None] = lambda sample: None
    wrong: Callable[[Sample[OptionsT]], Iterable[Probe]] = worthless
    remarks: Callable[[Sample[OptionsT]], Iterable[Remark]] = lambda sample: ()
    every_row: bool = False  # Otherwise `wrong` is tried on a sample of the rows.
    # The completions in a row's value of the `--reference` column. The row is proved if one of them is paid.
    references: Callable[[Sample[OptionsT], object], Iterable[object]] = as_given
    # A sentence that says how to get an unpaid reference paid, given its result, or None if no cure is known.
    cure: Callable[[Sample[OptionsT], Result], str | None] = lambda sample, result: None
