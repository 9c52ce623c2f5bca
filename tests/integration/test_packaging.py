"""Installing rewardd outside the checkout."""

import json
import subprocess
import sys

import pytest

from tests.harness import ROOT

UV = ROOT / ".venv/bin/uv"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_score_works_after_an_install(tmp_path, source):
    if source == "wheel":
        subprocess.run([UV, "build", "--quiet", "--wheel", f"--out-dir={tmp_path}", ROOT], check=True)
    requirement = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([UV, "venv", "--quiet", "-p", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([UV, "pip", "install", "--quiet", "-p", tmp_path / "venv", requirement], check=True)
    (tmp_path / "rows.jsonl").write_text('{"completion": "It is 1/2.", "solution": "0.5"}\n')
    command = [tmp_path / "venv/bin/rewardd", "score", "rows.jsonl", "--reward", "accuracy", "--output", "-"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["rewards"]["accuracy"]["reward"] == 1


def test_every_extra_resolves_together_under_the_constraints():
    command = [
        UV,
        "pip",
        "compile",
        "--quiet",
        "-p",
        sys.executable,
        "pyproject.toml",
        "--all-extras",
        "-c",
        "constraints.txt",
    ]
    assert "vllm==" in subprocess.check_output(command, cwd=ROOT, text=True)
