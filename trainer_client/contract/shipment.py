"""A function from a training script, as it travels to the service."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Shipment:
    """The attributes of a LoadRequest."""

    handle: str
    code: bytes
    sys_path: list[str]
    folder: str
    env: dict[str, str]
    writable: list[str]
    network: bool
