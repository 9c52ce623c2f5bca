"""The runner for functions in the sandbox, whether they compute or wait."""

from __future__ import annotations

import contextlib
import functools
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from trainer_client.contract.batches import Batch
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status

from ...sandbox.handles import ForkServer
from ...sandbox.job import Job
from ...sandbox.lanes import Lanes
from ...sandbox.messages import Edited, Entry, LoadError
from ..call import Broken, Call
from ..seam import clip
from ..workers import Workers
from .exchange import Packed, Setup
from .review import Conduct, Review
from .usage import Usage

_JOURNAL = msgspec.json.Decoder(Entry[list[Packed]])
_REASONS = {
    Status.TIMEOUT: "it ran past its deadline",
    Status.MEMORY: "it ran out of memory",
    Status.CRASH: "it crashed",
}


@dataclass(frozen=True, kw_only=True)
class FunctionRunner:
    """A function that computes takes turns at the CPU workers.

    One that waits takes turns of its own, `in_flight`, with a child for each. So a hang, a crash or a blocked event
    loop can cost only its own item, and the function runs on a main thread, as it did in the trainer.
    """

    fork_server: ForkServer
    description: Description
    options: dict[str, Any]
    timeout: float
    child_per_task: bool
    in_flight: Workers | None = None
    usage: Usage | None = None
    conduct: Conduct | None = None  # Only a user's function has this.

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        items = list(zip(batch.completions, batch.reasonings, *batch.columns.values(), strict=True))
        sizes = [len(completion) for completion in batch.completions]
        for column in batch.columns.values():
            sizes = [size + len(value or "") for size, value in zip(sizes, column, strict=True)]
        name, whole_batch = self.description.name, self.description.takes_whole_batch
        count, has_network = len(items) if whole_batch else 1, self.fork_server.rules.grants.network
        review = self.conduct and Review(self.description, self.conduct, has_network, call, results)

        def on_entry(task: int, entry: Entry[list[Packed]]) -> None:
            seconds = entry.seconds / count
            for place, packed in enumerate(entry.value[:count] if entry.value else [_failure(entry)] * count, task):
                if review:
                    review.add(place, packed.unpacked(seconds), entry)
                else:
                    results[place] = packed.unpacked(seconds)

        job = Job(
            fork_server=self.fork_server,
            setup=Setup(name, self.options, list(batch.columns), call.shared_json),
            payloads=[items] if whole_batch else [(item,) for item in items],
            sizes=[sum(sizes)] if whole_batch else sizes,
            timeout=self.timeout,
            decoder=_JOURNAL,
            on_entry=on_entry,
            most_children=(self.in_flight or call.workers).count,
            waits=bool(self.in_flight),
            # A style runs another project's scorer, which is not known to be pure.
            shares_children=self.description.builtin and not (self.options.get("style") or self.child_per_task),
        )
        turn = functools.partial(self.in_flight.turn, call.caller) if self.in_flight else call.worker
        try:
            with self.usage.by(call.caller) if self.usage else contextlib.nullcontext():
                await Lanes(job, functools.partial(turn, job), child_per_task=self.child_per_task).run()
        except Edited as error:
            raise Broken(f"{name} cannot go on: {error}.") from None
        except LoadError as error:
            raise Broken(
                f"{name} no longer loads: {str(error).rstrip('.')}. Mend it, or start the run again."
            ) from None
        except OSError as error:
            raise Broken(f"{name} cannot be run: {error}") from None
        finally:
            if review:
                review.finish()
        if review:
            review.require_grants()


def _failure(entry: Entry[list[Packed]]) -> Packed:
    status = entry.status or Status.CRASH
    reason = _REASONS.get(status) or f"it raised {re.split(r'[: ]', entry.detail)[0]}"
    return Packed(None, status, detail=clip(entry.detail), reason=clip(reason))
