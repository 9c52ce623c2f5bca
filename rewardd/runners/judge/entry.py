"""A judge or a reward model, as its entry in the configuration describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from yarl import URL

from ...rewards.judge.verdicts import VerdictFormat


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Where a model is served and how to ask it. What is secret is left out of its `repr`."""

    name: str
    url: URL = field(repr=False)  # Without the route. It often ends in /v1.
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)  # The key and the headers' values.
    proxy: str | None = field(repr=False)
    parameters: Mapping[str, object]  # The model's name, and the request's other parameters. None leaves one out.
    concurrency: int
    timeout: float  # The seconds for one question, with its retries.
    system: str | None
    template: str | None
    verdict: VerdictFormat
