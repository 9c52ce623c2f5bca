"""Prints the public surface of the rewardd that this interpreter has, one fact a line. Usage: surface.py"""

import dataclasses
import inspect

import typer

import trainer_client
import trainer_client.verl
from rewardd.cli.app import app
from trainer_client._proto import rewardd_pb2


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "" if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) else f" at {place}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name} takes {parameter.name}{position}{default}"


def exports():
    for name in trainer_client.__all__:
        value = getattr(trainer_client, name)
        yield f"export {name}, named {value.__name__}"
        if inspect.isclass(value):
            yield from (f"{name} is a {base.__name__}" for base in value.__mro__)
        elif inspect.isfunction(value):
            yield from parameters(name, value)
    for method in ("__init__", "score", "close", "__enter__"):
        yield from parameters(f"Client.{method}", getattr(trainer_client.Client, method))
    yield from parameters("verl.compute_score", trainer_client.verl.compute_score)
    yield from (f"Result.{field.name} at {n}" for n, field in enumerate(dataclasses.fields(trainer_client.Result)))
    yield from (f"Status.{status.name} = {status.value}" for status in trainer_client.Status)


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            for flag in parameter.opts if parameter.param_type_name == "option" else ():
                yield f"rewardd {name} {flag} (variable {parameter.envvar}, default {parameter.default})"


def proto():
    def message(described):
        for field in described.fields:
            inner = field.message_type or field.enum_type
            yield f"{field.full_name} = {field.number}, of type {inner.full_name if inner else field.type}"
        for enum in described.enum_types:
            yield from (f"{enum.full_name}.{value.name} = {value.number}" for value in enum.values)

    file = rewardd_pb2.DESCRIPTOR
    for described in file.message_types_by_name.values():
        yield from message(described)
    for enum in file.enum_types_by_name.values():
        yield from (f"{enum.full_name}.{value.name} = {value.number}" for value in enum.values)
    for method in file.services_by_name["Rewards"].methods:
        yield f"{method.full_name}({method.input_type.name}) gives {method.output_type.name}"


print(*exports(), *flags(), *proto(), sep="\n")
