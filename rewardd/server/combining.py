"""Makes the reward for a configuration's entry from the rewards of its parts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from trainer_client.contract.descriptions import MESSAGES_FIELD, Description, Field, Form
from trainer_client.contract.routing import DEFAULT
from trainer_client.contract.spec import COMMON_OPTIONS, Spec, as_flag, unknown
from trainer_client.contract.totals import leading_role

from ..configuration.reading import Combination
from ..runners.combinations.chains import Fallback, Sum
from ..runners.combinations.gate import Gate
from ..runners.combinations.route import Route, RouteCase
from ..runners.failures import combined_range, stated_range
from ..runners.seam import Reward, Runner

_OPTIONS = ("completion", "optional")
_CHAINS: dict[Form, Callable[[Sequence[Reward]], Runner]] = {Form.SUM: Sum, Form.FALLBACK: Fallback, Form.GATE: Gate}


def combine(spec: Spec, combination: Combination, parts: Sequence[Reward]) -> Reward:
    """`parts` are the rewards for the combination's parts, in their order."""
    if stray := next((key for key in spec.options if key not in _OPTIONS), None):
        raise unknown(
            f"option of {spec.reward}, whose parts get theirs in the configuration", stray, (*_OPTIONS, *COMMON_OPTIONS)
        )
    descriptions = tuple(part.description for part in parts)
    cases = [case for description in descriptions for case in description.cases]
    fields = _fields(descriptions, all_optional=combination.form is Form.ROUTE)
    counted = parts[-1:] if combination.form is Form.GATE else parts
    runner: Runner
    if combination.form is Form.ROUTE:
        runner = route = _route(combination, parts)
        fields = (Field(route.column, route.column), *fields)
        cases = [label for case in (*route.cases.values(), *filter(None, [route.default])) for label in _labels(case)]
    else:
        runner = _CHAINS[combination.form](parts)
    floor, top = combined_range(combination.form, descriptions, stated_range)
    description = Description(
        spec,
        spec.reward,
        spec.options.get("completion", "completion"),
        fields,
        open_ended=any(description.open_ended for description in descriptions),
        floor=floor,
        top=top,
        form=combination.form,
        builtin=all(description.builtin for description in descriptions),
        role=leading_role(part.description.role for part in counted),
        optional=as_flag("optional", spec.options.get("optional", "false")),
        parts=descriptions,
        cases=tuple(dict.fromkeys(cases)),
        route=combination.column,
        notices=tuple(dict.fromkeys(notice for description in descriptions for notice in description.notices)),
    )
    return Reward(description, runner)


def _route(combination: Combination, parts: Sequence[Reward]) -> Route:
    by_spec: dict[str | None, Reward] = {part.description.spec.text: part for part in parts}
    cases = {key: RouteCase(key, by_spec.get(target)) for key, target in combination.cases.items()}
    default = RouteCase(DEFAULT, by_spec.get(combination.default[0])) if combination.default else None
    return Route(combination.column, cases, default)


def _labels(case: RouteCase) -> list[str]:
    inner = case.reward.description.cases if case.reward else ()
    return [f"{case.key}/{label}" for label in inner] or [case.key]


def _fields(parts: Sequence[Description], *, all_optional: bool) -> tuple[Field, ...]:
    """Every field of the parts, named by its column. A routed row needs only those of its own case."""
    fields = [
        replace(field, name=field.column, optional=field.optional or part.optional or all_optional)
        for part in parts
        for field in (*part.fields, *([MESSAGES_FIELD] if part.takes_lists else []))
    ]
    return tuple(dict.fromkeys(fields))
