"""The tags that a trainer leaves out of its completions, which are found out once and sent with each request.

A chat template may open the think block, so that no completion does, and a stop string may take the answer block's
closing tag away. Unless the rewards are told, `format` is 0 for the whole run, and unfinished thinking is paid.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from .columns import Row, lookup, split_completion
from .descriptions import Description

_FEWEST_WITNESSES = 8
_FEWEST_PLAIN_REPLIES = 32
_ENOUGH_WHOLE_BLOCKS = 100  # After so many, a policy that learns to drop a tag is not mistaken for its trainer.


@dataclass(frozen=True)
class Framing:
    """A reward that reads these very tags acts as with `prefilled=true` and `stop=answer`, unless its spec says."""

    prefilled: str = ""  # The tag with which the chat template opens the think block, such as "<think>".
    stop: str = ""  # The closing tag that is the stop string, such as "</answer>".

    def __bool__(self) -> bool:
        return bool(self.prefilled or self.stop)


class Omission(Enum):
    """Which tag a trainer may leave out. The values are the options' names."""

    THINK_OPEN = "prefilled"
    ANSWER_CLOSE = "stop"


@dataclass(frozen=True)
class Suspicion:
    """That the trainer leaves out one tag of this block."""

    omission: Omission
    opening: str
    closing: str
    think_tags: tuple[str, ...]


AskTrainer = Callable[[Suspicion], bool | None]  # It answers None if the completions must tell.


@dataclass
class _Evidence:
    """What one reward's completions have shown so far. A size is the number of bits in a length."""

    lacking: int = 0
    whole: int = 0
    largest_lacking: int = 0
    untagged: Counter[int] = field(default_factory=Counter)  # By size, less those that stop at a word.

    @property
    def is_mixed(self) -> bool:
        """Whether most replies end by themselves with no think block, as in a file of several models' rollouts.

        Under a template that opens the block, one with no closing tag was cut off, so it is among the longest.
        """
        plain = sum(count for size, count in self.untagged.items() if size < self.largest_lacking - 1)
        return plain >= max(_FEWEST_PLAIN_REPLIES, self.lacking)


class FramingFinder:
    """Finds out one run's framing, and says so through `announce`. Callers in several threads hold a lock."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.framing = Framing()
        self._announce = announce
        self._settled: set[Suspicion] = set()
        # TRL shows the same completions to each of its rewards, so each reward's calls are counted apart.
        self._evidence: dict[tuple[Suspicion, str], _Evidence] = {}

    def observe(
        self, rows: Sequence[Row], descriptions: Sequence[Description], ask: AskTrainer | None = None
    ) -> Framing:
        """The framing with which these rows are to be scored, which includes what they themselves show."""
        suspicions = {each: d for d in descriptions for each in _suspicions(d) if each not in self._settled}
        for suspicion, description in suspicions.items() if rows else ():
            answer = ask(suspicion) if ask else None
            if answer is None:
                answer = self._weigh(suspicion, description, rows)
            if answer is not None:
                self._settled.add(suspicion)
            if answer:
                self._adopt(suspicion)
        return self.framing

    def _weigh(self, suspicion: Suspicion, description: Description, rows: Sequence[Row]) -> bool | None:
        seen = self._evidence.setdefault((suspicion, description.spec.text), _Evidence())
        for row in rows:
            text, reasoning = split_completion(lookup(row, description.completion_column)) or ("", None)
            if lacks := _lacks_the_tag(suspicion, row, text, reasoning, self.framing):
                seen.lacking += 1
                seen.largest_lacking = max(seen.largest_lacking, len(text).bit_length())
            elif lacks is not None:
                seen.whole += 1
            elif suspicion.omission is Omission.THINK_OPEN and reasoning is None and text and not text[-1].isalpha():
                seen.untagged[len(text).bit_length()] += 1
        if seen.lacking + seen.whole >= _FEWEST_WITNESSES and seen.lacking >= 9 * seen.whole and not seen.is_mixed:
            return True
        return False if seen.whole >= _ENOUGH_WHOLE_BLOCKS else None

    def _adopt(self, suspicion: Suspicion) -> None:
        if suspicion.omission is Omission.THINK_OPEN:
            self.framing = replace(self.framing, prefilled=suspicion.opening)
            self._announce(
                f"The prompt or its chat template opens {suspicion.opening}, so completions are read as with "
                "prefilled=true. If that is wrong, give the rewards prefilled=false."
            )
        else:
            self.framing = replace(self.framing, stop=suspicion.closing)
            self._announce(f"{suspicion.closing} is the stop string, so completions are read as with stop=answer.")


def _suspicions(description: Description) -> Iterator[Suspicion]:
    for reward in (description, *description.descendants()):
        for omission, tags in (Omission.THINK_OPEN, reward.tags[:2]), (Omission.ANSWER_CLOSE, reward.tags[2:]):
            if tags and omission.value not in reward.spec.options:
                yield Suspicion(omission, tags[0], tags[1], reward.tags[:2])


def _lacks_the_tag(suspicion: Suspicion, row: Row, text: str, reasoning: str | None, framing: Framing) -> bool | None:
    """None for a completion that shows nothing, because it does not have the block's other tag."""
    if suspicion.omission is Omission.ANSWER_CLOSE:  # Thinking may speak of the tag, which opens no block.
        _, ended, reply = text.rpartition(suspicion.think_tags[1])
        still_thinks = suspicion.think_tags[0] in reply or (framing.prefilled and not ended and reasoning is None)
        _, opened, answer = reply.rpartition(suspicion.opening)
        return suspicion.closing not in answer if opened and not still_thinks else None
    if isinstance(prompt := row.get("prompt"), str) and prompt.rstrip().endswith(suspicion.opening):
        return None  # The service sees that for itself, row by row.
    thought, closed, _ = text.partition(suspicion.closing)
    return suspicion.opening not in thought if closed and reasoning is None else None
