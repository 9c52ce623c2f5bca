"""The templates that the status page and the report share. Neither has a script, so their policy can forbid all."""

from __future__ import annotations

import time
from typing import Any

import jinja2

from .ledger import in_outline, statuses_seen
from .plots import short

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(**values)


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(seconds))


def brief_moment(seconds: float, span: float) -> str:
    """A time on an axis that spans so many seconds."""
    return time.strftime("%b %d %H:%M:%S" if span < 600 else "%b %d %H:%M", time.localtime(seconds))


def _percent(share: float) -> str:
    """A rare thing must not be shown as 0%."""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
_environment.filters.update(moment=moment, short=short, percent=_percent, count="{:,}".format)
_environment.globals.update(in_outline=in_outline, statuses_seen=statuses_seen, policy=POLICY)
