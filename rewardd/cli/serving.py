"""`rewardd serve`: by itself, as an embedded sidecar, or on a Ray cluster."""

import contextlib
import signal
from pathlib import Path

from ..hosting.embedding import Embedding, use_the_jobs_cores
from ..hosting.starter import Starter
from ..settings import Settings


def serve_here(settings: Settings, report: Path | None, parent_pipe: int | None, in_use_since: float) -> None:
    from ..server.service import serve

    serve(settings, Starter(report, parent_pipe, in_use_since=in_use_since))


def serve_embedded(settings: Settings, stem: Path, in_use_since: float) -> None:
    use_the_jobs_cores()
    embedding = Embedding(stem)
    if not embedding.claim():
        return
    from ..server.service import serve

    serve(embedding.adapted(settings), Starter(embedding.report, embedding=embedding, in_use_since=in_use_since))
    embedding.clear_up()


def serve_on_ray(settings: Settings, address: str, nodes: int) -> None:
    from ..hosting.cluster import on_ray

    with on_ray(settings, address, nodes, own_token=False) as (addresses, _):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has put its own handler there.
        print(f"REWARDD_ADDRESS={addresses}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                signal.pause()
