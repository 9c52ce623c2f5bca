from importlib.metadata import version

from tests.harness import column, items


def test_a_style_tells_the_rank_once_if_its_math_verify_is_another(client, caplog):
    assert version("math-verify") == "0.9.0"
    rows = items(r"\boxed{1}", solution="1")
    for spec in ("accuracy", "accuracy:style=trl"):
        column(client, rows, spec)
    assert "math-verify" not in caplog.text
    for spec in ("accuracy:style=open-r1", "accuracy:style=open-r1", "cosine:style=open-r1,max_len=9,length=chars"):
        column(client, rows, spec)
    assert caplog.text.count("runs with math-verify 0.5.2, but the service has 0.9.0") == 1
