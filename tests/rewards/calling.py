"""Calls a built-in reward in this process, with its options as keywords."""

from rewardd.rewards.reply import Reply
from rewardd.rewards.table import REWARDS


def direct(name):
    definition = REWARDS[name]
    names = [field.name for field in definition.fields]
    return lambda reply, *fields, **options: definition.score(
        reply, definition.options(**options), dict(zip(names, fields, strict=False))
    )


def scored(name, completion, fields, **options):
    """The same for a completion's text, with the fields by name."""
    definition = REWARDS[name]
    return definition.score(Reply(completion), definition.options(**options), fields)


accuracy, countdown, format_, tag_count = map(direct, ("accuracy", "countdown", "format", "tag_count"))
