"""Makes the reward for a spec that names one of the configuration's judges."""

import functools
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

import msgspec

from trainer_client.contract.errors import SpecError
from trainer_client.contract.spec import Spec, unknown

from ...rewards.judge.questions import PLACEHOLDER, Basis, delimiter_of, harmless_messages
from ...rewards.judge.reward import JudgeOptions, ServedOptions, Shown
from ...rewards.judge.verdicts import Scale, VerdictFormat
from ..functions.binding import Binding
from ..seam import Reward
from .apis import CHAT, CLASSIFY
from .entry import Judge
from .responses import ModelResponse
from .runner import JudgeRunner
from .transport import Inquiry, Transport

_RUBRIC_SCALE = Scale(0, 10)


class Judges:
    """The configuration's judges and reward models, and the owner of their connections."""

    def __init__(self, judges: Mapping[str, Judge], on_response: Callable[[str, ModelResponse], None]) -> None:
        self._transports = {
            name: Transport(each, functools.partial(on_response, name)) for name, each in judges.items()
        }

    async def reward(
        self, binding: Binding, options: ServedOptions, in_sandbox: Callable[[Binding], Awaitable[Reward]]
    ) -> Reward:
        """`in_sandbox` makes the reward that runs the definition's function, which says what to ask."""
        name, spec = options.using, binding.description.spec
        if not self._transports:
            raise SpecError(f"{spec.text!r} needs a judge. Declare {name!r} under `judges` in the --config file.")
        if not (transport := self._transports.get(name)):
            raise unknown("judge", name, self._transports)
        judge = transport.judge
        api, template, verdict = CLASSIFY, None, judge.verdict
        if isinstance(options, JudgeOptions):
            api, (template, verdict) = CHAT, _template_and_verdict(spec, options, judge)
            binding = _for_template(binding, options, template, verdict)
        elif not verdict.scale:
            raise SpecError(f"A reward model's score has no bounds. Give {name!r} a `scale: [LOW, HIGH]`.")
        reading = await in_sandbox(binding)
        harmless = functools.partial(harmless_messages, judge.system, template)
        inquiry = Inquiry(transport, api, spec.timeout or judge.timeout, harmless)
        return replace(reading, runner=JudgeRunner(reading.runner, options, template, verdict, transport, inquiry))

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.endpoint.close()


def _template_and_verdict(spec: Spec, options: JudgeOptions, judge: Judge) -> tuple[str, VerdictFormat]:
    basis = Basis.CRITERION if options.criteria else Basis.RUBRIC if options.rubric else Basis.GOLD
    verdict = judge.verdict
    if basis is Basis.RUBRIC:
        verdict = replace(verdict, scale=verdict.scale or _RUBRIC_SCALE)
    elif basis is Basis.CRITERION and not judge.template:
        verdict = replace(verdict, scale=None)
    template = judge.template or basis.template(verdict)
    shows_rubric = "{rubric}" in template or "{criterion}" in template
    if basis is not Basis.GOLD and not shows_rubric:
        raise SpecError(
            f"{spec.text!r} needs {{rubric}} in the template of {judge.name!r}. Add it, or use another judge."
        )
    if basis is Basis.GOLD and shows_rubric and "{gold}" not in template:
        raise SpecError(
            f"The template of {judge.name!r} shows a rubric. Add rubric=COLUMN or criteria=COLUMN to the spec."
        )
    return template, verdict


def _for_template(binding: Binding, options: JudgeOptions, template: str, verdict: VerdictFormat) -> Binding:
    """Tells the function in the sandbox what the template shows. A row needs a gold only if it is judged by that."""
    names = frozenset(PLACEHOLDER.findall(template))
    delimiter = "" if "fence" in names else delimiter_of(template)
    shown = Shown(names, delimiter, verdict.json_key, scored=bool(verdict.scale))
    unshown = {name for name, shows in (("solution", "gold"), ("messages", "transcript")) if shows not in names}
    fields = tuple(
        replace(field, optional=bool(options.rubric or options.criteria)) if field.name == "solution" else field
        for field in binding.description.fields
        if field.name not in unshown
    )
    told = {**binding.options, "$shown": msgspec.to_builtins(shown)}
    return replace(binding, description=replace(binding.description, fields=fields), options=told)
