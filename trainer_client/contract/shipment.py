"""A function from a training script, as it travels to the service."""

import functools
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

# Among a call's shared values, this key has the variables that have changed since the function was shipped. Among a
# result's extras, it has those that the function has changed. Each is a pickle in Base64, by its path.
STATE = "$state"
STATE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Shipment:
    """The attributes of a LoadRequest."""

    handle: str
    code: bytes  # A pickle of three things: the function's own pickle, its imported variables, and the withheld names.
    sys_path: list[str]
    folder: str
    env: dict[str, str]
    writable: list[str]
    network: bool
    preload: list[str] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)  # By path: the user's modules that the rank has imported.
    in_use_since: float = 0.0  # When an earlier service first had this function, or 0.


def is_users_file(path: str) -> bool:
    """Whether a source file is one that its user may be editing: it is neither Python's, nor installed, nor ours."""
    return not (path.startswith(_not_users()) or "/site-packages/" in path or "/dist-packages/" in path)


def digest_of(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:24]


@functools.cache
def _not_users() -> tuple[str, ...]:
    root = Path(__file__).parents[2]
    # This runs inside an import hook, so it cannot ask sysconfig, which imports a module to answer.
    folders = (Path(os.__file__).parent, root / "rewardd", root / "trainer_client")
    return ("<frozen ", *(f"{folder}{os.sep}" for folder in folders))
