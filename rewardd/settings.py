"""A service's settings. Each is a flag of `serve`, `score`, `check` and `run`, and a REWARDD_* variable."""

from __future__ import annotations

import contextlib
import dataclasses
import ipaddress
import math
import os
import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from trainer_client.contract.errors import RewarddError

NO_HTTP = "off"
PLUGIN_WORDS = ("kind", "env", "writable", "network", "preload")


class SettingsError(RewarddError):
    """The service cannot start as it is set up."""


class Isolation(str, Enum):
    CALL = "call"
    ITEM = "item"


def _setting(default: Any, help: str, **option: Any) -> Any:
    return dataclasses.field(default=default, metadata={"help": help, **option})


@dataclass(frozen=True)
class Settings:
    listen: str | None = _setting(None, "HOST:PORT or unix:PATH for gRPC. For serve, 127.0.0.1:7433.")
    http: str | None = _setting(
        None, "HOST:PORT for metrics, the status page and HTTP rewards, or off. For serve, 127.0.0.1:7434."
    )
    workers: int | None = _setting(None, "Items scored at once. By default, the CPUs that it may use.", min=1)
    timeout: float = _setting(5.0, "Seconds per item and reward.", min=0.001)
    memory_mb: int = _setting(1024, "How far a worker's memory may grow.", min=32)
    isolation: Isolation = _setting(
        Isolation.CALL, "Fork your functions' processes for each call, or all for each item."
    )
    config: Path | None = _setting(None, "A YAML file that names rewards, judges and plugins.")
    plugin: list[str] | None = _setting(
        None, "NAME=module:function or NAME=file.py:function. May be repeated. [env var: REWARDD_PLUGIN]"
    )
    packages: list[str] | None = _setting(None, "Installed packages that programs may import too, as in pandas,scipy.")
    sessions_mb: int = _setting(10_240, "The memory that the Python tool's idle sessions may hold together.", min=1)
    run_code: bool = _setting(False, "Serve SandboxFusion's /run_code, under the path in REWARDD_RUN_CODE_KEY.")
    max_queue: int = _setting(65_536, "Items times rewards in the queue, past which callers must wait.", min=1)
    token_file: Path | None = _setting(None, "A file with the token that callers must send. Or set REWARDD_TOKEN.")
    allow_anonymous: bool = _setting(False, "Serve other users and other hosts without a token.")
    allow_unconfined: bool = _setting(False, "Run your own functions even if nothing can keep them from your files.")
    tls_cert: Path | None = _setting(None, "A PEM certificate chain, for gRPC and HTTP.")
    tls_key: Path | None = _setting(None, "Its PEM private key.")
    failures: Path | None = _setting(None, "Where to keep failure records. By default, in a temporary folder.")
    failures_mb: int = _setting(64, "The most that failure records may take. 0 keeps none.", min=0)
    log: Path | None = _setting(None, "A folder in which to keep every scored item, for `rewardd report`.")
    log_mb: int | None = _setting(None, "Delete the log's oldest items past this size. By default, none are.", min=1)

    def as_flags(self) -> list[str]:
        flags = []
        for name, value in vars(self).items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, bool):
                flags += [flag] if value else []
            elif value is not None:
                values = value if isinstance(value, list) else [value.value if isinstance(value, Enum) else value]
                flags += [f"{flag}={entry}" for entry in values]
        return flags


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int

    @classmethod
    def parse(cls, flag: str, text: str) -> Endpoint:
        with contextlib.suppress(ValueError):
            parts = urlsplit(f"//127.0.0.1:{text}" if text.isdigit() else f"//{text}")
            if parts.netloc.endswith(text) and parts.hostname and parts.port is not None and "@" not in text:
                return cls(parts.hostname, parts.port)
        raise SettingsError(f"{flag} {text!r} is not an address. Write HOST:PORT, such as 127.0.0.1:7433.")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def usable_cpus(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """The CPUs that this process may use, by its affinity and by the quotas of its cgroup and those above it."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    groups = {Path(".")}
    with contextlib.suppress(OSError):
        for line in membership.read_text().splitlines():
            group = Path(line.split(":", 2)[2].lstrip("/"))
            groups |= {group, *group.parents}
    for group in groups:
        version_1 = [cgroups / "cpu" / group / f"cpu.cfs_{name}_us" for name in ("quota", "period")]
        for files in ([cgroups / group / "cpu.max"], version_1):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = (int(word) for file in files for word in file.read_text().split())
                counts += [math.ceil(quota / period)] if quota > 0 else []
    return min(counts)


def split_plugins(text: str) -> list[str]:
    """The plugins in $REWARDD_PLUGIN, which has white space or semicolons between them."""
    starts_another = rf"[\s;]+(?!(?:{'|'.join(PLUGIN_WORDS)})=)(?=[\w.-]+=)"
    return [entry for entry in re.split(starts_another, text.strip()) if entry]
