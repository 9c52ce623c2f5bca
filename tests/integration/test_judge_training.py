"""A real `GRPOTrainer` on a rubric that a mock grades criterion by criterion."""

import json

from tests.harness import Server, rewardd
from tests.integration.tools import DRIVERS, result_of, run
from tests.mock_judge import MockJudge, answer_in, says


def by_the_word(text):
    word = text.split("Criterion:\n")[1].split()[1]
    return says(f"VERDICT: {'YES' if word in answer_in(text) else 'NO'}")


def test_grpo_learns_from_criteria_and_the_report_ranks_those_that_are_missed(tmp_path):
    with MockJudge() as mock:
        mock.reply = by_the_word
        (config := tmp_path / "r.yaml").write_text(json.dumps({"judges": {"grader": {"url": mock.url, "model": "m"}}}))
        with Server(f"--config={config}", f"--log={tmp_path}/log") as server:
            driver = DRIVERS / "criteria_grpo.py"
            means = result_of(run("trl", "python", driver, cwd=tmp_path, REWARDD_ADDRESS=server.address))
            server.process.terminate()
            server.process.wait()
    assert means[0] < 0.5 < 0.65 < means[-1] <= 0.75  # The model has no word for cake.
    report = rewardd("report", tmp_path / "log").stdout
    assert report.index("Names cake") < report.index("Names tea") < report.index("Names rum")
