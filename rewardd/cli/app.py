"""The commands and their flags. Each command's work is in its own module, which is imported only when it runs."""

import dataclasses
import functools
import importlib.metadata
import inspect
import io
import logging
import os
import signal
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from trainer_client.contract.errors import RewarddError

from ..settings import Settings, SettingsError, split_plugins

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

Paths = Annotated[
    list[str],
    typer.Argument(metavar="PATH...", help="Files or folders: JSON Lines, JSON, CSV, TSV or Parquet, gzipped or not."),
]
RunPaths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Logs' folders and scored files, one a run.")]
By = Annotated[str | None, typer.Option(help="A column to break the rewards down by. By default data_source.")]
Rewards = Annotated[list[str] | None, typer.Option("--reward", "-r", help="A reward's spec. May be repeated.")]
Address = Annotated[str | None, typer.Option(help="Use the service at this address, and do not start one.")]
Ray = Annotated[str | None, typer.Option(envvar="REWARDD_RAY", help="Start a server on each node of this Ray cluster.")]
Nodes = Annotated[int | None, typer.Option(envvar="REWARDD_NODES", min=1, help="How many Ray nodes to use.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rewardd {importlib.metadata.version('rewardd')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """A sandboxed reward service for RL training of language models."""


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command a flag for each of the service's settings, in place of its first parameter."""
    hints = typing.get_type_hints(Settings)
    flags = []
    for field in dataclasses.fields(Settings):
        # Typer would split a variable at every space, and a plugin may hold some.
        variable = None if field.name == "plugin" else f"REWARDD_{field.name.upper()}"
        option = typer.Option("--" + field.name.replace("_", "-"), envvar=variable, **field.metadata)
        annotation = Annotated[hints[field.name], option]  # type: ignore[valid-type,name-defined]
        flags.append(
            inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
        )

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(**arguments: Any) -> None:
        arguments["plugin"] = arguments["plugin"] or split_plugins(os.environ.get("REWARDD_PLUGIN", ""))
        command(Settings(**{flag.name: arguments.pop(flag.name) for flag in flags}), **arguments)

    _, *own = inspect.signature(command).parameters.values()
    wrapper.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
    del wrapper.__wrapped__
    return wrapper


@app.command()
@with_settings
def serve(
    settings: Settings,
    ray: Ray = None,
    nodes: Nodes = None,
    embedded: Annotated[Path | None, typer.Option(hidden=True)] = None,
    report: Annotated[Path | None, typer.Option(hidden=True)] = None,
    parent_pipe: Annotated[int | None, typer.Option(hidden=True)] = None,
    in_use_since: Annotated[float, typer.Option(hidden=True)] = 0,
) -> None:
    """Run the service."""
    from . import serving

    if embedded:
        serving.serve_embedded(settings, embedded, in_use_since)
    elif not report and (cluster := _cluster(ray, nodes)):
        serving.serve_on_ray(settings, *cluster)
    else:
        serving.serve_here(settings, report, parent_pipe, in_use_since)


@app.command()
@with_settings
def score(
    settings: Settings,
    context: typer.Context,
    paths: Paths,
    reward: Rewards = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the scored rows as JSON Lines. - is standard output.")
    ] = None,
    group_by: Annotated[str | None, typer.Option(help="The column that names each row's prompt, for pass@k.")] = None,
    compare: Annotated[
        str | None, typer.Option(help="A column of earlier rewards. Lists the rows where the first reward differs.")
    ] = None,
    address: Address = None,
) -> None:
    """Score saved completions, or replay failure records."""
    from .arguments import paths_and_specs
    from .score import score_files

    sources = {name: context.get_parameter_source(name) for name in context.params}
    given = frozenset(name for name, source in sources.items() if source and source.name != "DEFAULT")
    score_files(settings, address, *paths_and_specs(paths, reward), output, group_by, compare, given)


@app.command()
@with_settings
def check(
    settings: Settings,
    paths: Paths,
    reward: Rewards = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the problems as JSON.")] = False,
    reference: Annotated[
        str | None, typer.Option(help="A column of right completions. A row whose reference is not paid is a problem.")
    ] = None,
    keep: Annotated[Path | None, typer.Option(help="Write the rows that have no problem to this file.")] = None,
    address: Address = None,
) -> None:
    """Audit a dataset and its rewards before a run. Exits 1 if any row cannot be graded."""
    from .arguments import paths_and_specs
    from .check import check_files

    raise typer.Exit(check_files(settings, address, *paths_and_specs(paths, reward), as_json, reference, keep))


@app.command()
def report(
    paths: RunPaths,
    by: By = None,
    html: Annotated[Path | None, typer.Option(help="Write a page with plots and examples to this file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings and the tables as JSON.")] = False,
    prompts: Annotated[
        Path | None, typer.Option(help="Write each prompt's columns and pass rate to this CSV, JSON or Parquet file.")
    ] = None,
) -> None:
    """Show what a run is learning, and what is wrong with its rewards."""
    from .report import report_files

    report_files(paths, by, html, as_json, prompts)


@app.command()
def view(
    paths: RunPaths,
    http: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="By default 127.0.0.1:7435.")] = None,
    by: By = None,
    token_file: Annotated[Path | None, typer.Option(help="Serve whoever sends the token in this file.")] = None,
) -> None:
    """Read a run's rollouts in a browser."""
    from .view import view_files

    view_files(paths, http, by, token_file)


@app.command("run", context_settings={"allow_interspersed_args": False})
@with_settings
def run_command(
    settings: Settings,
    command: Annotated[list[str], typer.Argument(help="The command, after --.")],
    ray: Ray = None,
    nodes: Nodes = None,
) -> None:
    """Serve while a command runs, with REWARDD_ADDRESS set."""
    from .run import run_with_service

    raise typer.Exit(run_with_service(settings, command, _cluster(ray, nodes)))


def _cluster(ray: str | None, nodes: int | None) -> tuple[str, int] | None:
    if bool(ray) != bool(nodes):
        raise SettingsError(
            "--ray and --nodes go together. Give the cluster's address, and how many nodes it should have."
        )
    return (ray, nodes) if ray and nodes else None


def run() -> None:
    logging.basicConfig(format="%(asctime)s rewardd: %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("rewardd").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A node's locale may be ASCII.
    # A rank or a launcher may have blocked signals or ignored SIGCHLD. That is inherited, and hides how children end.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # SIGTERM becomes an exit, so that files and services are cleared up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        app(prog_name="rewardd")
    except RewarddError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
