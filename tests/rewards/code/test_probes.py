"""What `check` takes for a reference program."""

import json

from tests.harness import rewardd


def test_references_are_read_as_each_dataset_keeps_them(server, tmp_path):
    right, wrong = "print(2 * int(input()))", "print(4)"
    references = [json.dumps([wrong, right]), {"language": [1, 3], "solution": [wrong, right]}, {"solution": [wrong]}]
    rows = [{"tests": {"inputs": ["2", "3"], "outputs": ["4", "6"]}, "solutions": each} for each in references]
    (path := tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = rewardd("check", path, "-r", "code", "--reference=solutions", "--json", f"--address={server.address}")
    assert [problem["row"] for problem in json.loads(done.stdout)["problems"]] == [2]
