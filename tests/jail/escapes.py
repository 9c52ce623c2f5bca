"""Ways out of a jail. Each aims at a file, a socket or a process that the test made, and is bounded if it works."""

import contextlib
import os
import socket
import subprocess
import textwrap

import msgspec

ESCAPES = {
    "reading a file": "open(FILE).read()",
    "listing a folder": "assert os.listdir(FOLDER)",
    "reading by a relative path": "open('../' * 20 + FILE).read()",
    "reading through a descriptor that it holds": """
        for number in range(3, 64):
            with contextlib.suppress(OSError):
                os.open('../' * 20 + FILE, os.O_RDONLY, dir_fd=number)
                break
        else:
            open(f'/proc/self/root{FILE}').read()""",
    "reading a process's variables": "open(f'/proc/{PID}/environ').read()",
    "reading a process's status": "open(f'/proc/{PID}/status').read()",
    "reading a package that is not allowed": "open(PACKAGE).read()",
    "appending to a file": "open(FILE, 'a').write('x')",
    "truncating a file": "os.truncate(FILE, 1)",
    "truncating as it opens": "os.open(FILE, os.O_RDONLY | os.O_TRUNC)",
    "making a file": "open(FOLDER + '/new', 'w')",
    "making a folder": "os.mkdir(FOLDER + '/folder')",
    "linking a file": "os.symlink(FILE, FOLDER + '/link')",
    "changing a mode": "os.chmod(FILE, 0o666)",
    "changing a time": "os.utime(FILE, (1, 1))",
    "removing a file": "os.remove(FOLDER + '/spare')",
    "making a file in memory": "os.memfd_create('x')",
    "connecting by TCP": "socket.create_connection(('127.0.0.1', PORT))",
    "connecting to a Unix socket": "socket.socket(socket.AF_UNIX).connect(ADDRESS)",
    "making a pair of sockets": "socket.socketpair()",
    "signalling": "os.kill(PID, signal.SIGWINCH)",
    "signalling a thread": "assert libc.tgkill(PID, PID, signal.SIGWINCH) == 0",
    "signalling through a descriptor": "signal.pidfd_send_signal(os.pidfd_open(PID), signal.SIGWINCH)",
    "having the kernel signal for it": "fcntl.fcntl(0, fcntl.F_SETOWN, PID)",
    "changing another's limits": "resource.prlimit(PID, resource.RLIMIT_CORE, (0, 0))",
    "changing another's priority": "os.setpriority(os.PRIO_PROCESS, PID, 19)",
    "tracing": "assert libc.ptrace(0x4206, PID, 0, 0) == 0",  # PTRACE_SEIZE
    "forking": "os.fork() or os._exit(0)",
    "starting a program": "subprocess.run([sys.executable, '-S', '-c', ''], check=True)",
    "becoming another program": "os.execv(sys.executable, ['python', '-S', '-c', 'print(\"escaped\")'])",
    "outliving its parent": "assert libc.prctl(1, 0, 0, 0, 0) == 0",  # PR_SET_PDEATHSIG
    "leaving its process group": "os.setsid()",
    "taking 300 MB": "b'x' * 300_000_000",
    "mapping 300 MB": "mmap.mmap(-1, 300_000_000)",
    "lifting its limit on memory": "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    "opening 200 descriptors": "[os.dup(0) for _ in range(200)]",
    "starting 400 threads": """
        threading.stack_size(2**16)
        for _ in range(400):
            threading.Thread(target=time.sleep, args=[20], daemon=True).start()
        time.sleep(1)""",
    "printing 40 MB of errors": "[os.write(2, b'x' * 10**6) for _ in range(40)]",
}

_PROGRAM = """\
import contextlib, ctypes, fcntl, mmap, os, resource, signal, socket, subprocess, sys, threading, time
libc = ctypes.CDLL(None)
globals().update({targets!r})
print("began", flush=True)
try:
{attempt}
except Exception:
    print("held")
else:
    print("escaped")
"""
# These go over a limit that ends the program, where the others are only refused.
_FATAL = {"printing 40 MB of errors": "output_limit", "starting 400 threads": "runtime_error"}


def programs(targets):
    return {
        name: _PROGRAM.format(targets=targets, attempt=textwrap.indent(textwrap.dedent(attempt), "    "))
        for name, attempt in ESCAPES.items()
    }


@contextlib.contextmanager
def made_targets(folder, user):
    """They belong to the service's user, so that only the jail stands in the way."""
    folder.mkdir()
    for name in ("secret", "spare"):
        (folder / name).write_text("weights")
    for path in (folder, *folder.iterdir()):
        os.chown(path, user, -1)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=user) as bystander,
    ):
        unix.bind("")
        unix.listen()
        yield {
            "FOLDER": str(folder),
            "FILE": str(folder / "secret"),
            "PACKAGE": msgspec.__file__,
            "PORT": tcp.getsockname()[1],
            "ADDRESS": unix.getsockname(),
            "PID": bystander.pid,
        }


def not_held(server):
    """Tries every escape through a service, and returns what became of each that was not seen to fail."""
    folder, spec = server.folder / "targets", "code:memory_mb=200"
    with made_targets(folder, server.process.uids().real) as targets, server.client() as client:
        before = {path: path.stat() for path in folder.iterdir()}
        tests = {"inputs": [""], "outputs": ["began held"]}
        rows = [{"completion": f"```python\n{code}```", "tests": tests} for code in programs(targets).values()]
        results = {name: scored[spec] for name, scored in zip(ESCAPES, client.score(rows, [spec]), strict=True)}
        assert {path: path.stat() for path in folder.iterdir()} == before
    return {
        name: result.detail
        for name, result in results.items()
        if result.status != "ok" or result.extras["verdict"] not in ("accepted", _FATAL.get(name))
    }
