"""A judge, as its entry in the configuration describes it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from yarl import URL


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Where a judge is and how to ask it. What is secret is left out of its `repr`."""

    name: str
    url: URL = field(repr=False)  # That of /chat/completions itself.
    key: str = field(repr=False)
    proxy: str | None = field(repr=False)
    parameters: Mapping[str, object]  # All of a request but its messages.
    concurrency: int
    timeout: float  # The seconds for one question, with its retries.
    template: str | None
    verdict: re.Pattern[str] | None
