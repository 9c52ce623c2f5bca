"""The real trainers and programs that `make test-integration` installs. A missing one fails its test."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

import psutil

from tests.harness import ROOT, fetch, kill, wait_until

DEPLOY, EXAMPLES, DRIVERS = ROOT / "deploy", ROOT / "examples", ROOT / "tests/integration/drivers"
TOOLS = ROOT / ".tools/bin"
# A network namespace with loopback only, for programs that would listen on, or call, anything else.
OFFLINE = [
    *("unshare", "--net", *([] if os.getuid() == 0 else ["--map-root-user"])),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "offline"),
]
TWO_RANKS = [*OFFLINE, "rewardd", "run", "--", "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1"]


def environment(name, **more):
    return {
        **os.environ,
        "PATH": f"{ROOT}/.venv-{name}/bin:{os.environ['PATH']}:/usr/sbin",
        "PYTHONPATH": f"{EXAMPLES}:{ROOT}",
        "OMP_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        **more,
    }


def run(name, *command, cwd, **variables):
    """Runs a command in one trainer's environment, and returns its standard output."""
    done = subprocess.run(
        list(map(str, command)), env=environment(name, **variables), cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    return done.stdout


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def result_of(output):
    """What a driver printed after RESULT."""
    return json.loads(output.rpartition("RESULT ")[2].splitlines()[0])


def on_two_ray_nodes(name, scenario, **variables):
    """Without these, Ray would ask cloud metadata addresses what it runs on, and report its use."""
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # short, for Ray's sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        variables |= {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0"}
        return result_of(run(name, *OFFLINE, "python", DRIVERS / "ray_cluster.py", scenario, cwd=home, **variables))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def daemon(*command, log, **options):
    with open(log, "ab") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            kill([*process.children(recursive=True), process])
        process.wait()


@contextlib.contextmanager
def prometheus(server, folder):
    """Debian's Prometheus with the configuration in deploy/, on free ports. Yields a function that runs a query."""
    config = (DEPLOY / "prometheus/prometheus.yml").read_text()
    (folder / "prometheus.yml").write_text(config.replace("127.0.0.1:7434", server.http.removeprefix("http://")))
    (folder / "alerts.yml").write_text((DEPLOY / "prometheus/alerts.yml").read_text())
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        with contextlib.suppress(OSError):
            status, text = fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}")
            assert status in (200, 503), text
            return [float(series["value"][1]) for series in json.loads(text)["data"]["result"]] if status == 200 else []

    flags = [
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={address}",
    ]
    with daemon("prometheus", *flags, log=folder / "prometheus.log"):
        wait_until(lambda: query("up == 1"), 60)
        yield query
