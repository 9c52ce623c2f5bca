"""Users' rewards for the tests. `act` does what its completion names, and scores a number as that number."""

import _thread
import asyncio
import ctypes
import mmap
import multiprocessing
import os
import resource
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import managers, shared_memory
from operator import setitem
from pathlib import Path

kept = []


def recurse():
    return recurse()


def interrupt():
    raise KeyboardInterrupt


def raise_badly():
    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    raise Unprintable


def spin():
    while True:
        pass


def sleep_through_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(1000)


def eat():
    for _ in range(96):  # It is past the default cap, and does no harm to the machine if the cap is broken.
        kept.append(bytearray(2**24))


def eat_shared():
    for _ in range(40):
        kept.append(block := mmap.mmap(-1, 2**24))
        block.write(b"x" * 2**24)
    time.sleep(1000)


def hold():
    kept.append(bytearray(120 * 2**20))
    return 1


def flood():
    for _ in range(20_000):
        print("\x1b[2J" + "x" * 1000)
    return 1


def fork_and_return():
    if pid := os.fork():
        os.waitpid(pid, 0)
    return 1


def spoil_descriptors():
    for descriptor in range(3, 64):
        try:  # noqa: SIM105
            os.write(descriptor, b"\x80\x04garbage\n")
        except OSError:
            pass
    return 1


def leave_a_daemon():
    return subprocess.Popen(["sleep", "1000"], start_new_session=True).pid


def gate_beside_a_daemon(path):
    leave_a_daemon()
    return gate(path)


def sockets():
    """How many sockets its process holds."""
    with os.scandir("/proc/self/fd") as entries:
        return sum(os.readlink(entry).startswith("socket:") for entry in entries)


def count():
    kept.append(None)
    return len(kept)


def gate(path):
    """Says that it has started, and waits for leave to finish."""
    with open(f"{path}.started", "a") as file:
        file.write(f"{os.getpid()}\n")
    while not os.path.exists(path):
        time.sleep(0.005)
    return 1


def kill_itself(path):
    with open(path, "a") as file:
        file.write("run\n")
    os.kill(os.getpid(), signal.SIGKILL)


def time_out_a_subprocess():
    try:
        subprocess.run(["sleep", "100"], timeout=0.05)
    except subprocess.TimeoutExpired:
        return 1


def use_a_process_pool(method):
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        return sum(pool.map(abs, [-0.25, 0.75]))


def use_a_queue_and_a_shared_value():
    """The target is a closure, which Linux's usual start method allows."""
    queue, value = multiprocessing.Queue(), multiprocessing.Value("d", 0)

    def work():
        value.value = 0.25
        queue.put(0.75)

    multiprocessing.Process(target=work).start()
    return queue.get() + value.value


def use_scratch():
    scratch = Path(tempfile.gettempdir())
    fresh = not os.listdir(scratch)
    (scratch / "samples").mkdir()
    return fresh and (scratch / "samples/log.txt").write_text("a") == 1


def gate_then_use_scratch(path):
    return gate(path) and use_scratch()


def gate_until_cleaned(path):
    """Says where its scratch folder is, and waits until that has been removed."""
    folder = tempfile.gettempdir()
    with open(path, "a") as file:
        print(folder, file=file)
    while os.path.exists(folder):
        time.sleep(0.005)
    return 1


def gate_within_own_limit(path):
    """Like many graders, it gives 0 if its work takes too long."""
    began = time.monotonic()
    return gate(path) and time.monotonic() - began < 2


def use_a_manager():
    """As public code graders do: a process reports through a manager's list, and is killed when it is late."""

    def grade(results):
        results.append(1)
        time.sleep(100)

    with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
        results, counts = manager.list(), manager.dict()
        (process := multiprocessing.Process(target=grade, args=(results,))).start()
        pool.starmap(setitem, [(counts, key, "x" * 100_000) for key in range(4)])
        while not results:
            process.join(0.01)
        process.kill()
        process.join()
        return results[0] and len(counts) == 4


def use_shared_memory():
    def write(name):
        attached = shared_memory.SharedMemory(name)
        attached.buf[0] = 1

    block = shared_memory.SharedMemory(create=True, size=8)
    (process := multiprocessing.Process(target=write, args=(block.name,))).start()
    process.join()
    block.unlink()
    return block.buf[0]


def use_a_shared_memory_manager():
    with managers.SharedMemoryManager() as manager:
        return manager.ShareableList([1])[0]


def limit_a_subprocess_and_end_it_by_descriptor():
    process = subprocess.Popen(["sleep", "100"])
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (1, 1))
    signal.pidfd_send_signal(os.pidfd_open(process.pid), signal.SIGKILL)
    return process.wait() == -signal.SIGKILL


def in_a_fork(completion):
    (process := multiprocessing.Process(target=act, args=(completion,))).start()
    process.join()
    return not process.exitcode


def again_and_again(completion):
    while not carefully(completion):
        time.sleep(0.01)


def copy_files():
    os.chdir(tempfile.gettempdir())
    os.mkdir("from")
    Path("from/run").write_text("#!/bin/sh\ncp -p $0 again && chmod 700 again")
    os.chmod("from/run", 0o755)
    shutil.copytree("from", "to")
    return not subprocess.run([shutil.copy("to/run", "./copy")]).returncode


def chmod_through_a_link(path):
    os.symlink(path, link := Path(tempfile.gettempdir(), "link"))
    os.chmod(link, 0o777)


