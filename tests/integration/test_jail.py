"""The table of escapes, on every kernel and for every user. Each entry is also shown to work outside a jail."""

import os
import subprocess
import sys

import pytest

from tests.jail import escapes, places

BOMBS = {
    "a device without end": '#include "/dev/zero"',
    "a template": "template<int N, class T> struct A : A<N + 1, T*>, A<N + 1, const T*> {}; A<0, int> a; int main() {}",
    "constexpr": "constexpr int f() { for (;;); } constexpr int x = f(); int main() {}",
    "a huge section": 'asm(".data\\n.fill 400000000, 1, 1"); int main() {}',
    "an include of itself": "#include __FILE__\n#include __FILE__",
}


def test_every_escape_works_outside_a_jail(tmp_path):
    def printed(*command, given=b""):
        (folder := tmp_path / f"work-{len(list(tmp_path.iterdir()))}").mkdir()
        ran = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, input=given, cwd=folder)
        return ran.stdout.split()

    def builds(source):
        return not subprocess.run(["g++", "-xc++", "-", "-o", tmp_path / "built"], input=source.encode()).returncode

    with escapes.made_targets(tmp_path / "targets", os.getuid()) as targets:
        assert [name for name, code in escapes.COMPILER_ESCAPES.items() if not builds(code.format(**targets))] == []
        assert builds(escapes.cpp_program(targets))
        outputs = {
            f"{name} in C++": printed(tmp_path / "built", given=b"%d" % number)
            for number, name in enumerate(escapes.CPP_ESCAPES)
        }
        for name, code in escapes.programs(targets | {"PAUSE": 0}).items():
            outputs[name] = printed(sys.executable, "-S", "-c", code)
    # Yama lets an ordinary user trace only its own descendants.
    expected = ["tracing in C++", "tracing"] if os.getuid() else []
    assert {name for name, output in outputs.items() if output != [b"began", b"escaped"]} <= set(expected)


@pytest.mark.parametrize("user", places.USERS)
@pytest.mark.parametrize("place", ["no Landlock", "no namespaces"])
def test_the_jail_holds_for_cpp_the_compiler_and_pandas(serve, monkeypatch, place, user):
    monkeypatch.setenv("REWARDD_TOKEN", "token")  # Another user may run code only with one.
    server = serve("--memory-mb=200", "--packages=pandas", command=places.command(place, user))
    assert escapes.not_held_in_cpp(server) == {}
    preamble = "import pandas, shutil\npandas.DataFrame([[1]]).to_csv('table.csv')\nshutil.copy2('table.csv', 'copy')\n"
    assert escapes.not_held(server, "session", preamble) == {}


def test_the_jail_holds_through_run_code_and_for_cpp_with_every_layer(serve):
    server = serve("--memory-mb=200", "--run-code", env={"REWARDD_RUN_CODE_KEY": escapes.RUN_CODE_KEY})
    assert escapes.not_held(server, "run_code") == escapes.not_held_in_cpp(server) == {}


def test_bombs_are_compile_errors(client):
    assert {name: client.run(code, language="cpp").status for name, code in BOMBS.items()} == dict.fromkeys(
        BOMBS, "compile_error"
    )
