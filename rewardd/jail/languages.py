"""The languages that the jail can run. Another that GCC compiles needs only an entry here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Toolchain:
    """How one of GCC's drivers builds a language."""

    command: tuple[str, ...]
    source_name: str
    dialect: str  # What the driver's -x calls the language.
    header: str  # The one that most programs include, and that is worth precompiling.
    probe: str  # A program that exits with 0, and that needs the headers and the library.


@dataclass(frozen=True)
class ProgramLanguage:
    name: str
    aliases: tuple[str, ...]  # Every name that rows and fences use, in lower case.
    toolchain: Toolchain | None = None

    @property
    def compiled(self) -> bool:
        return self.toolchain is not None


PYTHON = ProgramLanguage("python", ("python", "python3", "py", "py3"))
CPP = ProgramLanguage(
    "cpp",
    ("cpp", "c++", "cxx", "cc"),
    Toolchain(
        command=("g++", "-std=gnu++17", "-O2"),
        source_name="solution.cpp",
        dialect="c++",
        header="bits/stdc++.h",
        probe="#include <cstdio>\nint main() { try { throw 0; } catch (int code) { return code; } }",
    ),
)
LANGUAGES = (PYTHON, CPP)


def language_named(name: str) -> ProgramLanguage | None:
    return next((language for language in LANGUAGES if name.strip().lower() in language.aliases), None)
