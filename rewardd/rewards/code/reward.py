"""code: 1.0 if the completion's program passes the problem's tests. `rewardd.runners.code` runs it."""

from trainer_client.contract.descriptions import GOLD_FIELD, PROMPT_FIELD, Field, Role

from ..definition import Definition, RunnerName
from . import conditions
from .datasets import GOLD, LANGUAGE, TEST_COLUMNS
from .options import CodeOptions
from .probes import PROBES

_OWN_COLUMNS = tuple(name for group in TEST_COLUMNS for name in group)
_HELPING_COLUMNS = ("prelude", "entry_point", "test_setup_code", "metadata", "fn_name", *conditions.COLUMNS)


CODE = Definition(
    name="code",
    role=Role.CORRECTNESS,
    runner=RunnerName.CODE,
    options=CodeOptions,
    fields=(
        *(Field(name, name, optional=True, large=True) for name in _OWN_COLUMNS),
        Field(GOLD, GOLD_FIELD.column, optional=True, large=True),
        *(Field(name, name, optional=True) for name in _HELPING_COLUMNS),
        Field(LANGUAGE, "language", optional=True),
        Field("checker", "checker|generated_checker", optional=True),
        PROMPT_FIELD,
    ),
    unread=lambda options: {*_OWN_COLUMNS, GOLD} - {"tests"} if options.tests else (),
    probes=PROBES,
    timeout=30.0,
)
