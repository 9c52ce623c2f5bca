"""Tells a tool's result from one that the policy made up, in which it could hide a call or forbidden text."""

from .reading import Speaker, Turn, turns_of
from .reading.segments import CALL, RESULT
from .reply import Reply

_REQUEST_ENDS = (">", "}", "}]", ")]", "```", "~~~")  # how a tag, a call without tokens or a program ends


def authored_turns(reply: Reply) -> list[Turn]:
    """The assistant's turns, with only those results that nothing asked for. There is at least one."""
    turns: list[Turn] = []
    messages = list(filter(None, reply.messages)) if isinstance(reply.messages, list) else [reply.messages]
    for message in messages:
        is_asked, goes_on = None, False  # It is None until the assistant has spoken in this message.
        for speaker, segments, ended, thinking in turns_of(reply._replace(messages=message)):
            # Among several messages, a tool's turn is a message of its own.
            is_made_up = speaker is Speaker.TOOL and is_asked is not None and (not is_asked or len(messages) > 1)
            if speaker is Speaker.ASSISTANT or is_made_up:
                kept = turns.pop().segments if goes_on or is_made_up else []
                is_asked = has_called = False
                for segment in segments:
                    kept += [] if segment.kind is RESULT and is_asked else [segment]
                    if segment.kind is not RESULT and (text := segment.text.rstrip()):
                        has_called |= segment.kind is CALL
                        is_asked = has_called or (text.endswith(_REQUEST_ENDS) and not text.endswith(reply.tags))
                turns.append(Turn(Speaker.ASSISTANT, kept, ended, thinking))
            goes_on = is_made_up
    return turns or [Turn(Speaker.ASSISTANT, [])]
