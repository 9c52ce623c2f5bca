"""Renders the status page, the report and the viewer. None has a script, so their policy can forbid all."""

import shlex
import time

import jinja2

from .ledger import in_outline, statuses_seen
from .plots import short

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'"
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def render(template: str, **values: object) -> str:
    """Only the viewer passes `href`, which makes the attribute that links to some rollouts. Elsewhere it is empty."""
    return _environment.get_template(template).render({"href": lambda *_, **__: "", "in_viewer": False} | values)


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(seconds))


def brief_moments(first: float, last: float, span: float) -> str:
    """A time, or a range of times, on an axis that spans so many seconds."""
    clock = "%H:%M:%S" if span < 600 or first < last else "%H:%M"
    start, end = (time.strftime(clock, time.localtime(seconds)) for seconds in (first, last))
    return time.strftime("%b %d ", time.localtime(first)) + (start if start == end else f"{start} to {end}")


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
_environment.filters.update(moment=moment, quoted=shlex.quote, short=short, percent=_percent, count="{:,.0f}".format)
_environment.globals.update(in_outline=in_outline, statuses_seen=statuses_seen, policy=POLICY)
