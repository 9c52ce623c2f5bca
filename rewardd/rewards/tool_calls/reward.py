"""tool_calls: the completion makes the gold's calls, in any order, and no others."""

from collections.abc import Iterator
from typing import Literal

from trainer_client.contract.descriptions import GOLD_FIELD, MESSAGES_FIELD, Role
from trainer_client.contract.results import Result

from ..authorship import authored_turns
from ..definition import Definition, paid
from ..json_values import Json
from ..options import PassFail
from ..probes import Probe, Probes, Sample, worthless
from ..reading import SegmentKind, past_thinking
from ..reply import Reply
from .calls import ToolCall
from .golds import WantedCall, wanted_calls
from .syntaxes import calls_in


class ToolCallsOptions(PassFail, frozen=True, kw_only=True):
    """Whether some of the gold's calls earn a share."""

    credit: Literal["all", "share"] = "all"


def tool_calls(reply: Reply, options: ToolCallsOptions, solution: Json, messages: Json = None) -> Result:
    wanted = wanted_calls(solution)
    made = list(_made(reply._replace(messages=messages)))
    answer = ", ".join(call.to_json() for call in made if call)
    missing = _unmet(wanted, made)
    met = len(wanted) - len(missing)
    if met == len(wanted) == len(made):
        return paid(answer)
    if None in made:
        reason = "a call cannot be read"
    elif missing:
        reason = "a call differs from the gold's" if met < len(made) else "a call is missing"
    else:
        reason = "a call was not asked for"
    share = 2 * met / (len(wanted) + len(made)) if options.credit == "share" else 0.0
    detail = f"{reason}; wanted: {', '.join(gold.example().to_json() for gold in missing)}" if missing else reason
    return Result(share, answer=answer, reason=reason, detail=detail)


def _made(reply: Reply) -> Iterator[ToolCall | None]:
    for turn in authored_turns(reply):
        segments = past_thinking(turn, reply).segments
        # Only a message's parsed calls start with no token. A parser may have left the same calls in the content.
        parsed = [segment for segment in segments if segment.kind is SegmentKind.CALL and segment.text[0] == "{"]
        calls = calls_in(parsed)
        yield from calls
        known = [WantedCall(call) for call in calls if call]
        for call in calls_in([segment for segment in segments if segment not in parsed]):
            if twin := call and next((each for each in known if each.is_met_by(call)), None):
                known.remove(twin)
            else:
                yield call


def _unmet(wanted: list[WantedCall], made: list[ToolCall | None]) -> list[WantedCall]:
    """The gold's calls that are left over in the best pairing. A call that is taken may be freed for another."""
    meeting = [[index for index, call in enumerate(made) if call and gold.is_met_by(call)] for gold in wanted]
    partners: dict[int, int] = {}  # for each call that is paired, the index of its gold

    def pair(gold: int, tried: set[int]) -> bool:
        for call in sorted(meeting[gold], key=partners.__contains__):
            if call not in tried:
                tried.add(call)
                if call not in partners or pair(partners[call], tried):
                    partners[call] = gold
                    return True
        return False

    return [gold for index, gold in enumerate(wanted) if not pair(index, set())]


def _completion(sample: Sample[ToolCallsOptions], calls: list[ToolCall]) -> str:
    written = "".join(f"<tool_call>{call.to_json()}</tool_call>" for call in calls)
    return sample.laid_out(written or "No tool is needed.")


def _right(sample: Sample[ToolCallsOptions]) -> str:
    return _completion(sample, [gold.example() for gold in wanted_calls(sample.fields["solution"])])


def _wrong(sample: Sample[ToolCallsOptions]) -> Iterator[Probe]:
    if wanted_calls(sample.fields["solution"]):  # Otherwise any text without a call is right.
        yield from worthless(sample)
    yield Probe("a call that was not asked for", _completion(sample, [ToolCall("xyzzy", {})]))


TOOL_CALLS = Definition(
    name="tool_calls",
    role=Role.CORRECTNESS,
    function=tool_calls,
    options=ToolCallsOptions,
    fields=(GOLD_FIELD, MESSAGES_FIELD),
    probes=Probes(right=_right, wrong=_wrong),
)
