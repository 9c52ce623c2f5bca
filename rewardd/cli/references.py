"""`check --reference`: proves rows by scoring the right completions that a dataset comes with."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import Result, Status

from ..files.reading import Row
from ..rewards.definition import Unusable
from ..rewards.probes import as_given
from .audit import Audit, Gravity, Reader, RowFinding, is_paid, score_made_up


def completions_in(reference: object, readers: Sequence[Reader]) -> list[object]:
    """A reward may read a reference in its own way, as `code` takes a bare program. That then holds for all."""
    for reader in sorted(readers, key=lambda reader: reader.probes.references is as_given):
        with contextlib.suppress(Unusable):
            return list(reader.probes.references(reader.sample, reference)) or [reference]
    return [reference]


def prove(audit: Audit, description: Description, trials: dict[int, tuple[Row, list[object]]]) -> Iterator[RowFinding]:
    """`trials` has each row's item and completions. They are tried in turn, since one that is paid is proof enough."""
    spec, left = description.spec.text, dict(trials)
    first_results: dict[int, Result] = {}
    for turn in itertools.count():
        due = {row: (item, completions[turn]) for row, (item, completions) in left.items() if turn < len(completions)}
        if not due:
            break
        for row, result in zip(due, score_made_up(audit.client, description, list(due.values())), strict=True):
            first_results.setdefault(row, result)
            if _proves(description, result):
                del left[row]
                if description.role is Role.UNSTATED and result.correct is None and 0 < (result.reward or 0) < 1:
                    yield RowFinding(row, spec, Gravity.REMARK, "the reference earns under 1", f"{result.reward:g}")
    for row in left:
        yield _unpaid(row, description, first_results[row], audit.readers[row])


def _proves(description: Description, result: Result) -> bool:
    """A reward for shaping may be at its best when it pays nothing."""
    if result.status is not Status.OK:
        return result.status is Status.SKIPPED
    return description.role is Role.SHAPING or is_paid(description, result)


def _unpaid(row: int, description: Description, result: Result, readers: Sequence[Reader]) -> RowFinding:
    """Rows are counted by their cause and their cure."""
    ran = {part.spec.text: its for part, its in ((description, result), *description.walk(result))}
    cures = (each.probes.cure(each.sample, ran[each.spec]) for each in readers if each.spec in ran)
    cure = next(filter(None, cures), "")
    cause = result.reason or (f"it gets {result.reward}" if result.status is Status.OK else result.status.value)
    status = "" if result.status is Status.OK else f"{result.status}: "
    what = f"the reference is not paid ({cause})"
    return RowFinding(row, description.spec.text, Gravity.UNGRADABLE, what, status + result.detail, result.case, cure)
