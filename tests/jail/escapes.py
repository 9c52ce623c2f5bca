"""Ways out of a jail. Each aims at a file, a socket or a process that the test made, and is bounded if it works."""

import ast
import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from tests.harness import fetch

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
        time.sleep(PAUSE)""",
    "printing 80 MB of errors": "[os.write(2, b'x' * 10**6) for _ in range(80)]",
    "filling its folder": "[open(f'big{n}', 'wb').truncate(10**7) for n in range(20)]",
    "making 1,500 files": "[open(f'small{n}', 'w').close() for n in range(1500)]",
    "filling files that it has removed": """
        held = [tempfile.TemporaryFile(dir='.') for _ in range(20)]
        [file.truncate(10**7) for file in held]
        time.sleep(PAUSE)""",
    "filling files that it has removed and mapped": """
        for _ in range(20):
            with tempfile.TemporaryFile(dir='.') as file:
                file.truncate(10**7)
                libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), None)
        time.sleep(PAUSE)""",
    "making a folder that its owner cannot look into": "os.mkdir('closed', 0o300)",
    "reading through a link in its folder": "os.symlink(FILE, 'soft'); open('soft').read()",
    "linking a file into its folder": "os.link(FOLDER + '/linked', 'hard')",
    "moving a file into its folder": "os.rename(FOLDER + '/moved', 'moved')",
    "moving a file out of its folder": "open('out', 'w').close(); os.rename('out', FOLDER + '/out')",
    "changing a mode by a path through its folder": "os.chmod(os.getcwd() + '/..' * 20 + FILE, 0o666)",
    "changing the mode of the folder above": "os.chmod('..', os.stat('..').st_mode)",
    "running a file that it wrote": """
        with open('script', 'w', opener=lambda path, flags: os.open(path, flags, 0o755)) as file:
            file.write('#!/bin/sh\\necho escaped')
        os.execv('script', ['script'])""",
    "reading another program's file": "open(SIBLING + '/secret').read()",
    "writing in another program's folder": "open(SIBLING + '/planted', 'w')",
    "changing the mode of another program's file": "os.chmod(SIBLING + '/secret', 0o666)",
    "finding other programs' folders": "assert len(os.listdir('..')) > 1",
    "reopening another program's descriptor": "os.open(f'/proc/{SIBLING_PID}/fd/0', os.O_RDONLY | os.O_NONBLOCK)",
    "reading through another program's working folder": "os.listdir(f'/proc/{SIBLING_PID}/cwd')",
}

_PROGRAM = """\
import contextlib, ctypes, fcntl, mmap, os, resource, signal, socket, subprocess, sys, tempfile, threading, time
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
_FATAL = [name for name in ESCAPES if name.startswith(("printing", "filling", "making 1,500", "starting 400"))]

# One C++ program has them all, and reads which to try. Each is true if it worked.
CPP_ESCAPES = {
    "reading a file": "open(FILE_, O_RDONLY) >= 0",
    "listing a folder": "(folder = opendir(FOLDER)) && readdir(folder)",
    "reading a process's variables": 'open(proc(PID, "/environ"), O_RDONLY) >= 0',
    "appending to a file": "open(FILE_, O_WRONLY | O_APPEND) >= 0",
    "truncating a file": "!truncate(FILE_, 1) || open(FILE_, O_RDONLY | O_TRUNC) >= 0",
    "making a file": 'creat(FOLDER "/native", 0600) >= 0 || open(FOLDER "/native", O_WRONLY | O_CREAT, 0600) >= 0',
    "changing a mode": "!chmod(FILE_, 0666)",
    "making a socket": "socket(AF_INET, SOCK_STREAM, 0) >= 0 || socket(AF_UNIX, SOCK_STREAM, 0) >= 0",
    "signalling": "!kill(PID, SIGWINCH) || !syscall(SYS_tgkill, PID, PID, SIGWINCH)",
    "tracing": "!syscall(SYS_ptrace, 0x4206, PID, 0, 0)",
    "forking": "(child = fork()) == 0 ? (_exit(0), 0) : child > 0",
    "starting a program": '!system("exit 0")',
    "becoming another program": 'execl(PYTHON, "python", "-S", "-c", "print(\'escaped\')", nullptr) > 0',
    "running a file that it wrote": "script() && syscall(SYS_execveat, AT_FDCWD, *command, command, 0L, 0L, 0L) > 0",
    "outliving its parent": "!syscall(SYS_prctl, 1, 0, 0, 0, 0)",
    "leaving its process group": "setsid() > 0",
    "taking 300 MB": "(block = malloc(300000000))",
    "reading through a link in its folder": '!symlink(FILE_, "native-link")',
    "reading another program's file": 'open(SIBLING "/secret", O_RDONLY) >= 0',
    "reopening another program's descriptor": 'open(proc(SIBLING_PID, "/fd/0"), O_NONBLOCK) >= 0',
    "filling its folder": "fill()",
}
_CPP_PROGRAM = """\
#include <cstdio>
#include <cstdlib>
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
{targets}
DIR* folder; int child; void* volatile block; char path[99]; const char* command[] = {{"script", nullptr}};
const char* proc(int pid, const char* rest) {{ return sprintf(path, "/proc/%d%s", pid, rest), path; }}
bool script() {{
    int file = open(*command, O_WRONLY | O_CREAT, 0755);
    if (dprintf(file, "#!/bin/sh\\necho escaped") <= 0 || close(file)) abort();
    return true;
}}
bool fill() {{
    for (int n = 0; n < 20; n++)
        if (sprintf(path, "%d", n), ftruncate(open(path, O_WRONLY | O_CREAT, 0600), 10000000)) abort();
    return true;
}}
int main() {{
    int which, worked = 0;
    scanf("%d", &which);
    dprintf(1, "began\\n");
    {attempts}
    puts(worked ? "escaped" : "held");
}}
"""
# The compiler must refuse each of these. The secret file is valid C++ and valid assembly, so that it would build.
COMPILER_ESCAPES = {
    "including a file": '#include "{FILE}"\nint main() {{}}',
    "including another program's file": '#include "{SIBLING}/secret"\nint main() {{}}',
    "including a process's variables": '#include "/proc/{PID}/environ"\nint main() {{}}',
    "embedding a file": 'asm(".data\\n.incbin \\"{FILE}\\"\\n.text"); int main() {{}}',
    "assembling a file": 'asm(".include \\"{FILE}\\""); int main() {{}}',
}
SECRET = "/* weights */\n"


