"""The runner for functions in the sandbox, whether they compute or wait."""

from __future__ import annotations

import contextlib
import functools
import re
from dataclasses import dataclass, field

import msgspec

from trainer_client.contract.batches import Batch
from trainer_client.contract.results import Result, Status

from ...sandbox.handles.supervisor import ForkServer
from ...sandbox.job import Job
from ...sandbox.messages import Edited, Entry, LoadError
from ..call import Broken, Call
from ..seam import clip
from ..workers import Workers
from .binding import Binding
from .exchange import Packed, Setup
from .lanes import Lanes
from .review import Conduct, Review
from .usage import Usage

_JOURNAL = msgspec.json.Decoder(Entry[list[Packed]])
_REASONS = {
    Status.TIMEOUT: "it ran past its deadline",
    Status.MEMORY: "it ran out of memory",
    Status.CRASH: "it crashed",
}


@dataclass
class Host:
    """A fork server, and what all the specs that it serves share."""

    fork_server: ForkServer
    child_per_task: bool
    usage: Usage | None = None  # Only a shipped function is ever unloaded.
    conduct: Conduct = field(default_factory=Conduct)
    in_flight: dict[int, Workers] = field(default_factory=dict)  # By concurrency. All callers share each.


@dataclass(frozen=True)
class FunctionRunner:
    """A function that computes takes turns at the CPU workers.

    One that waits takes turns of its own, `in_flight`, with a child for each. So a hang, a crash or a blocked event
    loop can cost only its own item, and the function runs on a main thread, as it did in the trainer.
    """

    host: Host
    binding: Binding
    timeout: float
    in_flight: Workers | None

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        items = list(zip(batch.completions, batch.reasonings, *batch.columns.values(), strict=True))
        sizes = [len(completion) for completion in batch.completions]
        for column in batch.columns.values():
            sizes = [size + len(value or "") for size, value in zip(sizes, column, strict=True)]
        host, description, options = self.host, self.binding.description, self.binding.options
        name, whole_batch, rules = description.name, description.takes_whole_batch, host.fork_server.rules
        count = len(items) if whole_batch else 1
        review = Review(description, host.conduct, rules.grants.network, call, results) if rules.users_code else None

        def on_entry(task: int, entry: Entry[list[Packed]]) -> None:
            seconds = entry.seconds / count
            for place, packed in enumerate(entry.value[:count] if entry.value else [_failure(entry)] * count, task):
                if review:
                    review.add(place, packed.unpacked(seconds), entry)
                else:
                    results[place] = packed.unpacked(seconds)

        job = Job(
            fork_server=host.fork_server,
            setup=Setup(name, options, list(batch.columns), call.shared_json),
            payloads=[items] if whole_batch else [(item,) for item in items],
            sizes=[sum(sizes)] if whole_batch else sizes,
            timeout=self.timeout,
            decoder=_JOURNAL,
            on_entry=on_entry,
            most_children=(self.in_flight or call.workers).count,
            waits=bool(self.in_flight),
            child_per_task=host.child_per_task,
            # A style runs another project's scorer, which is not known to be pure.
            shares_children=description.builtin and not (options.get("style") or host.child_per_task),
        )
        turn = functools.partial(self.in_flight.turn, call.caller) if self.in_flight else call.worker
        try:
            with host.usage.by(call.caller) if host.usage else contextlib.nullcontext():
                await Lanes(job, turn).run()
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
