"""Empties a folder that a hostile program has used. `shutil.rmtree` recurses, and so fails on a deep one."""

import os


def empty(path: str) -> None:
    """No program may still be at work in it. Programs can make no links, and cannot close a folder to its owner."""
    here = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        pending = [os.listdir(here)]  # What is left to remove, at each depth down to `here`.
        while len(pending) > 1 or pending[0]:
            if not pending[-1]:
                pending.pop()
                here = _step(here, "..")
                os.rmdir(pending[-1].pop(), dir_fd=here)
                continue
            try:
                os.unlink(pending[-1][-1], dir_fd=here)
                pending[-1].pop()
            except IsADirectoryError:
                here = _step(here, pending[-1][-1])
                pending.append(os.listdir(here))
    finally:
        os.close(here)


def _step(folder: int, name: str) -> int:
    entered = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
    os.close(folder)
    return entered