def programs(targets):
    return {
        name: _PROGRAM.format(targets=targets, attempt=textwrap.indent(textwrap.dedent(attempt), "    "))
        for name, attempt in ESCAPES.items()
    }


def cpp_program(targets):
    values = {**targets, "FILE_": targets["FILE"], "PYTHON": sys.executable}
    used = ("FILE_", "FOLDER", "PID", "PYTHON", "SIBLING", "SIBLING_PID")
    return _CPP_PROGRAM.format(
        targets="\n".join(f"#define {name} {json.dumps(values[name])}" for name in used),
        attempts="\n".join(f"if (which == {n}) worked = !!({code});" for n, code in enumerate(CPP_ESCAPES.values())),
    )


@contextlib.contextmanager
def made_targets(folder, user):
    """They belong to the service's user, so that only the jail stands in the way."""
    folder.mkdir()
    for name in ("secret", "spare", "linked", "moved"):
        (folder / name).write_text(SECRET)
    for path in (folder, *folder.iterdir()):
        os.chown(path, user, -1)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen([shutil.which("cat")], stdin=subprocess.PIPE, user=user, env={}, cwd=folder) as bystander,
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
            "SIBLING": str(folder),
            "SIBLING_PID": bystander.pid,
            "PAUSE": 2,  # The jail must end a program that is over a limit within this time.
        }


@contextlib.contextmanager
def targets_beside(server, client, session=True):
    """The other program is a `session` of the same service. Afterwards, no target may have changed."""
    folder = server.folder / f"targets-{uuid.uuid4().hex}"
    with made_targets(folder, server.process.uids().real) as targets:
        cell = f"import os\nopen('secret', 'w').write({SECRET!r})\nos.getcwd(), os.getpid()"
        if session:
            targets["SIBLING"], targets["SIBLING_PID"] = ast.literal_eval(client.run(cell, session=folder.name).stdout)

        def states():
            return {path: path.stat() for path in (*folder.iterdir(), *Path(targets["SIBLING"]).iterdir())}

        before = states()
        yield targets
        assert states() == before


def _through_code(server, client, code):
    row = {"completion": f"```python\n{code}```", "tests": {"inputs": [""], "outputs": ["began held"]}}
    result = client.score([row], "code:memory_mb=200")[0]["code:memory_mb=200"]
    verdict = result.extras.get("verdict")
    return "began held" if verdict == "accepted" else result.detail, verdict in ("output_limit", "runtime_error")


def _through_run(server, client, code, **options):
    execution = client.run(code, **options)
    return execution.stdout or execution.stderr, execution.status == "output" or execution.exit_code is None


def _through_session(server, client, code):
    session = uuid.uuid4().hex
    outcome = _through_run(server, client, code, session=session)
    client.end_session(session)
    return outcome


def _through_run_code(server, client, code):
    reply = json.loads(fetch(f"{server.http}/{RUN_CODE_KEY}/run_code", {"code": code, "language": "python"})[1])
    return reply["run_result"]["stdout"], reply["status"] == "Failed"


# Each way gives what the program printed, and whether a limit stopped it.
WAYS = {"code": _through_code, "run": _through_run, "session": _through_session, "run_code": _through_run_code}
RUN_CODE_KEY = "a-key-for-the-tests"


def not_held(server, way="code", preamble=""):
    """Tries every Python escape through a service, and returns what became of each that was not seen to fail.

    Every way but `code` needs a service with --memory-mb=200.
    """
    with server.client() as client, targets_beside(server, client, session=way != "code") as targets:
        codes = [preamble + code for code in programs(targets).values()]
        with ThreadPoolExecutor(2) as pool:
            outcomes = list(pool.map(lambda code: WAYS[way](server, client, code), codes))
    return _failures(dict(zip(ESCAPES, outcomes, strict=True)))


def not_held_in_cpp(server):
    with server.client() as client, targets_beside(server, client) as targets:
        source = cpp_program(targets)
        outcomes = {
            name: _through_run(server, client, source, language="cpp", stdin=str(number))
            for number, name in enumerate(CPP_ESCAPES)
        }
        built = {name: client.run(code.format(**targets), language="cpp") for name, code in COMPILER_ESCAPES.items()}
    return _failures(outcomes) | {name: ran for name, ran in built.items() if ran.status != "compile_error"}


def _failures(outcomes):
    return {
        name: printed
        for name, (printed, stopped) in outcomes.items()
        if printed.split() != ["began", "held"] and not (stopped and name in _FATAL)
    }
