"""Installing rewardd outside the checkout: alone, beside a trainer's packages, and on the oldest that it allows."""

import json
import os
import subprocess
import sys

import grpc
import pyarrow
import pyarrow.parquet
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.harness import ROOT, Server
from tests.integration.tools import output_of

UV = ROOT / ".venv/bin/uv"

# Each spec, a completion that it pays in full, and one that it does not pay. Between them they use every dependency.
COLUMNS = {
    "solution": "$0.5$",
    "schema": '{"items": {"$ref": "#/$defs/n"}, "uniqueItems": true, "$defs": {"n": {"type": "integer"}}}',
    "instruction_id_list": ["change_case:english_lowercase", "length_constraints:number_sentences"],
    "kwargs": '[{}, {"num_sentences": 2, "relation": "at least"}]',
}
BATCH = {
    "accuracy": ("It is 1/2.", "It is 1/3."),
    "accuracy:style=trl": (r"\boxed{\frac{1}{2}}", r"\boxed{\frac{1}{3}}"),
    "accuracy:style=open-r1": (r"\boxed{\frac{1}{2}}", r"\boxed{\frac{1}{3}}"),
    "schema": ("[1, 2]", "[1, 1]"),
    "instructions": ("this is written in english. and so is this.", "this is written in english."),
    "format": ("<think>a</think><answer>b</answer>", "b"),
}
RANK = """
import sys, trainer_client
client = trainer_client.Client(sys.argv[1], patience=3)
for _ in sys.stdin:
    print(client.score([{"completion": "a"}], ["format"])[0]["format"].status, flush=True)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(UV, "build", "--wheel", f"--out-dir={folder}", ROOT)
    return next(folder.glob("*.whl"))


def interpreter(version, folder):
    """That Python, from PATH or pyenv, or else installed from conda-forge."""
    pyenv = os.environ | {"PYENV_VERSION": version}  # Without this, pyenv's shims run only the version in use.
    command = [UV, "python", "find", "--no-project", "--system", version]
    if found := subprocess.run(command, env=pyenv, capture_output=True, text=True).stdout.strip():
        return found
    conda_forge = ["--override-channels", "--channel=conda-forge"]
    output_of("micromamba", "create", "--yes", f"--prefix={folder}/python", *conda_forge, f"python={version}")
    return folder / "python/bin/python"


def environment_with(folder, *requirements, python=sys.executable):
    output_of(UV, "venv", "--seed", "-p", python, folder / "venv")
    output_of(UV, "pip", "install", "-p", folder / "venv", *requirements)
    return folder / "venv"


def assert_it_scores(venv):
    rows = [{"completion": completion, **COLUMNS} for pair in BATCH.values() for completion in pair]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), venv / "rows.parquet")
    with Server("--timeout=60", command=[venv / "bin/rewardd"]) as server:
        flags = [f"--address={server.address}", "--output=-", *(f"--reward={spec}" for spec in BATCH)]
        lines = output_of(venv / "bin/rewardd", "score", "rows.parquet", *flags, cwd=venv).splitlines()
        with grpc.insecure_channel(server.address) as channel:
            health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            assert health.status == health.SERVING
            assert ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("rewardd.v1.Rewards.Score")
    results = iter(json.loads(line)["rewards"] for line in lines)
    assert {spec: [next(results)[spec]["reward"] for _ in range(2)] for spec in BATCH} == {
        spec: [1, 0] for spec in BATCH
    }


def assert_it_reconnects(venv):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        Server() as server,
        subprocess.Popen([venv / "bin/python", "-c", RANK, server.address], cwd=venv, **pipes) as rank,
    ):

        def status():
            print(file=rank.stdin, flush=True)
            return rank.stdout.readline().strip()

        assert status() == "ok"
        server.kill()
        assert status() == "unavailable"
        server.start()
        assert status() == "ok"


def test_score_works_after_an_install_from_git(tmp_path):
    venv = environment_with(tmp_path, f"git+{ROOT.as_uri()}")
    (tmp_path / "rows.jsonl").write_text('{"completion": "It is 1/2.", "solution": "0.5"}\n')
    scored = output_of(venv / "bin/rewardd", "score", "rows.jsonl", "--reward=accuracy", "--output=-", cwd=tmp_path)
    assert json.loads(scored)["rewards"]["accuracy"]["reward"] == 1


@pytest.mark.parametrize(
    "trainers",
    [
        pytest.param(["wandb==0.22.*", "protobuf==6.33.*", "grpcio==1.76.*"], id="wandb"),
        pytest.param(["math-verify==0.5.2", "protobuf==4.25.*", "grpcio==1.74.*"], id="open-r1"),
    ],
)
def test_pip_moves_none_of_a_trainers_packages(tmp_path, wheel, trainers):
    venv = environment_with(tmp_path, *trainers)
    before = set(output_of(UV, "pip", "freeze", "-p", venv).splitlines())
    output_of(venv / "bin/pip", "install", "--no-compile", wheel)
    assert before < set(output_of(UV, "pip", "freeze", "-p", venv).splitlines())
    assert_it_scores(venv)


def test_the_client_installs_alone_and_scores_through_a_remote_service(tmp_path, server):
    output_of(UV, "build", "--wheel", f"--out-dir={tmp_path}", ROOT / "trainer_client")
    output_of(UV, "venv", "-p", sys.executable, venv := tmp_path / "venv")
    output_of(UV, "pip", "install", "-p", venv, *tmp_path.glob("*.whl"))
    installed = {entry["name"] for entry in json.loads(output_of(UV, "pip", "list", "--format=json", "-p", venv))}
    assert installed - {"typing-extensions"} == {"rewardd-client", "cloudpickle", "grpcio", "protobuf"}
    script = "import trainer_client as t, trainer_client.verl; print(t.accuracy_reward(['2'], solution=['2']))"
    command = [venv / "bin/python", "-I", "-c", script]
    assert output_of(*command, env=os.environ | {"REWARDD_ADDRESS": server.address}) == "[1.0]\n"
    assert "Only rewardd's client is installed" in subprocess.run(command, capture_output=True, text=True).stderr


def test_an_antlr_that_math_verify_cannot_import_is_not_accepted(tmp_path):
    (tmp_path / "antlr.txt").write_text("antlr4-python3-runtime==4.13.1\n")
    command = [UV, "pip", "compile", "-p", sys.executable, ROOT / "pyproject.toml", tmp_path / "antlr.txt"]
    assert "No solution found" in subprocess.run(command, capture_output=True, text=True).stderr


def test_the_lowest_versions_on_the_oldest_python_score_print_help_and_reconnect(tmp_path, wheel):
    lowest = ["--resolution=lowest-direct", "-r", ROOT / "pyproject.toml", wheel]
    venv = environment_with(tmp_path, *lowest, python=interpreter("3.10", tmp_path))
    assert "protobuf==4.25.0" in output_of(UV, "pip", "freeze", "-p", venv)
    assert_it_scores(venv)
    assert "--reward" in output_of(venv / "bin/rewardd", "score", "--help")
    assert_it_reconnects(venv)


def test_the_newest_versions_on_the_newest_python_score(tmp_path, wheel):
    assert_it_scores(environment_with(tmp_path, wheel, python=interpreter("3.13", tmp_path)))


def test_every_extra_resolves_together_under_the_constraints():
    flags = ["-p", sys.executable, "--all-extras", "-c", "constraints.txt"]
    assert "vllm==" in output_of(UV, "pip", "compile", "pyproject.toml", *flags, cwd=ROOT)