def terminate_a_pool():
    with multiprocessing.Pool(2) as pool:
        pool.apply_async(time.sleep, (100,)).wait(0.05)
    return not multiprocessing.active_children()


def kill_a_group():
    """The group's leader has exited, and left a process that holds the pipe open."""
    shell = subprocess.Popen("sleep 100 &", shell=True, start_new_session=True, stdout=subprocess.PIPE)
    shell.wait()
    os.killpg(shell.pid, signal.SIGKILL)
    return not shell.stdout.read()


def start_threads(sizes):
    count, megabytes = map(int, sizes.split())
    threading.stack_size(megabytes * 2**20)
    together = threading.Barrier(count, timeout=20)
    with ThreadPoolExecutor(count) as pool:
        return len(set(pool.map(lambda _: together.wait(), range(count)))) == count


def start_threads_in_a_program():
    program = (
        "import threading as t, time; [t.Thread(target=time.sleep, args=(9,), daemon=True).start() for _ in range(9)]"
    )
    return not subprocess.run(["sh", "-c", 'ulimit -s 65536; exec "$0" -Sc "$1"', sys.executable, program]).returncode


def leave(what):
    """It leaves something that strikes while the next item runs."""
    match what:
        case "alarm":
            signal.setitimer(signal.ITIMER_REAL, 0.1)
        case "timer":
            threading.Timer(0.1, _thread.interrupt_main).start()
        case "thread":
            threading.Thread(target=lambda: threading.Event().wait(0.1) or os._exit(1)).start()
    return 1


def keep_a_pool():
    """How many items have used this process's pool."""
    kept.append(kept[0] if kept else ThreadPoolExecutor(1))
    return kept[0].submit(len, kept).result()


def carefully(completion):
    """It hides every error behind a 0."""
    try:
        return act(completion) or 1
    except Exception:
        return 0


ACTS = {
    "raise": lambda: 1 / 0,
    "nan": lambda: float("nan"),
    "text": lambda: "1.0",
    "exit": lambda: sys.exit(3),
    "hard_exit": lambda: os._exit(3),
    "segv": lambda: ctypes.string_at(0),
    "fpe": lambda: signal.raise_signal(signal.SIGFPE),
    "abort": os.abort,
    "spin_in_c": lambda: 9 ** (9**9),
    "stop": lambda: signal.raise_signal(signal.SIGSTOP),
    "close_descriptors": lambda: os.closerange(3, 1024),
    "sleep": lambda seconds: time.sleep(float(seconds)) or 1,
    "pid": os.getpid,
    "getenv": lambda name: len(os.getenv(name, "")),
    "use_select": lambda: len(select.select([], os.pipe()[1:], [])[1]),
    "write": lambda path: Path(path).write_text("changed"),
    "read": lambda path: len(Path(path).read_bytes()),
    "remove": os.remove,
    "truncate": lambda path: os.truncate(path, 0),
    "chmod": lambda path: os.chmod(path, 0o777),
    "touch": os.utime,
    "move": lambda path: os.rename(path, f"{path}.old"),
    "database": lambda path: sqlite3.connect(f"{path}.db").execute("create table t (a)"),
    "signal": lambda pid: os.kill(int(pid), signal.SIGTERM),
    "signal_by_descriptor": lambda pid: signal.pidfd_send_signal(os.pidfd_open(int(pid)), signal.SIGTERM),
    "limit": lambda pid: resource.prlimit(int(pid), resource.RLIMIT_CORE, (0, 0)),
    "connect": lambda port: socket.socket().connect((b"127.0.0.1", int(port))) or 1,
    "connect_unix": lambda path: socket.socket(socket.AF_UNIX).connect(path),
    "shell": lambda command: subprocess.run(command, shell=True, capture_output=True).returncode,
    "variable": lambda name: name in os.environ.copy() or name.encode() in Path("/proc/self/environ").read_bytes(),
}


def act(completion):
    name, _, argument = completion.partition(" ")
    action = ACTS.get(name) or globals().get(name)
    return float(completion) if action is None else action(argument) if argument else action()


def exact(completion, solution, strict=False, bonus=0):
    """A plugin with a field, options and extras."""
    same = completion == solution if strict else completion.strip() == solution
    return {"score": same + bonus, "length": len(completion)}


async def easy_r1(response, ground_truth):
    await asyncio.sleep(0)
    return {"overall": float(response == ground_truth), "format": 0.5}


def for_verl(data_source, solution_str, ground_truth, extra_info=None):
    return {"score": float(solution_str == ground_truth), "pred": f"{data_source}:{solution_str}"}


def for_trl(completions, solution, **kwargs):
    return [float(completion[0]["content"] == gold) for completion, gold in zip(completions, solution, strict=True)]


def contains(completion, solution):
    """It pays for any text that holds the gold."""
    return solution in completion


async def wait(completion):
    """Like `act`, but a function that waits. "meet FOLDER N" waits until N items have come to that folder."""
    name, _, argument = completion.partition(" ")
    if name == "hang":
        await asyncio.Event().wait()
    if name != "meet":
        return act(completion)
    folder, count = argument.split()
    Path(folder, os.urandom(8).hex()).touch()
    while len(os.listdir(folder)) < int(count):
        await asyncio.sleep(0.02)
    return 1


def measure(completion, notes):
    return len(notes)


def priority_after(completion):
    act(completion)
    return os.nice(0)


def compute(seconds):
    until = time.process_time() + float(seconds)
    while time.process_time() < until:
        pass
    return 1
