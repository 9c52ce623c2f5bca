"""Finds a function that compares the completions of its batch, which scoring them one at a time would change."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .contract.descriptions import Description
from .contract.requests import Request, Row, plan
from .contract.results import Result, Status
from .contract.spec import with_options

if TYPE_CHECKING:
    from .contract.wire import Response

log = logging.getLogger("rewardd")


def compare_with_batch(
    description: Description,
    rows: Sequence[Row],
    shared: Row | None,
    alone: Sequence[Result],
    send: Callable[[Request], Response],
) -> bool:
    """Scores a few rows again as one batch, and warns if the scores differ. Returns False to try a later call."""
    spec = description.spec
    if "batch" in spec.options:
        return True
    # Different scores and different lengths give such a function the most to compare.
    graded = [
        (description.number(result), len(str(rows[index].get(description.completion_column))), index)
        for index, result in enumerate(alone)
        if result.status is Status.OK
    ]
    graded.sort()
    sample = sorted({index for *_, index in graded[:3] + graded[-3:]})
    if len(sample) < 2:
        return False
    request, *_ = plan([rows[index] for index in sample], [description], shared=shared, trial=True)
    [together] = send(replace(request, specs=[with_options(spec.text, {"batch": True})])).results
    for index, result in zip(sample, together, strict=False):
        one, many = description.number(alone[index]), description.number(result)
        if result.status is Status.OK and not math.isclose(one, many, abs_tol=1e-9):
            log.warning(
                "rewardd: %s gave a completion %g on its own and %g within a batch. It is called on one completion "
                "at a time: if it compares completions, set batch=true.",
                *(spec.label, one, many),
            )
            break
    return True
