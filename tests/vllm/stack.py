"""What the tests with vLLM share. `make test-vllm` prepares their environment and their models."""

import contextlib
import functools
import socket

from tests.harness import ROOT, fetch, wait_until
from tests.integration.tools import daemon, environment, run

MODELS = ROOT / "build/vllm"


@functools.cache
def gpus():
    return int(run("vllm", "python", "-c", "import torch; print(torch.cuda.device_count())", cwd=ROOT))


def variables():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == [], "Run: make test-vllm"
    return {} if gpus() else {"DS_ACCELERATOR": "cpu", "TORCH_COMPILE_DISABLE": "1"}


@contextlib.contextmanager
def served(model, port, log, *flags):
    command = ["python", "-m", "vllm.entrypoints.cli.main", "serve", MODELS / model, f"--served-model-name={model}"]
    command += ["--host=127.0.0.1", f"--port={port}", "--enforce-eager", "--dtype=float32", "--max-model-len=1024"]
    command += ["--kv-cache-memory-bytes=500000000", "--gpu-memory-utilization=0.1", *flags]
    with daemon(*command, log=log, env=environment("vllm", **variables())) as process:

        def is_up():
            assert process.poll() is None, log.read_text()[-6000:]
            with contextlib.suppress(OSError):
                return fetch(f"http://127.0.0.1:{port}/health")[0] == 200

        wait_until(is_up, 600)
        yield
