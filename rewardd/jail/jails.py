"""The jail's front door: it has a jail for each source, in each language."""

import threading
from collections.abc import Sequence

from .compiler import Compiler
from .jail import Jail
from .languages import ProgramLanguage
from .memory_files import MemoryFile
from .packages import Packages
from .process import Layout
from .watch import OnTick

COMPILE_SECONDS = 30.0


class Jails:
    """One owner's jails. None starts until it is needed, and any thread may use them.

    with jails.python([module.__name__], source).start(module.function, files, memory, output) as child:
        Watch({child: cpu}, sleep).finish(child)

    with jails.compile(language, source) as binary, jails.native().start(binary, files, memory, output) as child:
        Watch({child: cpu}, sleep).finish(child)
    """

    def __init__(self, packages: Sequence[str] | None = None, own_group: bool = False) -> None:
        """`packages` are the distributions that are granted beyond the defaults.

        With `own_group`, the fork servers can still clear up if the owner's whole process group is killed.
        """
        self._packages, self._own_group = Packages.of(packages or ()), own_group
        self.importable = frozenset(self._packages.places)  # The top-level modules beyond Python's library.
        self._jails: dict[tuple[tuple[str, ...], ...], Jail] = {}
        self._native = Jail(native := Layout(Packages({}, (), ()), native=True, own_group=own_group))
        self._native_layout = native
        self._compilers: dict[str, Compiler] = {}
        self._lock = threading.Lock()

    def python(self, modules: Sequence[str], source: str | None) -> Jail:
        """A jail that has imported the owner's `modules`, and then the heavy packages that the source names.

        Without a source it has imported them all. Each saves a child the time of its import, but makes a fork slower.
        """
        key = tuple(modules), self._packages.preloads(source)
        return self._jails.setdefault(key, Jail(Layout(self._packages, *key, own_group=self._own_group)))

    def native(self) -> Jail:
        """The jail for what `compile` returns."""
        return self._native

    def require(self, language: ProgramLanguage) -> None:
        """Raises NoCompiler, with the cure, unless programs in the language can be built here."""
        if language.compiled:
            self._compiler(language)

    def compile(
        self, language: ProgramLanguage, source: str, on_tick: OnTick | None = None, seconds: float = COMPILE_SECONDS
    ) -> MemoryFile:
        """The executable, which the caller closes. It raises CompileError, or NoCompiler as `require` does."""
        return self._compiler(language).compile(source, seconds, on_tick)

    def close(self) -> None:
        """Ends every child. The jails start again if they are used again."""
        for jail in (*self._jails.values(), self._native):
            jail.close()
        for compiler in self._compilers.values():
            compiler.close()

    def _compiler(self, language: ProgramLanguage) -> Compiler:
        with self._lock:
            if language.name not in self._compilers:
                self._compilers[language.name] = Compiler(language, self._native_layout, self._native)
            return self._compilers[language.name]
