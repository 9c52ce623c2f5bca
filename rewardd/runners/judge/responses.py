"""What can come of a request to a served model."""

from dataclasses import dataclass
from enum import Enum


class Ending(str, Enum):
    """How a request ended. The values, but for DECLINED, are a metric's labels."""

    ANSWERED = "answered"
    REJECTED = "rejected"  # The server did not take it. Only an experiment shows whether the text was the cause.
    DECLINED = "declined"  # The experiment showed that the server will never take this text.
    MISCONFIGURED = "misconfigured"
    TRANSIENT = "transient"  # Trying again may help.
    FAILED = "failed"


@dataclass(frozen=True)
class ModelResponse:
    """What came of one request."""

    ending: Ending
    reason: str = ""  # A fixed phrase. An answer has one only if it is of no use.
    content: str = ""  # What the server wrote. It must be redacted before it is shown.
    score: float | None = None  # A reward model's.
    cure: str = ""  # What to do if every request ends in this way.
    retry_after: float = 0.0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0  # For the question, with its retries.


NO_REPLY = ModelResponse(Ending.FAILED, "the judge did not reply in time")
