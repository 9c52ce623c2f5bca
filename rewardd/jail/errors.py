"""The ways in which a jail fails its owner. Only CompileError says anything about a program."""


class JailUnavailable(Exception):
    """This machine cannot confine a program. The message gives the cause and the cure."""


class Disturbed(Exception):
    """Something outside the service killed a jailed process or removed its folder, so the work should be done again."""


class NoCompiler(Exception):
    """A language's compiler is missing or does not work. The message gives the cure."""


class CompileError(Exception):
    """A program does not compile. The message has the compiler's first lines, or the limit that it went over."""


class CompileTimeout(CompileError):
    """The compiler ran out of time."""
