"""The Prometheus metrics that show what the model judges cost. Their names are public."""

from collections.abc import Iterable
from functools import partial

from prometheus_client import CollectorRegistry, Counter

from ..runners.judge.responses import Ending, ModelResponse


class JudgeMetrics:
    """Counts requests and tokens. The labels are bounded, since only the configuration names judges."""

    def __init__(self, registry: CollectorRegistry, judges: Iterable[str]) -> None:
        counter = partial(Counter, registry=registry)
        self._requests = counter("rewardd_judge_requests_total", "Requests to a judge.", ["judge", "outcome"])
        self._tokens = counter("rewardd_judge_tokens_total", "Tokens that a judge reported.", ["judge", "kind"])
        for judge in judges:  # All at 0 from the start, or rate() would miss the first of each.
            for ending in set(Ending) - {Ending.DECLINED}:
                self.count(judge, ModelResponse(ending), requests=0)

    def count(self, judge: str, response: ModelResponse, requests: int = 1) -> None:
        self._requests.labels(judge, response.ending.value).inc(requests)
        self._tokens.labels(judge, "prompt").inc(response.prompt_tokens)
        self._tokens.labels(judge, "completion").inc(response.completion_tokens)
