"""Real services and real processes, for the tests and the benchmarks."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from trainer_client import Client

ROOT = Path(__file__).parent.parent
PLUGINS = Path(__file__).with_name("plugins.py")
REWARDD = [sys.executable, "-m", "rewardd"]
_LIFELINE = os.pipe()[0]
TOWER = r"\boxed{9^{9^{9^{9}}}}"  # It hangs sympy, and so style=trl.


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.01)
    return value


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def command_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


_proven = set()  # psutil tells processes apart by their start times too, so a reused pid is not among these.


def own(processes):
    """Those that still run, each proven to descend from this process, now or before it lost its parent."""
    for process in set(processes) - _proven:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert psutil.Process() in process.parents() or not alive([process]), f"{process} is not ours to signal"
            _proven.add(process)
    return alive(processes)


def family(process):
    """One of our own processes, and all below it."""
    with contextlib.suppress(psutil.NoSuchProcess):
        members = [member for root in own([process]) for member in (root, *root.children(recursive=True))]
        _proven.update(members)
        return alive(members)
    return []


def send(processes, number):
    for process in own(processes):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def kill(processes):
    """All are stopped first, so that none takes over the work of one that died a moment before it."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        send(processes, number)


@contextlib.contextmanager
def suspended(roots):
    """Stops these processes and all below them, as Slurm does."""
    stopped = []
    try:
        while running := [member for root in roots for member in family(root) if member not in stopped]:
            stopped += running
            send(running, signal.SIGSTOP)
        yield
    finally:
        send(stopped[::-1], signal.SIGCONT)


def empty(folder):
    """Does what a cleaner does to a temporary folder."""
    for path in list(folder.iterdir()):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def after(code):
    """A command that runs the code, and then rewardd in the same process."""
    return [sys.executable, "-c", f"{code}\nfrom rewardd.__main__ import main; main()"]


def plugin(function, words=""):
    return f"--plugin={function}={PLUGINS}:{function}{words}"


def rewardd(*arguments, **options):
    return subprocess.run([*REWARDD, *map(str, arguments)], capture_output=True, text=True, timeout=100, **options)


def items(*completions, **columns):
    return [{"completion": completion, **columns} for completion in completions]


def column(client, rows, spec):
    return [results[spec] for results in client.score(rows, [spec])]


def fetch(url, body=None, headers=None, context=None):
    """The status and the text of an HTTP response."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})})
    try:
        with urllib.request.urlopen(request, timeout=60, context=context) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Server:
    """`rewardd serve` with two workers on free loopback ports, unless the flags say otherwise."""

    # A tied server ends with this process, and loads each reward at its first call, which spares the tests a second.
    tied = False

    def __init__(self, *flags, env=None, command=REWARDD):
        self._folder = tempfile.TemporaryDirectory(prefix="rd")
        self.folder = Path(self._folder.name)
        self._command = [*command, "serve", "--workers=2", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", *flags]
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self._env = {**os.environ, "TMPDIR": str(self.temporary), **(env or {})}
        self.start()

    def start(self):
        report = self.folder / "ready.json"
        report.unlink(missing_ok=True)
        with (self.folder / "log").open("ab") as log:
            flags = [f"--report={report}", *[f"--parent-pipe={_LIFELINE}"] * self.tied]
            self.process = psutil.Popen(
                [*self._command, *flags], env=self._env, stderr=log, cwd=ROOT, pass_fds=[_LIFELINE]
            )

        def ready():
            assert self.process.poll() is None, self.log
            return report.exists() and (found := json.loads(report.read_text()))["address"] and found

        found = wait_until(ready, 60)
        self.address, self.http = found["address"], found["http"]
        self._command += [f"--listen={self.address}", f"--http={self.http.partition('//')[2]}"]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def client(self, **options):
        return Client(self.address, **options)

    def descendants(self):
        return family(self.process)[1:]

    def fork_servers(self):
        direct = self.process.children()
        return [process for process in self.descendants() if process in direct and "spawn_main" in command_of(process)]

    def children(self):
        """The confined processes, busy or waiting."""
        direct = self.process.children()
        return [process for process in self.descendants() if process not in direct]

    def scratch_folders(self):
        return list(self.temporary.glob("rewardd-*/scratch-*"))

    def samples(self):
        families = text_string_to_metric_families(fetch(f"{self.http}/metrics")[1])
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        return sum(s.value for s in self.samples() if s.name == name and labels.items() <= s.labels.items())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.poll() is None:
            descendants = self.descendants()
            self.kill()
            wait_until(lambda: not alive(descendants))
        self._folder.cleanup()
