"""The server's handles: on a child, on one fork server process, and on the succession of them that runs a program."""

from .child import ChildHandle
from .supervisor import ForkServer

__all__ = ["ChildHandle", "ForkServer"]
