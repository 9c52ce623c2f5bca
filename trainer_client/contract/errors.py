"""Mistakes in set-up. A fault in scoring is never an exception: it is a result's status.

RewarddError
├── SpecError
├── ColumnError
├── AccessError
└── UnavailableError
"""


class RewarddError(Exception):
    """The base of every error. The message names the cause and the remedy."""


class SpecError(RewarddError):
    """A reward's name or options are wrong, or its code does not load."""


class ColumnError(RewarddError):
    """A reward needs a column that no item has, or one that cannot be sent."""


class AccessError(RewarddError):
    """The service refused the token, or code that was shipped to it."""


class UnavailableError(RewarddError):
    """The service was never reachable, or has been lost too many calls in a row."""
