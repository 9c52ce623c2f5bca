"""Asks the kernel which user is at the other end of a TCP connection."""

from __future__ import annotations

import contextlib
import socket
import struct
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST, _TCP_LISTEN = 4, 20, 1, 10
_HEADER = struct.Struct("=IHH8x")  # struct nlmsghdr: length, type and flags.
_ANSWER = struct.Struct("=xB62xII")  # struct inet_diag_msg: state, user and inode.


class TcpEnd(NamedTuple):
    """One end of a connection."""

    ip: IPv4Address | IPv6Address
    port: int

    @classmethod
    def of(cls, host: str, port: int) -> TcpEnd:
        ip = ip_address(host.partition("%")[0])
        return cls(getattr(ip, "ipv4_mapped", None) or ip, port)


def user_at(peer: TcpEnd, ours: TcpEnd) -> int | None:
    """The user whose socket at `peer` is connected to `ours`. It is None for a peer on another host."""
    if sys.platform != "linux" or peer.ip.version != ours.ip.version:
        return None
    try:
        state, user, inode = _look_up(peer, ours)
    except OSError:  # gVisor, and a kernel that lacks the module tcp_diag, have only the table, which is slower.
        state, user, inode = _search_table(peer, ours)
    # A look-up that finds no connection gives whichever socket listens on that port. A socket that has been closed
    # has no inode, and shows root as its user.
    return user if inode and state != _TCP_LISTEN else None


def _look_up(peer: TcpEnd, ours: TcpEnd) -> tuple[int, int, int]:
    family = socket.AF_INET if peer.ip.version == 4 else socket.AF_INET6
    # This is struct inet_diag_req_v2, for a socket in any state, on any interface, with any cookie.
    question = struct.pack("=BB2xi", family, socket.IPPROTO_TCP, -1)
    question += struct.pack("!HH16s16s4xq", peer.port, ours.port, peer.ip.packed, ours.ip.packed, -1)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _REQUEST) + question)
        answer = kernel.recv(4096, socket.MSG_DONTWAIT)
    if _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("the kernel names no such socket")
    return _ANSWER.unpack_from(answer, _HEADER.size)


def _search_table(peer: TcpEnd, ours: TcpEnd) -> tuple[int, int, int]:
    port = f":{peer.port:04X} "
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), Path("/proc/net", table).open() as lines:
            for row in (line.split() for line in lines if port in line):
                if (_read_end(row[1]), _read_end(row[2])) == (peer, ours):
                    return int(row[3], 16), int(row[7]), int(row[9])
    return 0, 0, 0


def _read_end(text: str) -> TcpEnd:
    """The table spells an address as 32-bit words in the machine's byte order."""
    digits, _, port = text.partition(":")
    packed = b"".join(int(digits[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(digits), 8))
    return TcpEnd.of(str(ip_address(packed)), int(port, 16))
