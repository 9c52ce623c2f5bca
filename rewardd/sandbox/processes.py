"""These names have moved to `rewardd.kernel`."""

from ..kernel.libc import adopt_orphans, die_with_parent
from ..kernel.processes import describe_exit

__all__ = ["adopt_orphans", "describe_exit", "die_with_parent"]
