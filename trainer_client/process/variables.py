"""Which environment variables a reward sees without a grant."""

from collections.abc import Collection, Iterable

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
_INHERITED_FAMILIES = ("LC_", "PYTHON", "GRPC_VERBOSITY", "GRPC_TRACE", "OPENBLAS_CORETYPE")


def is_inherited(name: str) -> bool:
    return name in _INHERITED or name.startswith(_INHERITED_FAMILIES)


def withheld(names: Iterable[str], granted: Collection[str]) -> list[str]:
    return sorted(name for name in names if not (is_inherited(name) or name in granted))


def is_credential(name: str) -> bool:
    return name.endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))
