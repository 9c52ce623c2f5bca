"""Notices a Python tool that fails on most calls, which teaches a policy to stop using it."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable

from ..contract.execution import Execution, ExecutionStatus

_WINDOW, _FEWEST_FAILURES = 256, 24
_CURES = {
    "ModuleNotFoundError": " Grant the package with --packages or REWARDD_PACKAGES.",
    "NameError": " If it expects variables from an earlier call, use a tool that keeps a session.",
    ExecutionStatus.TIMEOUT.value: " Raise the timeout if these programs are honest.",
    ExecutionStatus.MEMORY.value: " Raise --memory-mb if these programs are honest.",
}


class ToolHealth:
    """Warns once for each spell of failures. The rank and the service each keep one."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self._warned = warn, False
        self._latest: deque[str | None] = deque(maxlen=_WINDOW)  # The cause of each call's failure, if it failed.
        self.lock = threading.Lock()

    def observe(self, execution: Execution) -> None:
        with self.lock:
            self._latest.append(_cause(execution))
            calls = len(self._latest)
            failures = calls - self._latest.count(None)
            # The margin is two standard deviations, so that a tool that fails half the time is not reported by chance.
            if not self._warned and failures >= _FEWEST_FAILURES and failures > calls / 2 + math.sqrt(calls):
                self._warned = True
                [(cause, count)] = Counter(filter(None, self._latest)).most_common(1)
                self._warn(
                    f"The Python tool failed on {failures} of its last {calls} calls, so the policy may learn to avoid"
                    f" it. The commonest cause, {count} times, was {cause!r}.{_CURES.get(cause.partition(':')[0], '')}"
                )
            elif failures < calls / 4:
                self._warned = False


def _cause(execution: Execution) -> str | None:
    if execution.status is ExecutionStatus.OK:
        return None
    if execution.status is not ExecutionStatus.ERROR:
        return str(execution.status)
    line = execution.stderr[-2000:].strip().rpartition("\n")[2][:200]
    kind = line.partition(":")[0]
    return (line if kind == "ModuleNotFoundError" else kind) or f"exit code {execution.exit_code}"
